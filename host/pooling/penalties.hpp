// The weak priors on a population, as terms that the search adds to the evidence.
#pragma once

#include "host/pooling/search.hpp"

namespace manybayes::detail::pooling {

/// A log prior that keeps a positive x from both zero and infinity, and is highest at `peak`.
struct Hump {
  Hump(double x, double peak);

  double value;
  double by_log;
};

/// Pulls the correlations between coefficients toward zero, and the slopes' variances toward each other. So many
/// features cannot absorb the noise. It needs nothing but the covariance, and so suits any family.
///
/// Let t hold each of the d coefficients' log variance given the others. For the intercept, and again for the m slopes,
/// let u = t - mean(t). The terms are
///
///     (d^2 / 6) (sum(t) - log det(covariance))
///     Hump(exp(mean(t)), 2) - sum(u^2) - min(m / 25, 4) sum(sqrt(u^2 + 1 / 16))      for each of those two sets
class CovariancePenalty {
 public:
  /// The caller's live features, in whitened columns. `intercept` is the place of one of them, or -1.
  CovariancePenalty(const Matrix& columns, Eigen::Index intercept);

  /// For the covariance `root * root'` of an upper triangle. The slope is in the columns in which that is the identity.
  void add_to(Slope& slope, const Matrix& root, const Matrix& inverse_root) const;
  [[nodiscard]] const Stiffness& stiffness() const { return stiffness_; }

 private:
  Stiffness stiffness_;
};

/// The variance of a Normal prior at zero, for coefficients whose likelihood has this curvature and this slope at zero.
/// It is tiny unless they are needed.
double best_prior_variance(const Matrix& information, const Vector& score);

}  // namespace manybayes::detail::pooling
