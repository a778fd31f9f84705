// What every backend does to tune ridge priors, to leave rows out, and to backtest.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/interface/absorption.hpp"
#include "kernels/interface/prediction.hpp"
#include "kernels/interface/upkeep.hpp"
#include "manybayes/evidence.hpp"

namespace manybayes::kernels {

/// For each model of a summary, the strength with the greatest evidence under `w ~ N(0, noise / strength)` for the
/// penalised features and a flat prior for the k others. The noise is at its own maximum, which is S / (rows - k),
/// where S is the least penalised sum of squares.
///
/// Unless `plug_in` is set, the log evidence first gains
///
///     `rise` log u - `fall` log(1 + u),      u = T / ((rows - k) strength),
///
/// where T is the sum of squares of the penalised columns, once the others are projected out. So u is the prior's ratio
/// of signal to noise. A few rows cannot rule out that it is 0, or that it is infinite, and the bare maximum often lies
/// at one of those, where the intervals have no width.
///
/// A model is unidentified, with NaN for both, if it has no more than k rows, if the unpenalised columns are dependent
/// or leave only rounding of y, if the penalised ones are all zero, or if its prior would be out of the state's range.
struct RidgeTuning {
  /// Every feature once, with the unpenalised first. At least one is penalised.
  std::span<const std::int32_t> columns;
  int unpenalised = 0;
  /// For pinning down one maximum, once it is bracketed.
  int max_steps = 0;
  RidgeFit out;
  /// The same results, all of them, in float64 on the host.
  RidgeFit found;
  bool plug_in = false;
};

namespace ridge {

// Strengths are in units of the greatest squared length of a penalised column.

// These three were chosen by simulation, for the best log score among the settings whose 90% intervals cover 85% under
// every truth tried. docs/arrays.md has the figures.
inline constexpr double rise = 2.5;
inline constexpr double fall = 3;
/// The posterior's sum of squares gains this many noise variances, for the doubt about the strength.
inline constexpr double doubt = 3;

/// Is added to T, which may be all rounding.
constexpr double least_spread(Element state) { return state == Element::float64 ? 1e-16 : 1e-10; }

/// Stands for infinity.
inline constexpr double strongest = 1e8;

/// Stands for zero. It leaves the posterior identified even where the rows alone do not. Columns count as independent
/// if each pivot is above `smallest_singular_value` of its column's length.
constexpr double weakest(Element state, bool independent_columns) {
  return state == Element::float64 ? 1e-20 : independent_columns ? 1e-12 : 1e-6;
}

/// A weaker prior is preferred only if it gains more log evidence than this.
constexpr double tie(double dof) { return 1e-9 + 1e-13 * dof; }

/// The share of y's length that is only rounding.
constexpr double rounding(Element state) { return 100 * epsilon_of(state); }

constexpr bool is_in_range(double strength, double noise_variance, int features, Element state) {
  const double largest = state == Element::float64 ? 1e300 : 1e38;
  return strength >= 4 * smallest_normal(state) && strength * features <= largest && noise_variance >= 1e-300 &&
         noise_variance <= 1e300;
}

}  // namespace ridge

/// A row as a query: its y serves both the log density and the exceedance.
constexpr Queries queries_of(const Rows& rows) { return {rows.x, rows.y, rows.weights, rows.groups, rows.y}; }

/// Each model goes through its own rows, and predicts each as `queries_of` says from what it would be without that row.
/// A row with a bad count is `invalid_data`.
///
/// In `backtest` it takes them in the order given. For each it forgets by the row's factor, predicts, and absorbs the
/// row. A model that `Absorption` would reject stays as it was, unaged, and all its rows are `invalid_data`.
///
/// In `leave_one_out` it takes out the row and its whole count. A row that no update would absorb is predicted by the
/// model as it is. All those of a model with `rejected_call` are `invalid_data`, as it may never have absorbed them.
struct Walking {
  Rows rows = {};
  Predictions out = {};
  PredictOptions options = {};
  /// For a backtest: one for each row, as in `Combining`. Left out, nothing is forgotten.
  View<const Real, 1> factors = {};
  RowRules rules = {};

  [[nodiscard]] constexpr Predicting prediction() const { return {queries_of(rows), out, options}; }
};

/// Taking a row out multiplies the determinant of R'R by a share from 0 to 1, where r^2 is first raised by the prior's
/// own `2 * scale + noise_variance`. The subtraction loses as many digits as that share has leading zeros. So below
/// this, the model is fitted again to the call's other rows, or is `unidentified` if they and this one are not all its
/// rows.
constexpr double least_share_kept(Element state) { return state == Element::float64 ? 1e-4 : 1e-2; }

/// Taking a row out of a model that `Shrinking` made does not give back the degrees of freedom that its coefficients
/// took. If that leaves fewer than one, the model is fitted again too.
constexpr bool is_short_of_dof(const Tally& tally, double dof) { return tally.extra_dof != 0 && dof < 1; }

/// A residual below this share of its y is only rounding, and takes nothing from r^2.
constexpr double rounded_residual(Element state) { return 100 * epsilon_of(state); }

/// Whether counts that add up to `given` are all those of a model with `rows`.
constexpr bool are_all_rows(double given, double rows) {
  return given >= rows * (1 - 1e-9) && given <= rows * (1 + 1e-9);
}

/// What is left of `rows` without `count`. Rounding must not leave a trace of a degree of freedom.
constexpr double rows_without(double rows, double count, double flat_directions) {
  const double spare = rows - count - flat_directions;
  return spare < 1e-13 * rows && spare > -1e-13 * rows ? flat_directions : rows - count;
}

}  // namespace manybayes::kernels
