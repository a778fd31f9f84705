// The moments of p = sigmoid(logit), for a logit that is Normal. Each keeps about 11 digits, however small it is.
#pragma once

#include <cstdint>
#include <numbers>

#include "kernels/math/portable.hpp"

namespace manybayes::kernels {

struct Chance {
  double of_one = not_a_number;     ///< E p
  double of_zero = not_a_number;    ///< E (1 - p)
  double epistemic = not_a_number;  ///< Var p
  double aleatoric = not_a_number;  ///< E p (1 - p)
  /// The chance of the outcome that the mean logit is against is `mantissa * exp(exponent)`, even if that underflows.
  double mantissa = not_a_number;
  double exponent = 0;
};

// All of these take a mean m <= 0, so that 1 is the rarer outcome, and a standard deviation s.
namespace logistic_normal {

inline constexpr double pi_squared = std::numbers::pi * std::numbers::pi;
/// The trapezoid rule's nodes go out this many standard deviations, and 2 s more, where p^2 can shift the mass.
inline constexpr double reach = 7.8;
inline constexpr double narrow_sd = 0.4;
inline constexpr double narrow_step = 0.8;
/// About where the series costs no more.
inline constexpr double widest_for_trapezoids = 6;

MANYBAYES_PORTABLE Chance at_point(double m) {
  const double odds = std::exp(m);
  const double of_zero = 1 / (1 + odds);
  return {odds * of_zero, of_zero, 0, odds * of_zero * of_zero, of_zero, m};
}

/// The trapezoid rule in z = (logit - m) / s, whose error falls exponentially with the step. That is set by the Normal
/// density for small s, and else by the sigmoid's poles at z = i pi / s. Equal steps need no exponential at the nodes.
///
/// With t = expm1(s z), p - p(m) = p(m) (1 - p) t, which gives the variance without cancellation.
MANYBAYES_PORTABLE Chance by_trapezoids(double m, double s) {
  const double step = s < narrow_sd ? narrow_step : 4 * pi_squared * s / (60 * s * s + pi_squared);
  const auto nodes = static_cast<int>((reach + 2 * s) / step);
  double decay = std::exp(-0.5 * step * step);
  const double decay_of_decay = decay * decay;
  const double first_t = std::expm1(s * step);
  const double odds = std::exp(m);
  const double of_zero = 1 / (1 + odds);

  double weight = step * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  double t = 0;
  double excess = 0;
  double squares = 0;
  double slope = weight * of_zero * of_zero;
  for (int node = 0; node < nodes; ++node) {  // At z and at -z.
    weight *= decay;
    decay *= decay_of_decay;
    t = t * (1 + first_t) + first_t;
    const double growth = 1 + t;
    const double above = 1 / (1 + odds * growth);
    const double below = 1 / (growth + odds);
    const double both_squares = above * above + below * below;
    excess += weight * t * (above - below);
    squares += weight * t * t * both_squares;
    slope += weight * growth * both_squares;
  }
  const double at_mean = odds * of_zero;
  const double of_one = at_mean * (1 + excess);
  return {of_one, 1 - of_one, at_mean * (squares - excess * excess) * at_mean, odds * slope, of_zero * (1 + excess), m};
}

/// exp(x^2) erfc(x), for x >= 0.
MANYBAYES_PORTABLE double scaled_erfc(double x) {
  if (x < 10) return std::exp(x * x) * std::erfc(x);
  const double ratio = -0.5 / (x * x);
  double sum = 1;
  for (int odd = 23; odd > 0; odd -= 2) sum = 1 + odd * ratio * sum;
  return sum * std::numbers::inv_sqrtpi / x;
}

/// The coefficients, in turn, of a polynomial within 1e-12 of 1 / (1 + u)^2 from 0 to 1. It is (1 - T l) / (1 + u)^2,
/// where T(u) is Chebyshev's T18(1 - 2u), and l is the line that makes the division exact.
class InverseSquare {
 public:
  static constexpr int terms = 18;

  constexpr double next() {
    constexpr double at_pole = 30122754096401;         // T(-1)
    constexpr double slope_at_pole = 383400066412440;  // -T'(-1)
    constexpr double tilt = slope_at_pole / (at_pole * at_pole);
    once_ = (k_ == 0 ? 1 : 0) - (1 / at_pole + tilt) * chebyshev_ - tilt * last_chebyshev_ - once_;
    twice_ = once_ - twice_;
    last_chebyshev_ = chebyshev_;
    chebyshev_ *= (k_ + terms) * (k_ - terms) / ((k_ + 0.5) * (k_ + 1));
    ++k_;
    return twice_;
  }

