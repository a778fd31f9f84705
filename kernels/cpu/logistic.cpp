#include "kernels/operations/logistic.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::absorb_logistic(const Rows&, const Absorption&, Commit&) {
  throw std::logic_error("absorb_logistic is not written yet");
}

void CpuBatch::predict_logistic(const LogisticPrediction&) const {
  throw std::logic_error("predict_logistic is not written yet");
}

}  // namespace manybayes::kernels::cpu
