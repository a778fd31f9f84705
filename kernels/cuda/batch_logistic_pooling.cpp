#include "kernels/cuda/batch.hpp"
#include "kernels/operations/logistic_pooling.hpp"

namespace manybayes::kernels::cuda {

LogisticPoolAnswer DeviceBatch::pool_logistic(const LogisticPoolQuestion&) const {
  throw std::logic_error("pool_logistic is not written yet");
}

}  // namespace manybayes::kernels::cuda
