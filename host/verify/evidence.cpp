#include "kernels/operations/evidence.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

void VerifyingBatch::tune_ridge(const kernels::RidgeTuning&) const {
  throw std::logic_error("tune_ridge is not written yet");
}

void VerifyingBatch::leave_one_out(const kernels::LeavingOut&) const {
  throw std::logic_error("leave_one_out is not written yet");
}

void VerifyingBatch::backtest(const kernels::Backtesting&, Commit&) {
  throw std::logic_error("backtest is not written yet");
}

}  // namespace manybayes::detail::verify