 private:
  int k_ = 0;
  double chebyshev_ = 1;
  double last_chebyshev_ = 0;
  double once_ = 0;  // The numerator, divided by 1 + u.
  double twice_ = 0;
};

/// With u = exp(-|logit|), p (1 - p) is u / (1 + u)^2; and p^2 is u^2 / (1 + u)^2 below zero, and 1 / (1 + u)^2 above.
/// The mean of a power of u on either side has a closed form, so the cost is the same for any s.
MANYBAYES_PORTABLE Chance by_series(double m, double s) {
  constexpr double root_half = 1 / std::numbers::sqrt2;
  const double a = -m / s;
  const double exponent = s < a ? m + 0.5 * s * s : -0.5 * a * a;
  const double at_zero = s < a ? 0.5 * std::exp(-0.5 * (a - s) * (a - s)) : 0.5;
  const auto above = [&](int k) { return at_zero * scaled_erfc((k * s + a) * root_half); };
  const auto below = [&](int k) {
    if (k * s >= a) return at_zero * scaled_erfc((k * s - a) * root_half);
    return 0.5 * std::exp((k - 1) * (m + 0.5 * (k + 1) * s * s)) * std::erfc((k * s - a) * root_half);
  };

  InverseSquare polynomial;
  double squares = 0;
  double slope = 0;
  double last_above = above(0);
  double last_below = below(1);
  for (int k = 0; k < InverseSquare::terms; ++k) {
    const double coefficient = polynomial.next();
    const double next_above = above(k + 1);
    const double next_below = below(k + 2);
    squares += coefficient * (last_above + next_below);
    slope += coefficient * (next_above + last_below);
    last_above = next_above;
    last_below = next_below;
  }
  const double scale = std::exp(exponent);
  const double of_one = scale * (squares + slope);
  return {of_one, 1 - of_one, scale * squares - of_one * of_one, scale * slope, squares + slope, exponent};
}

/// The plain average over the logits m + s z, for each z in `normals`. Here s may be negative.
MANYBAYES_PORTABLE Chance by_draws(double m, double s, const double* normals, std::int64_t draws) {
  Chance sums{0, 0, 0, 0};
  double first = 0;  // The variance is summed about this, so that it does not cancel.
  double excess = 0;
  for (std::int64_t i = 0; i < draws; ++i) {
    const double logit = m + s * normals[i];
    const Chance point = at_point(-std::fabs(logit));
    const double p = logit > 0 ? point.of_zero : point.of_one;
    if (i == 0) first = p;
    excess += p - first;
    sums.of_one += p;
    sums.of_zero += logit > 0 ? point.of_one : point.of_zero;
    sums.epistemic += (p - first) * (p - first);
    sums.aleatoric += point.aleatoric;
  }
  const auto n = static_cast<double>(draws);
  return {sums.of_one / n, sums.of_zero / n, std::fmax(sums.epistemic - excess * excess / n, 0.0) / n,
          sums.aleatoric / n, sums.of_one / n};
}

constexpr Chance mirrored_if(bool mirror, const Chance& chance) {
  if (!mirror) return chance;
  return {chance.of_zero, chance.of_one, chance.epistemic, chance.aleatoric, chance.mantissa, chance.exponent};
}

}  // namespace logistic_normal

MANYBAYES_PORTABLE double sigmoid(double logit) {
  const Chance point = logistic_normal::at_point(-std::fabs(logit));
  return logit > 0 ? point.of_zero : point.of_one;
}

MANYBAYES_PORTABLE Chance chance_of(double mean, double sd) {
  namespace ln = logistic_normal;
  const double m = -std::fabs(mean);
  return ln::mirrored_if(mean > 0, sd == 0                          ? ln::at_point(m)
                                   : sd < ln::widest_for_trapezoids ? ln::by_trapezoids(m, sd)
                                                                    : ln::by_series(m, sd));
}

MANYBAYES_PORTABLE Chance chance_by_draws(double mean, double sd, const double* normals, std::int64_t draws) {
  namespace ln = logistic_normal;
  return ln::mirrored_if(mean > 0, ln::by_draws(-std::fabs(mean), mean > 0 ? -sd : sd, normals, draws));
}

}  // namespace manybayes::kernels
