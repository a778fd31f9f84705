// The columns in which a prior is learned, and the way back from them to the caller's.
#pragma once

#include <cstdint>
#include <vector>

#include "host/pooling/search.hpp"
#include "host/pooling/survey.hpp"

namespace manybayes::detail::pooling {

/// An upper triangle W for which the columns of [X y] W, over all the models, are orthogonal with a mean square of 1.
/// So the last is the residual of one regression on all rows.
///
/// A feature that is a combination of earlier ones is *idle*: the rows say nothing about its coefficient. Its column of
/// W is that combination, over the feature's root mean square. The search has only the others, which are *live*.
class Whitening {
 public:
  /// Throws `NothingToPool`.
  Whitening(std::string_view call, const PooledRows& pooled, Element state);

  [[nodiscard]] Eigen::Index size() const { return std::ssize(live_); }
  [[nodiscard]] const std::vector<std::int64_t>& live_features() const { return live_; }
  [[nodiscard]] const std::vector<std::int64_t>& idle_features() const { return idle_; }
  [[nodiscard]] const Matrix& transform() const { return transform_; }
  /// W^-1. Its columns are the caller's, in the whitened ones.
  [[nodiscard]] const Matrix& inverse() const { return inverse_; }
  /// One unit of the whitened response, in the caller's.
  [[nodiscard]] double response_unit() const { return inverse_(features_, features_); }
  /// The rounding error of the whitened response.
  [[nodiscard]] double resolution() const;

  /// Gives each live feature a unit of so many of its standard deviations. The columns stay orthogonal.
  void stretch(const Vector& factors);

  // Between the live features and all of them, with zeros for the idle.
  [[nodiscard]] Matrix spread_rows(const Matrix& live) const;
  [[nodiscard]] Matrix spread(const Matrix& live, double idle_diagonal = 0) const;
  [[nodiscard]] Matrix live_rows(const Matrix& all) const;
  [[nodiscard]] Matrix live(const Matrix& all) const;

  /// The caller's coefficients for whitened ones.
  [[nodiscard]] std::vector<double> coefficients(const Vector& whitened) const;
  /// The caller's standard deviations for the whitened covariance `root * root'`.
  [[nodiscard]] Vector deviations(const Matrix& root) const;
  /// Row-major, for the covariance `root * root'` of an upper triangle, in units of `unit` squared. Each idle feature's
  /// combination has the standard deviation `idle_sd`, independently of the rest.
  [[nodiscard]] std::vector<double> precision_factor(const Matrix& root, double idle_sd, double unit = 1) const;

  /// At 1 or more, the models' state could not tell the trial's prior from a singular one.
  [[nodiscard]] double singularity(const Trial& trial) const;
  /// The same, but with a higher floor if it needs one to be safely short of that.
  [[nodiscard]] Position storable(Position position) const;
  /// Climbs on with a higher floor, if the peak needs one.
  [[nodiscard]] Peak make_storable(const Problem& problem, Peak peak, const PoolOptions& options) const;

 private:
  Eigen::Index features_;
  Element state_;
  Matrix transform_;
  Matrix inverse_;
  Vector sizes_;  // The root mean square of each of the caller's columns.
  std::vector<std::int64_t> live_;
  std::vector<std::int64_t> idle_;
};

}  // namespace manybayes::detail::pooling
