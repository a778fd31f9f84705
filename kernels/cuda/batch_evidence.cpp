#include "kernels/cuda/batch.hpp"
#include "kernels/operations/evidence.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::tune_ridge(const RidgeTuning&) const { throw std::logic_error("tune_ridge is not written yet"); }

void DeviceBatch::leave_one_out(const LeavingOut&) const { throw std::logic_error("leave_one_out is not written yet"); }

void DeviceBatch::backtest(const Backtesting&, Commit&) { throw std::logic_error("backtest is not written yet"); }

}  // namespace manybayes::kernels::cuda
