// The twins of kernels/likelihoods.
#include "kernels/reference/iterate/likelihoods.hpp"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

#include "kernels/reference/distributions.hpp"

namespace manybayes::kernels::reference {
namespace {

// Of log(1 + e^t), for t ~ N(m, s^2) and m <= 0, to 11 digits. The nodes are float64, which is ten times as quick.
Expected softplus_terms(double m, double s) {
  Expected sum;
  Wide weights = 0;
  const auto add = [&](double t, double weight) {
    const double odds = std::exp(-std::abs(t));
    const double p = (t > 0 ? 1 : odds) / (1 + odds);
    const double variance = odds / (1 + odds) / (1 + odds);
    sum.value += Wide{weight} * (std::max(t, 0.0) + std::log1p(odds));
    sum.slope += Wide{weight} * p;
    sum.curvature += Wide{weight} * variance;
    sum.third += Wide{weight} * variance * (1 - 2 * p);
    sum.fourth += Wide{weight} * variance * (1 - 6 * variance);
    weights += weight;
  };
  if (s <= 4) {
    const double step = std::min(0.8, 0.55 / s);
    const int nodes = s == 0 ? 0 : static_cast<int>((7.5 + s) / step);
    for (int k = -nodes; k <= nodes; ++k) add(m + s * k * step, std::exp(-0.5 * k * step * k * step));
  } else {
    constexpr int nodes = 200;
    const double peak = std::min(m + s * s, 0.0);
    const double first = std::asinh((peak - 9 * s) / 2);
    const double step = (std::asinh((peak + 9 * s) / 2) - first) / nodes;
    for (int k = 0; k <= nodes; ++k) {
      const double t = 2 * std::sinh(first + k * step);
      add(t, 2 * std::cosh(first + k * step) * step * std::exp(-0.5 * (t - m) / s * (t - m) / s));
    }
    weights = s * std::sqrt(2 * std::numbers::pi);
  }
  return {sum.value / weights, sum.slope / weights, sum.curvature / weights, sum.third / weights, sum.fourth / weights};
}

Expected binomial_terms(Wide ones, Wide zeros, Wide m, Wide v) {
  if (m > 0) {
    const Expected mirrored = binomial_terms(zeros, ones, -m, v);
    return {mirrored.value, -mirrored.slope, mirrored.curvature, -mirrored.third, mirrored.fourth};
  }
  const Expected means = softplus_terms(static_cast<double>(m), static_cast<double>(std::sqrt(v)));
  const Wide n = ones + zeros;
  return {ones * m - n * means.value, ones - n * means.slope, -n * means.curvature, -n * means.third,
          -n * means.fourth};
}

Expected poisson_terms(Wide y, Wide m, Wide v) {
  const Wide mean = std::exp(std::min<Wide>(m + v / 2, 5000));
  return {y * m - mean - boost::math::lgamma(y + 1), y - mean, -mean, -mean, -mean};
}

Expected negative_binomial_terms(Wide y, Wide size, Wide m, Wide v) {
  Expected terms = binomial_terms(y, size, m - std::log(size), v);
  terms.value += log_gamma_ratio(size, y) - boost::math::lgamma(y + 1);
  return terms;
}

// Only so much of the variance counts that the curvature is Fisher's information, on average.
Expected student_t_terms(Wide miss, Wide scale, Wide v) {
  constexpr Wide dof = 4;
  constexpr Wide share = (dof + 1) / (dof + 3);
  const Wide size = dof * scale * scale + miss * miss + share * v;
  return {student_t_log_density(0, dof) - std::log(scale) - (dof + 1) / 2 * std::log(size / (dof * scale * scale)),
          (dof + 1) * miss / size, -share * (dof + 1) / size};
}

}  // namespace

Expected expected_terms(const Likelihood& likelihood, Wide y, Wide weight, Wide m, Wide v) {
  switch (likelihood.family) {
    case Family::logistic:
      return binomial_terms(y, 1 - y, m, v);
    case Family::poisson:
      return poisson_terms(y, m + std::log(weight), v);
    case Family::negative_binomial:
      return negative_binomial_terms(y, 1 / Wide{likelihood.dispersion}, m + std::log(weight), v);
    default:
      return student_t_terms(y - m, likelihood.dispersion / std::sqrt(weight), v);
  }
}

Wide typical_response(const Likelihood& likelihood, Wide weight, Wide m, Wide v, Wide lean) {
  if (likelihood.outcome == Outcome::share) return m > 0 ? 1 : 0;
  return likelihood.outcome == Outcome::count ? std::min(weight * std::exp(m + v / 2), std::exp(36.0L))
                                              : m + lean * 5 / 7;
}

Wide suitable_predictor(const Likelihood& likelihood, Wide y, Wide weight, Wide count) {
  if (likelihood.outcome == Outcome::share) return std::log((count * y + 0.5L) / (count * (1 - y) + 0.5L));
  return likelihood.outcome == Outcome::count ? std::log((y + 0.5L / std::max<Wide>(count, 1)) / weight) : y;
}

}  // namespace manybayes::kernels::reference
