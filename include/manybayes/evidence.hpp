// The arguments for ridge tuning and backtests.
#pragma once

#include <cstdint>
#include <vector>

#include "manybayes/view.hpp"

namespace manybayes {

/// Where `Summary::tune_ridge` reports each model's prior `w ~ N(0, noise / strength)`, and its estimate of that noise.
struct RidgeFit {
  View<Real, 1> strength = {};
  View<Real, 1> noise_variance = {};
  View<Status, 1> status = {};  ///< With nothing to tune: `unidentified`, NaN in the others, and the flat prior.
};

struct RidgeOptions {
  /// Features with a flat prior instead, such as the intercept.
  std::vector<std::int64_t> unpenalised = {};
  int max_steps = 300;  ///< For each maximum. A model that needs more is `not_converged`.
  /// Takes the two numbers with the greatest evidence, and treats them as known, as scikit-learn does. With few rows
  /// the intervals are then far too narrow.
  bool plug_in = false;
};

struct BacktestOptions {
  /// As in `PredictOptions`.
  double level = 0.95;
  double quantile = 0.5;
  /// As in `UpdateOptions`.
  bool skip_nan_rows = false;
  bool all_or_nothing = false;
};

}  // namespace manybayes
