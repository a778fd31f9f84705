// The Student-t distribution, for CUDA threads as well as the host, which rules out Boost.Math.
#pragma once

#include <numbers>

#include "kernels/math/portable.hpp"

namespace manybayes::kernels {

/// log(Gamma(a + step) / Gamma(a)), without the cancellation of two large log-gammas.
MANYBAYES_PORTABLE double log_gamma_ratio(double a, double step) {
  if (a < 50 || a + step < 50) return log_gamma(a + step) - log_gamma(a);
  const auto stirling_tail = [](double x) {
    const double y = 1 / (x * x);
    return (1.0 / 12 - y * (1.0 / 360 - y * (1.0 / 1260 - y / 1680))) / x;
  };
  return (a - 0.5) * std::log1p(step / a) + step * (std::log(a + step) - 1) +
         (stirling_tail(a + step) - stirling_tail(a));
}

/// The log density at zero, for unit scale. An infinite `dof` gives the Normal, here and below.
MANYBAYES_PORTABLE double student_log_peak(double dof) {
  if (dof == infinity) return -0.5 * std::log(2 * std::numbers::pi);
  return log_gamma_ratio(dof / 2, 0.5) - 0.5 * (std::log(dof) + std::log(std::numbers::pi));
}

/// How far the log density at `t` is below the peak.
MANYBAYES_PORTABLE double student_log_drop(double t, double dof) {
  if (dof == infinity) return 0.5 * t * t;
  const double ratio = std::fabs(t) / std::sqrt(dof);
  return (dof + 1) * (ratio < 1e100 ? 0.5 * std::log1p(ratio * ratio) : std::log(ratio));
}

/// A central interval of the standard Normal. The two probabilities add up to 1, and the smaller has all its digits.
struct Interval {
  double level = 0;
  double tails = 1;
  double normal_half_width = 0;
};

namespace student {

/// F in I_x(a, b) = x^a (1 - x)^b F / (a B(a, b)), by Lentz's method. It converges fast for x < (a + 1) / (a + b + 2).
MANYBAYES_PORTABLE double beta_fraction(double a, double b, double x) {
  double c = 1;
  double d = 1 / (1 - (a + b) * x / (a + 1));
  double fraction = d;
  const auto extend = [&](double numerator) {
    d = 1 / (1 + numerator * d);
    c = 1 + numerator / c;
    fraction *= c * d;
  };
  for (int term = 1; term < 500; ++term) {
    const double m = term;
    extend(m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)));
    extend(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)));
    if (std::fabs(c * d - 1) < 5e-16) break;
  }
  return fraction;
}

/// G in P(T > t) = density(t) (1/t + t/dof) G, with z = dof / t^2. Every term is positive, so a large dof cancels
/// nothing, and in the limit this is Laplace's fraction for the Normal.
MANYBAYES_PORTABLE double tail_fraction(double a, double z) {
  double c = infinity;
  double d = 1;
  double fraction = 1;
  for (int term = 1; term < 500; ++term) {
    const double k = term;
    const double numerator = k / 2 * (z / (a + k)) * ((a + (k - 1) / 2) / (a + (k - 1)));
    d = 1 / (1 + numerator * d);
    c = 1 + numerator / c;
    fraction *= c * d;
    if (std::fabs(c * d - 1) < 5e-16) break;
  }
  return fraction;
}

/// Fisher's series for the t quantile in 1 / dof, from the Normal quantile z.
MANYBAYES_PORTABLE double fisher_series(double z, double dof) {
  const double s = z * z;
  const double g1 = (s + 1) / 4;
  const double g2 = ((5 * s + 16) * s + 3) / 96;
  const double g3 = (((3 * s + 19) * s + 17) * s - 15) / 384;
  const double g4 = ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / 92160;
  const double g5 = (((((27 * s + 339) * s + 930) * s - 1782) * s - 765) * s + 17955) / 368640;
  const double w = 1 / dof;
  return z * (1 + w * (g1 + w * (g2 + w * (g3 + w * (g4 + w * g5)))));
}

