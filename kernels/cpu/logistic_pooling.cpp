#include "kernels/operations/logistic_pooling.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

LogisticPoolAnswer CpuBatch::pool_logistic(const LogisticPoolQuestion&) const {
  throw std::logic_error("pool_logistic is not written yet");
}

}  // namespace manybayes::kernels::cpu
