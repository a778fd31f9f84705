// The kernels of the families that iterate.
#pragma once

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/call.hpp"
#include "kernels/cuda/runtime/storage.hpp"
#include "kernels/interface/sampling.hpp"
#include "kernels/likelihoods/fit/prelude.hpp"
#include "kernels/math/forecasts/linking.hpp"

namespace manybayes::kernels::cuda {

/// A model with more rows in a call gets a whole block.
inline constexpr int most_rows_for_a_small_team = 1024;

/// Where the teams work.
struct FitSpace {
  /// A frame for each block, if those do not fit in shared memory.
  Spares frames = {};
  /// A sheet of up to so many rows is in shared memory. The others are in `sheets`, in the order of their rows.
  std::int64_t shared_rows = 0;
  double* sheets = nullptr;
};

/// Jobs that take records to their maxima, no two for the same record.
struct FitJobs {
  Fitting fit;
  FitSpace space = {};
  RowOrder order = {};
  /// Those by id have no rows, and their own number as their source.
  Jobs jobs = {};
};

FitSpace take_fit_space(Call& call, const Fitting& fit, const Extent& extent);
void fit_models(const Device& device, const FitJobs& what);

void link_predictors(const Device& device, const Linking& linking, std::int64_t rows);

/// Finishes draws. `drawn` holds what `observe_row` gave.
void link_draws(const Device& device, const Sampling& what, const Samples& drawn);

/// The normals that `Predicting` names. There must be room for an even number.
void draw_averaging_normals(const Device& device, const PredictOptions& options, double* normals);

}  // namespace manybayes::kernels::cuda
