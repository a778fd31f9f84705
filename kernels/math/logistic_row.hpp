// What one row adds to a logistic model's objective, gradient and curvature.
#pragma once

#include "kernels/math/row_weight.hpp"

namespace manybayes::kernels {

/// `holds_nan` covers the row's x, y and offset, and `largest` is the greatest size among its x and offset.
MANYBAYES_PORTABLE Fate logistic_fate(const RowJudge& judge, double y, double count, bool holds_nan, double largest) {
  const Fate fate = judge.of_weights(1, count);
  if (fate != Fate::absorbed) return fate;
  if (holds_nan) return judge.of_missing();
  return y >= 0 && y <= 1 && !judge.overflows(count, largest) ? Fate::absorbed : judge.of_bad();
}

/// Far from the mode a row's curvature vanishes, however wrong its logit. A cautious step gives it at least
///
///     (|y - p| + least_cautious_residual) / (|logit| + cautious_reach)
///
/// which sends a wrong logit to about zero, and leaves no row out of the rank.
inline constexpr double least_cautious_residual = 1e-6;
inline constexpr double cautious_reach = 4;

struct RowTerms {
  double loss = 0;      ///< Minus the log likelihood. Not finite if the logit is not.
  double residual = 0;  ///< count * (y - p)
  double root = 0;      ///< Of the curvature, count * p (1 - p).
};

/// It works with the less likely outcome, so nothing overflows and a tiny term keeps its digits.
MANYBAYES_PORTABLE RowTerms row_terms(double logit, double y, double count, bool cautious) {
  const double size = std::fabs(logit);
  const double root_odds = std::exp(-0.5 * size);
  const double odds = root_odds * root_odds;
  const double likelier = 1 / (1 + odds);
  const double missed = logit > 0 ? 1 - y : y;
  const double surprise = missed - odds * likelier;
  double root = root_odds * likelier;
  if (cautious) {
    root = std::fmax(root, std::sqrt((std::fabs(surprise) + least_cautious_residual) / (size + cautious_reach)));
  }
  return {count * (size * missed + std::log1p(odds)), count * (logit > 0 ? -surprise : surprise),
          count == 1 ? root : std::sqrt(count) * root};
}

}  // namespace manybayes::kernels
