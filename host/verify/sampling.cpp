#include "kernels/operations/sampling.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

void VerifyingBatch::sample(const kernels::Sampling&) const { throw std::logic_error("sample is not written yet"); }

void VerifyingBatch::sample_predictions(const kernels::PredictiveSampling&) const {
  throw std::logic_error("sample_predictions is not written yet");
}

}  // namespace manybayes::detail::verify
