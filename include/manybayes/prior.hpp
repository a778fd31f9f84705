// What a model believes before it has rows.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "manybayes/export.hpp"
#include "manybayes/family.hpp"

namespace manybayes {

inline constexpr std::int64_t max_features = 1024;

/// `w ~ N(mean, covariance)`, with noise of a known variance.
///
/// Give one of `covariance`, `precision` and `precision_factor`, as one number (times the identity), a diagonal, or
/// a whole row-major matrix. A feature whose row and column of the precision are all zero has a flat prior. Apart
/// from those, the matrix must be positive definite.
struct NormalPrior {
  /// One for each feature.
  std::vector<double> mean = {};
  std::vector<double> covariance = {};
  std::vector<double> precision = {};
  /// Any F with `F'F = precision`. It keeps twice the digits of a nearly singular precision.
  std::vector<double> precision_factor = {};
  double noise_variance = std::numeric_limits<double>::quiet_NaN();
};

/// `w ~ N(mean, noise_variance * covariance)` and `noise_variance ~ InverseGamma(shape, scale)`, so each model learns
/// its own noise. The matrices are given as in `NormalPrior`, but are in units of the noise variance.
struct NormalInverseGammaPrior {
  std::vector<double> mean = {};
  std::vector<double> covariance = {};
  std::vector<double> precision = {};
  std::vector<double> precision_factor = {};
  /// Worth `2 * shape` rows. Zero is allowed here and in `scale`, and makes the prior improper.
  double shape = std::numeric_limits<double>::quiet_NaN();
  double scale = std::numeric_limits<double>::quiet_NaN();
};

/// `w ~ N(mean, covariance)` for a logistic regression, which has no noise. The matrices are given as in `NormalPrior`,
/// so a precision of 0 is the flat prior.
struct LogisticPrior {
  std::vector<double> mean = {};
  std::vector<double> covariance = {};
  std::vector<double> precision = {};
  std::vector<double> precision_factor = {};
};

/// The same for any family but the Gaussian.
struct FamilyPrior {
  Family family = Family::logistic;
  std::vector<double> mean = {};
  std::vector<double> covariance = {};
  std::vector<double> precision = {};
  std::vector<double> precision_factor = {};
  /// For a family that has one. Left out, it is unknown until `Posterior::update_pooled` learns it.
  double dispersion = std::numeric_limits<double>::quiet_NaN();
  /// If it was learned, the standard error of its logarithm for one row: that for all, times the root of their number.
  /// When it is learned again, this stands for the earlier rows.
  double dispersion_error = 0;
};

/// How the coefficients of many models are distributed, as pooling learned it. Each list has an entry for each feature.
struct Population {
  /// The average over the models, with its standard error and its central interval. An idle feature has the mean 0, an
  /// infinite error, and NaN as its spread.
  std::vector<double> mean = {};
  std::vector<double> standard_error = {};
  std::vector<double> lower = {};
  std::vector<double> upper = {};
  /// The standard deviation from model to model.
  std::vector<double> spread = {};
};

/// What is believed of a model before any rows. It never changes, and copies are cheap.
/// The factories throw `std::invalid_argument` for a prior that is not one, and cost O(features^3) for a matrix.
class MANYBAYES_API Prior {
 public:
  static Prior normal(const NormalPrior& parameters);
  static Prior normal_inverse_gamma(const NormalInverseGammaPrior& parameters);
  static Prior logistic(const LogisticPrior& parameters);
  static Prior of_family(const FamilyPrior& parameters);

  /// Reproduces least squares: its estimates, standard errors and t intervals. A model is `unidentified` until it
  /// has more rows than features. Any other family's needs rows that have a mode.
  static Prior flat(std::int64_t features, Family family = Family::gaussian);

  [[nodiscard]] Family family() const;
  [[nodiscard]] std::int64_t features() const;
  [[nodiscard]] const std::vector<double>& mean() const;
  /// Upper triangular and row-major. Given back to the factory, it makes exactly this prior again.
  [[nodiscard]] std::vector<double> precision_factor() const;
  /// Row-major, and in units of the noise variance if that is unknown. A flat feature has an infinite variance.
  [[nodiscard]] std::vector<double> covariance() const;
  /// Empty when the noise is unknown, and for the families that are not Gaussian.
  [[nodiscard]] std::optional<double> noise_variance() const;
  /// Both are zero when the noise is known, and for the families that are not Gaussian.
  [[nodiscard]] double shape() const;
  [[nodiscard]] double scale() const;

  /// Empty if the family has none, or while it is unknown.
  [[nodiscard]] std::optional<double> dispersion() const;
  [[nodiscard]] double dispersion_error() const;
  /// Empty unless this was pooled from enough models. `level` is the probability inside the intervals.
  [[nodiscard]] std::optional<Population> population(double level = 0.95) const;
  /// All else that a pooled prior holds, to store it. It is empty for any other. Every later release reads the numbers.
  [[nodiscard]] const std::vector<double>& population_numbers() const;
  /// Puts those back on a prior that a factory has made again. Throws `std::invalid_argument` if they do not fit it.
  [[nodiscard]] Prior with_population(std::vector<double> numbers) const;

 private:
  struct State;
  explicit Prior(State state);

  std::shared_ptr<const State> state_;
};

/// Priors that differ from model to model. All must have one family, and one dispersion.
struct PriorTable {
  std::vector<Prior> priors = {};
  /// Model m has `priors[index[m]]`. If empty, there is one model for each prior.
  std::vector<std::int64_t> index = {};
  /// For models added later, and for id -1. If empty, `priors[0]`.
  std::optional<Prior> default_prior = {};
};

}  // namespace manybayes
