// The search for the prior with the greatest summed evidence, for linear and logistic models alike.
#pragma once

#include <functional>
#include <vector>

#include "host/pooling/algebra.hpp"
#include "manybayes/pooling.hpp"

namespace manybayes::detail::pooling {

inline constexpr double largest_shape = 1e7;

/// A prior to evaluate. The coefficients of the whitened columns are `basis * v`, and v is normal with this mean and
/// the covariance `noise_variance * factor * factor'`. Both matrices are upper triangular.
struct Trial {
  Matrix basis;
  Vector mean;
  Matrix factor;
  /// The mean and the shape of the noise precision.
  double precision = 1;
  double shape = largest_shape;
  /// The variance floor, which `factor` includes.
  double floor = 0;
};

/// The summed evidence of a trial, with its derivatives. Those of a noise that is not learned stay zero.
struct Slope {
  double evidence = 0;
  double models = 0;
  Vector by_mean = {};
  Matrix by_covariance = {};
  /// The sum of the models' P = (covariance + (X'X)^-1)^-1. It says roughly how well the mean and the covariance are
  /// determined, as `noise_information` does for the noise.
  Matrix information = {};
  double by_log_precision = 0;
  double by_inverse_shape = 0;
  double noise_information = 1;
};

struct Problem {
  /// Its evidence is not finite for a trial that is out of bounds.
  std::function<Slope(const Trial&)> evaluate;
  /// Gains below this are not worth a step.
  double tolerance = 0;
  /// What to add to a slope's evidence to make it the log density of the rows.
  double offset = 0;
};

/// A gain in log evidence that no user could notice. Rounding may stop a search this far short of its tolerance.
inline double negligible_gain(const Problem& problem) { return 1e-4 + 100 * problem.tolerance; }

/// A point of the search. In whitened columns its covariance is `floor * I + basis * root * root' * basis'`, and the
/// inverse of its shape is `1 / largest_shape + dispersion^2`. So no variable is bounded, and a singular covariance is
/// an ordinary point.
struct Population {
  Matrix basis;
  Matrix inverse_basis;
  Vector mean;
  Matrix root;
  double floor = 0;
  double log_precision = 0;
  double dispersion = 0;

  /// With mean zero and a diagonal covariance.
  static Population with_variances(const Vector& variances, double floor);

  [[nodiscard]] Trial trial() const;
};

struct Peak {
  Population population;
  Slope slope = {};
  int steps = 0;
  bool converged = false;
};

/// Climbs from `start`, whose evidence must be finite, for up to `most_steps`.
Peak climb(const Problem& problem, const Population& start, int most_steps, const PoolOptions& options);

}  // namespace manybayes::detail::pooling
