#include "kernels/cuda/batch.hpp"
#include "kernels/operations/logistic.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::absorb_logistic(const Rows&, const Absorption&, Commit&) {
  throw std::logic_error("absorb_logistic is not written yet");
}

void DeviceBatch::predict_logistic(const LogisticPrediction&) const {
  throw std::logic_error("predict_logistic is not written yet");
}

}  // namespace manybayes::kernels::cuda
