// Passes over linear models, asked for and answered in whitened columns.
#pragma once

#include "host/pooling/whitening.hpp"
#include "kernels/interface/pooling.hpp"

namespace manybayes::detail::pooling {

/// A population of linear models, in the whitened columns. kernels/interface/pooling.hpp has its standard form.
struct LinearPopulation {
  /// The trend b, along `LinearPasses::trend_axes`, and then the mean.
  Vector mean;
  /// Upper triangular, and a root of the covariance of `mean`'s error. Empty if that is ignored.
  Matrix errors = {};
  /// Upper triangular, and a root of the coefficients' covariance at the typical noise.
  Matrix root = {};
  double noise = 1;
  double inverse_shape = 0;
  double power = 0;
};

/// The sums of a pass, for the live features. They are in the columns where the population is standard.
class LinearSums {
 public:
  LinearSums(const Whitening& whitening, int features, Numbers sums)
      : whitening_(whitening), features_(features), answer_{std::move(sums)} {}

  double operator[](kernels::PoolSum sum) const { return answer_[sum]; }
  Vector operator[](kernels::PoolVector vector) const;
  Matrix operator[](kernels::PoolMatrix matrix) const;
  /// Over the models.
  [[nodiscard]] double mean(kernels::PoolSum sum) const { return answer_[sum] / answer_[kernels::PoolSum::models]; }
  [[nodiscard]] bool finite() const;

 private:
  const Whitening& whitening_;
  int features_;
  kernels::PoolAnswer answer_;
};

class LinearPasses {
 public:
  /// An idle feature, at its usual size, is believed to have an effect of up to so many noise deviations.
  static constexpr double idle_sd = 1e5;

  /// Surveys the models. Unless it is `plain`, it sets the far ones aside and finds where there may be a trend.
  LinearPasses(Shards& shards, std::optional<std::int64_t> intercept, bool plain);

  [[nodiscard]] const PooledRows& pooled() const { return pooled_; }
  [[nodiscard]] const Whitening& whitening() const { return whitening_; }
  [[nodiscard]] const Residuals& residuals() const { return residuals_; }
  /// The median residual variance in the whitened response, or zero.
  [[nodiscard]] double typical_residual() const;
  /// Its place among the live features, or -1.
  [[nodiscard]] Eigen::Index intercept() const { return intercept_; }
  /// The whitened coefficients that make the intercept's column, with a length of 1. Zero without one.
  [[nodiscard]] const Vector& ones() const { return ones_; }
  /// Orthonormal columns: the directions in which the features truly vary within models. Only there can their means
  /// add to what the coefficients explain.
  [[nodiscard]] const Matrix& trend_axes() const { return trend_axes_; }
  /// The share of its usual size by which a row must vary an idle feature.
  [[nodiscard]] double idle_rounding() const;

  /// The population as a `PopulationView`, with no floor, balance or terms for new keys.
  [[nodiscard]] Numbers standard_form(const LinearPopulation& population) const;
  [[nodiscard]] kernels::PopulationView<double> view(Numbers& numbers) const {
    return {numbers.data(), shards_.features()};
  }
  [[nodiscard]] LinearSums run(const Numbers& numbers, Topic topic = Topic::pass) const;
  /// With no spread, so that `precision` is the sum of X'X, and `trend_precision` the part of it between the models.
  [[nodiscard]] LinearSums measure_design(bool each_once) const;

 private:
  [[nodiscard]] Matrix find_trend_axes() const;
  /// Its quadratic form is the number of models within which the features vary in a direction.
  [[nodiscard]] Matrix count_varying_models() const;

  Shards& shards_;
  Screen screen_;
  PooledRows pooled_;
  Whitening whitening_;
  Residuals residuals_;
  Eigen::Index intercept_ = -1;
  Vector ones_;
  Matrix trend_axes_;
};

}  // namespace manybayes::detail::pooling
