// The search for a population's mean, covariance and noise, for every family.
#pragma once

#include <functional>
#include <optional>

#include "host/pooling/algebra.hpp"
#include "manybayes/pooling.hpp"

namespace manybayes::detail::pooling {

/// A population to evaluate. The coefficients of the whitened columns are `basis * v`, and v has the covariance
/// `factor * factor'`. Both matrices are upper triangular.
struct Trial {
  Matrix basis;
  Matrix factor;
  /// Whatever moves the models' prior means. It ends with the mean of the whitened coefficients.
  Vector mean;
  /// The family's own variables, in which a change of 1 is large. The first, if any, is the log of a variance.
  Vector noise = {};
  /// The variance floor, which `factor` includes.
  double floor = 0;

  /// Of the whitened coefficients' covariance.
  [[nodiscard]] Matrix root() const { return product(basis, factor); }
};

/// What the search maximises, with its derivatives. The curvatures are rough: they change its speed, and not its end.
struct Slope {
  double value = 0;
  double models = 0;
  Vector by_mean = {};
  /// That of v, as is the next.
  Matrix by_covariance = {};
  /// The sum of the models' P = (covariance + (X'X / noise)^-1)^-1.
  Matrix information = {};
  /// A root of the inverse of the curvature in the mean.
  Matrix mean_units = {};
  Vector by_noise = {};
  Vector noise_curvature = {};
  /// The curvature in the mean, for `Problem::refresh`, in columns of its choosing.
  Matrix mean_precision = {};
};

/// A point of the search. In whitened columns its covariance is `basis * root * root' * basis'`, plus the floor times
/// any noise variance in every direction. So no variable is bounded, and a singular covariance is an ordinary point.
struct Position {
  Matrix basis;
  Matrix inverse_basis;
  Matrix root;
  Vector mean;
  Vector noise = {};
  double floor = 0;
  /// False where the noise's variance is not in the units of the coefficients'.
  bool floor_follows_noise = true;

  /// With mean zero and the same variance in every direction.
  static Position with_variance(Eigen::Index size, double variance, double floor);

  /// What the floor adds to every variance.
  [[nodiscard]] double least_variance() const;
  [[nodiscard]] Trial trial() const;
};

/// What the search must know of a penalty that keeps the covariance regular. It resists correlations between some axes,
/// and hardly any change of their scales.
struct Stiffness {
  /// Orthogonal. It takes whitened coefficients to those axes.
  Matrix axes;
  /// The penalty's curvature in a correlation.
  double correlations = 0;
  /// The axes from this one on are also held to like scales.
  Eigen::Index first_alike = 0;
};

struct Problem {
  /// Its value is not finite for a trial that is out of bounds.
  std::function<Slope(const Trial&)> evaluate;
  /// Gains below this are not worth a step.
  double tolerance = 0;
  /// What to add to a slope's value for `PoolOptions::progress`.
  double offset = 0;
  /// Called before each round. It may move the mean, and change what `evaluate` holds fixed. It returns false to give
  /// up.
  std::function<bool(Position&, const Slope&)> refresh = {};
  /// The search ends after a round that gains less.
  double settled_gain = 1;
  std::optional<Stiffness> stiffness = {};
};

/// A gain in log evidence that no user could notice. Rounding may stop a search this far short of its tolerance.
inline double negligible_gain(const Problem& problem) { return 1e-4 + 100 * problem.tolerance; }

struct Peak {
  Position position;
  Slope slope = {};
  int steps = 0;
  bool converged = false;

  /// As in `PooledPrior::collapsed`.
  [[nodiscard]] bool has_collapsed() const;
};

/// Climbs from `start`, whose value must be finite, for up to `most_steps`.
Peak climb(const Problem& problem, const Position& start, int most_steps, const PoolOptions& options);

}  // namespace manybayes::detail::pooling
