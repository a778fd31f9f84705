// The columns in which a prior is learned, and the way back from them to the caller's.
#pragma once

#include <cstdint>
#include <vector>

#include "host/pooling/messages.hpp"
#include "host/pooling/search.hpp"

namespace manybayes::detail::pooling {

/// An upper triangle K for which K' S K is nearly the identity. Where S has a zero column, K is the identity's.
Matrix whitener_of(const Matrix& squares);

/// Coefficients in the caller's columns, with the covariance `noise_variance * root * root'`.
struct Coefficients {
  std::vector<double> mean;
  Matrix root;  ///< Upper triangular.

  /// Row-major.
  [[nodiscard]] std::vector<double> precision_factor(double noise_sd = 1) const;
};

/// An upper triangle W for which the columns of [X y] W, over all the models, are orthogonal with a mean square of 1.
/// So the last is the residual of one regression on all rows.
///
/// A column that is a combination of earlier ones is *idle*: the rows say nothing about its coefficient.
class Whitening {
 public:
  /// Takes a few passes: each sums squares in the columns found so far, and gains six digits.
  /// For logistic models the response is left as it is, and exact fits are kept.
  Whitening(std::string_view call, Family family, int features, const Ask& ask);

  /// The last pass, with the prior at zero.
  [[nodiscard]] const Reply& survey() const { return survey_; }
  /// The mean square of the residuals within the models, in the whitened response. Zero if it has no spare rows.
  [[nodiscard]] double within_models() const { return within_models_; }
  /// The rounding error of the whitened response.
  [[nodiscard]] double resolution() const;
  /// One unit of the whitened response, in the caller's.
  [[nodiscard]] double response_unit() const { return 1 / transform_(features_, features_); }
  /// 1 for each feature, or 0 if it is idle.
  [[nodiscard]] Vector active() const { return active_.head(features_); }
  [[nodiscard]] std::vector<std::int64_t> idle_features() const;
  /// As in `PooledPrior::collapsed`.
  [[nodiscard]] bool has_collapsed(const Peak& peak) const;

  /// W times the basis, with idle columns set to zero.
  [[nodiscard]] Matrix in_basis(const Matrix& basis) const;
  /// Each idle column's combination gets a mean of zero and a variance of 1, independent of the rest.
  [[nodiscard]] Coefficients coefficients(const Trial& trial) const;
  /// At 1 or more, the models' state could not tell the trial's prior from a singular one.
  [[nodiscard]] double singularity(const Trial& trial) const;
  /// The same, but with a higher floor if it needs one to be safely short of that.
  [[nodiscard]] Population storable(Population population) const;
  /// Climbs on with a higher floor, if the peak needs one.
  [[nodiscard]] Peak make_storable(const Problem& problem, Peak peak, const PoolOptions& options) const;

 private:
  /// Returns whether the columns were already good enough for `squares` to be accurate.
  bool refine(const Matrix& squares, Eigen::Index columns);

  Eigen::Index features_;
  Matrix transform_;
  Vector active_;
  Vector sizes_;  // The root mean square of each of the caller's columns.
  Reply survey_;
  double within_models_ = 0;
};

}  // namespace manybayes::detail::pooling