/// log(1 + exp(s))
MANYBAYES_PORTABLE double softplus(double s) { return std::fmax(s, 0.0) + std::log1p(std::exp(-std::fabs(s))); }

}  // namespace student

/// The t for which P(|T| < t) is the interval's level.
MANYBAYES_PORTABLE double student_half_width(const Interval& interval, double dof) {
  const double z = interval.normal_half_width;
  if (z == 0) return 0;
  if (dof > 50 * (z * z + 4)) return student::fisher_series(z, dof);  // The next term is below 1e-14 here.

  // Newton's method on the log of the smaller of the two probabilities, against u = log t. That curve is concave, so
  // any start converges, and a tiny dof cannot overflow on the way.
  const double a = dof / 2;
  const double log_dof = std::log(dof);
  const double log_beta = 0.5 * std::log(std::numbers::pi) - log_gamma_ratio(a, 0.5);
  const bool match_tails = interval.level > 0.5;
  const double target = std::log(match_tails ? interval.tails : interval.level);
  double u = std::log(dof >= 2 ? student::fisher_series(z, dof) : z);
  for (int iteration = 0; iteration < 100; ++iteration) {
    // The tails hold I_x(a, 1/2), with x = dof / (dof + t^2).
    const double log_x = -student::softplus(2 * u - log_dof);
    const double log_rest = -student::softplus(log_dof - 2 * u);
    const double log_slope = a * log_x + 0.5 * log_rest - log_beta + std::numbers::ln2;
    const double x = std::exp(log_x);
    const bool in_tails = x < (a + 1) / (a + 2.5);
    const double fraction =
        student::beta_fraction(in_tails ? a : 0.5, in_tails ? 0.5 : a, in_tails ? x : std::exp(log_rest));
    double log_mass = log_slope + std::log(in_tails ? fraction / dof : fraction);
    if (in_tails != match_tails) log_mass = std::log(-std::expm1(log_mass));
    const double step = (log_mass - target) * std::exp(log_mass - log_slope);
    u += match_tails ? step : -step;
    if (!(std::fabs(step) > 1e-8)) break;  // What remains is of the order of its square.
  }
  return std::isnan(u) ? infinity : std::exp(u);  // NaN only if dof is so small that the tails round to everything.
}

/// P(T > t), with all its digits however small it is. `log_peak` is `student_log_peak(dof)`.
MANYBAYES_PORTABLE double student_upper_tail(double t, double dof, double log_peak) {
  constexpr double normal_to_the_last_bit = 1e22;
  const double size = std::fabs(t);
  if (dof > normal_to_the_last_bit || !(size < infinity)) return 0.5 * std::erfc(t / std::numbers::sqrt2);

  const double log_density = log_peak - student_log_drop(t, dof);
  if (t * t < 3 * dof / (dof + 2)) {
    return 0.5 - t * std::exp(log_density) * student::beta_fraction(0.5, dof / 2, t * t / (dof + t * t));
  }
  const double log_tail = log_density + std::log(1 / size + size / dof);  // The density alone may underflow.
  const double tail = std::exp(log_tail) * student::tail_fraction(dof / 2, dof / size / size);
  return t > 0 ? tail : 1 - tail;
}

/// The integral of T times its density from t on, which is `density(t) (dof + t^2) / (dof - 1)`.
MANYBAYES_PORTABLE double student_tail_moment(double t, double dof, double log_peak) {
  if (dof <= 1) return infinity;
  const bool normal = dof == infinity;
  const double drop = student_log_drop(t, dof) * (normal ? 1 : (dof - 1) / (dof + 1));
  return std::exp(log_peak - drop) * (normal ? 1 : dof / (dof - 1));
}

}  // namespace manybayes::kernels
