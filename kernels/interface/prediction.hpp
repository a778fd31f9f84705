// A prediction has two stages. The first projects a query onto its model, which gives a location, a scale and degrees
// of freedom. The second finishes it: every output is an elementwise map of those three.
#pragma once

#include <optional>
#include <string_view>

#include "kernels/interface/likelihood.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// The cost of each unit by which a quantile is above the outcome, and below it. Both are positive, and their sum and
/// ratio finite.
struct QuantileLoss {
  double above = 1;
  double below = 1;
};

/// What the user knows a prediction and its outputs as, for the reports of verification.
struct PredictionNames {
  std::string_view call = "predict";
  std::string_view mean = "mean";
  std::string_view variance = "variance";
  std::string_view quantile = "quantile";
};

struct Predicting {
  Queries queries = {};
  Predictions out = {};
  PredictOptions options = {};

  /// If it iterates, the projection is of x'w, which is Normal with the epistemic variance, and gets the row's offset.
  /// An offset that is not finite makes the row `invalid_data`. A y that it does not allow has a NaN log density.
  ///
  /// With `options.draws`, every row averages over the same standard normals: the first that many of `Purpose::average`
  /// in draw 0 of stream 0. The interval, the quantile and the exceedance stay exact.
  Likelihood likelihood = {};

  /// Not for logistic models. The quantile is then the one that costs least, at `below / (below + above)`.
  std::optional<QuantileLoss> loss = {};
  /// For logistic models, as in `ActionChoice`. The costs are on the host.
  Array costs = {};
  Array action = {};
  /// Of that action, or of that quantile, where it is infinite for `dof <= 1`.
  Array expected_cost = {};

  PredictionNames names = {};
  /// As in `Seeded`. With `options.draws`, the options always have a seed.
  bool fresh = false;
};

}  // namespace manybayes::kernels
