#include "kernels/operations/logistic.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::absorb_logistic(const Rows&, const Absorption&, Commit&) {
  throw std::logic_error("absorb_logistic is not written yet");
}

void ReferenceBatch::predict_logistic(const LogisticPrediction&) const {
  throw std::logic_error("predict_logistic is not written yet");
}

}  // namespace manybayes::kernels::reference
