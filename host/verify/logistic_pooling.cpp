#include "kernels/operations/logistic_pooling.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

kernels::LogisticPoolAnswer VerifyingBatch::pool_logistic(const kernels::LogisticPoolQuestion&) const {
  throw std::logic_error("pool_logistic is not written yet");
}

}  // namespace manybayes::detail::verify
