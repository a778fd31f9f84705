#include "kernels/operations/logistic_pooling.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

LogisticPoolAnswer ReferenceBatch::pool_logistic(const LogisticPoolQuestion&) const {
  throw std::logic_error("pool_logistic is not written yet");
}

}  // namespace manybayes::kernels::reference
