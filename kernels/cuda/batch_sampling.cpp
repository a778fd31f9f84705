#include "kernels/cuda/batch.hpp"
#include "kernels/operations/sampling.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::sample(const Sampling&) const { throw std::logic_error("sample is not written yet"); }

void DeviceBatch::sample_predictions(const PredictiveSampling&) const {
  throw std::logic_error("sample_predictions is not written yet");
}

}  // namespace manybayes::kernels::cuda
