// The kernels of `backtest`, `leave_one_out` and `tune_ridge`.
#pragma once

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/runtime/call.hpp"
#include "kernels/cuda/runtime/storage.hpp"
#include "kernels/math/teams/prelude.hpp"

namespace manybayes::kernels::cuda {

/// Room for teams that each need `words`, or none if shared memory serves.
Spares take_working_memory(Call& call, int words, std::int64_t most_jobs);

struct RowPass {
  Walk walk;
  /// The walk's own rows.
  Queries queries = {};
  Predictions out = {};
  Request request = {};
  Jobs jobs = {};
  RowOrder order = {};
};

/// `spares` are for `working_values`. In a backtest, the first chunk of a long model stands for all its rows.
void walk_jobs(const Device& device, const RowPass& pass, const Spares& spares, bool backtests);

/// `spares` are for `ridge_values`.
void tune_ridges(const Device& device, const RidgeWalk& walk, std::int64_t models, const Spares& spares);

}  // namespace manybayes::kernels::cuda
