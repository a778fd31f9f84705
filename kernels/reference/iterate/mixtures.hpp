// The distribution of a count or of a heavy-tailed number, whose linear predictor is Normal.
#pragma once

#include "kernels/interface/likelihood.hpp"
#include "kernels/reference/wide.hpp"

namespace manybayes::kernels::reference {

/// Each answer is the mean, over the predictor, of what Boost.Math says for a known one.
struct Mixture {
  Likelihood likelihood;
  /// The predictor is N(m, s^2).
  Wide m = 0;
  Wide s = 0;
  Wide weight = 1;

  [[nodiscard]] bool counts() const { return likelihood.outcome == Outcome::count; }
  [[nodiscard]] Wide mean() const;
  [[nodiscard]] Wide epistemic_variance() const;
  [[nodiscard]] Wide aleatoric_variance() const;
  [[nodiscard]] Wide log_density(Wide y) const;
  /// P(Y > y), and P(Y <= y).
  [[nodiscard]] Wide above(Wide y) const;
  [[nodiscard]] Wide not_above(Wide y) const;
  /// The least y for which those two are at most in the ratio of `over` to `under`.
  [[nodiscard]] Wide quantile(Wide under, Wide over) const;
  /// The mean of how far Y goes past q, away from its mean.
  [[nodiscard]] Wide overshoot(Wide q) const;
};

}  // namespace manybayes::kernels::reference
