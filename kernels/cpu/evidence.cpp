#include "kernels/operations/evidence.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::tune_ridge(const RidgeTuning&) const { throw std::logic_error("tune_ridge is not written yet"); }

void CpuBatch::leave_one_out(const LeavingOut&) const { throw std::logic_error("leave_one_out is not written yet"); }

void CpuBatch::backtest(const Backtesting&, Commit&) { throw std::logic_error("backtest is not written yet"); }

}  // namespace manybayes::kernels::cpu
