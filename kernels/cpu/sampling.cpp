#include "kernels/operations/sampling.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::sample(const Sampling&) const { throw std::logic_error("sample is not written yet"); }

void CpuBatch::sample_predictions(const PredictiveSampling&) const {
  throw std::logic_error("sample_predictions is not written yet");
}

}  // namespace manybayes::kernels::cpu
