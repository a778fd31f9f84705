#include "kernels/operations/evidence.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::tune_ridge(const RidgeTuning&) const { throw std::logic_error("tune_ridge is not written yet"); }

void ReferenceBatch::leave_one_out(const LeavingOut&) const {
  throw std::logic_error("leave_one_out is not written yet");
}

void ReferenceBatch::backtest(const Backtesting&, Commit&) { throw std::logic_error("backtest is not written yet"); }

}  // namespace manybayes::kernels::reference
