#include "kernels/operations/sampling.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::sample(const Sampling&) const { throw std::logic_error("sample is not written yet"); }

void ReferenceBatch::sample_predictions(const PredictiveSampling&) const {
  throw std::logic_error("sample_predictions is not written yet");
}

}  // namespace manybayes::kernels::reference
