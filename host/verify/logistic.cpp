#include "kernels/operations/logistic.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

void VerifyingBatch::absorb_logistic(const Rows&, const Absorption&, Commit&) {
  throw std::logic_error("absorb_logistic is not written yet");
}

void VerifyingBatch::predict_logistic(const kernels::LogisticPrediction&) const {
  throw std::logic_error("predict_logistic is not written yet");
}

}  // namespace manybayes::detail::verify
