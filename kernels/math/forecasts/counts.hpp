// The distribution of a count whose log mean is Normal. Given that mean, it is negative binomial, or Poisson.
#pragma once

#include "kernels/interface/likelihood.hpp"
#include "kernels/math/forecasts/quadrature.hpp"
#include "kernels/math/student_t.hpp"

namespace manybayes::kernels {

class CountForecast {
 public:
  /// The log mean at an exposure of 1 is N(m, s^2).
  MANYBAYES_PORTABLE CountForecast(double m, double s, double exposure, double dispersion)
      : m_(exposure == 1 ? m : m + std::log(exposure)), s_(s), dispersion_(dispersion) {}

  [[nodiscard]] MANYBAYES_PORTABLE double mean() const { return std::exp(m_ + 0.5 * s_ * s_); }
  [[nodiscard]] MANYBAYES_PORTABLE double epistemic() const {
    return s_ == 0 ? 0 : std::exp(2 * (m_ + s_ * s_)) * -std::expm1(-s_ * s_);
  }
  [[nodiscard]] MANYBAYES_PORTABLE double aleatoric() const {
    return mean() + (dispersion_ > 0 ? dispersion_ * std::exp(2 * (m_ + s_ * s_)) : 0);
  }

  /// Of the expected count.
  MANYBAYES_PORTABLE void bound(const Interval& interval, double& lower, double& upper) const {
    lower = std::exp(m_ - interval.normal_half_width * s_);
    upper = std::exp(m_ + interval.normal_half_width * s_);
  }

  /// P(Y > y).
  [[nodiscard]] MANYBAYES_PORTABLE double above(double y) const {
    if (y < 0 || !(y < infinity)) return y < 0 ? 1 : y == infinity ? 0 : y;
    return tail(std::floor(y), true);
  }

  /// The least count that leaves at most half of `tails` above it, or else reaches that much below.
  [[nodiscard]] MANYBAYES_PORTABLE double quantile(const Interval& interval, bool is_lower) const {
    const double chance = interval.tails / 2;
    const double z = is_lower ? -interval.normal_half_width : interval.normal_half_width;
    const double variance = s_ * s_ + std::log1p(dispersion_ + 1 / (std::exp(m_) + 1));
    const double guess = std::floor(std::exp(m_ + z * std::sqrt(variance) - (variance - s_ * s_) / 2));
    if (!(guess < 1e300)) return infinity;
    // It gallops away from the guess until it has a bracket, and then halves that.
    double low = -1;
    double high = infinity;
    double stride = std::fmax(std::floor(guess * variance / 16), std::fmax(1, guess * 1e-15));
    MANYBAYES_NOT_UNROLLED
    for (double k = guess; k > low && k < high; stride *= 2) {
      const double found = tail(k, !is_lower);
      ((is_lower ? found >= chance : found <= chance) ? high : low) = k;
      const double middle = std::floor(low + (high - low) / 2);
      k = high == infinity ? low + stride : low < 0 ? std::fmax(high - stride, middle) : middle;
    }
    return high;
  }

  /// The mean of how far Y goes past q, away from its mean. Weighing Y by itself gives one more than another such
  /// count.
  [[nodiscard]] MANYBAYES_PORTABLE double overshoot(double q) const {
    if (q == 0) return 0;
    const CountForecast biased(m_ + s_ * s_ + std::log1p(dispersion_), s_, 1, dispersion_ / (1 + dispersion_));
    const bool upper = q > mean();
    double sum = 0;
    MANYBAYES_NOT_UNROLLED
    for (int i = 0; i < 2; ++i) sum += (i == 0 ? mean() : -q) * (i == 0 ? biased : *this).tail(q - 1 + i, upper);
    return std::fmax(upper ? sum : -sum, 0.0);
  }

  [[nodiscard]] MANYBAYES_PORTABLE double log_density(double y) const {
    if (!Likelihood{.outcome = Outcome::count}.allows(y)) return not_a_number;
    if (m_ == -infinity) return y == 0 ? 0 : -infinity;
    double ways = -log_gamma(y + 1);
    if (dispersion_ > 0) ways += log_gamma_ratio(1 / dispersion_, y) + y * std::log(dispersion_);
    const auto log_joint = [&](double t) {
      return y * t -
             (dispersion_ > 0 ? (y + 1 / dispersion_) * student::softplus(t + std::log(dispersion_)) : std::exp(t));
    };
    if (s_ < 1e-9) return ways + log_joint(m_);

    const Focus peak = peak_of(y);
    const auto log_integrand = [&](double t) { return log_joint(t) - 0.5 * ((t - m_) / s_) * ((t - m_) / s_); };
    const double top = log_integrand(peak.centre);
    double sum = 0;
    for_each_node(peak, edge_of(y), peak.centre - 7.5 * s_, peak.centre + 7.5 * s_,
                  [&](double t, double weight) { sum += weight * std::exp(log_integrand(t) - top); });
    return ways + top + std::log(sum / s_ * (std::numbers::inv_sqrtpi / std::numbers::sqrt2));
  }

  /// The quantile at a uniform number, where s is 0. Small counts are quicker to add up.
  [[nodiscard]] MANYBAYES_PORTABLE double draw(double uniform) const {
    constexpr int most_terms = 1000;
    const double mu = mean();
    const double odds = mu / (1 + dispersion_ * mu);
    double term = std::exp(dispersion_ > 0 ? -std::log1p(dispersion_ * mu) / dispersion_ : -mu);
    double below = 0;
    MANYBAYES_NOT_UNROLLED
    for (int k = 0; k < most_terms && mu < 0.6 * most_terms; ++k) {
      below += term;
      if (below >= uniform) return k;
      term *= odds * (1 + dispersion_ * k) / (k + 1);
    }
    // The search needs only a rough Normal quantile.
    const double chance = std::fmin(uniform, 1 - uniform);
    const double z = 4.91 * (std::pow(1 - chance, 0.14) - std::pow(chance, 0.14));
    return quantile({1 - 2 * chance, 2 * chance, z}, uniform < 0.5);
  }

 private:
  /// Y is above k just if the log mean is above a random threshold, whose density changes fastest here.
  [[nodiscard]] MANYBAYES_PORTABLE Focus edge_of(double k) const {
    return {std::log((k + 1) / (1 + dispersion_)), std::fmin(std::sqrt(1 / (k + 1) + dispersion_), 0.7)};
  }

  /// P(Y > k), or else P(Y <= k): the mean, over that threshold, of the Normal's chance to pass it.
  [[nodiscard]] MANYBAYES_PORTABLE double tail(double k, bool upper) const {
    if (m_ == -infinity) return upper ? 0 : 1;
    const double n = k + 1;
    // x is the threshold, less log n.
    const Focus edge{-std::log1p(dispersion_), edge_of(k).width};
    const double spread = 7 * std::sqrt(1 / n + dispersion_);
    const Focus step{m_ - std::log(n), std::fmax(s_, 1e-5 * edge.width)};
    const double share = n * dispersion_ / (1 + n * dispersion_);
    double part = 0;
    double whole = 0;
    for_each_node(edge, step, -spread - 25 / n, spread + 25 * dispersion_, [&](double x, double weight) {
      const double rise = std::expm1(std::fmin(x, 700.0));
      double log_density = n * (x - rise);
      if (share > 0.5) {
        log_density = -x / dispersion_ - (n + 1 / dispersion_) * std::log1p(std::expm1(-x) / (1 + n * dispersion_));
      } else if (share > 0) {
        log_density = n * x - (n + 1 / dispersion_) * std::log1p(share * rise);
      }
      weight *= std::exp(log_density);
      whole += weight;
      part += weight * normal_below((upper ? step.centre - x : x - step.centre) / step.width);
    });
    return part / whole;
  }

  /// The log mean that is most probable given y, by Newton's method within a bracket.
  [[nodiscard]] MANYBAYES_PORTABLE Focus peak_of(double y) const {
    const double precision = 1 / (s_ * s_);
    const double own = y > 0 ? std::log(y) : std::fmin(m_, std::log(precision)) - 1;
    double low = std::fmin(m_, own);
    double high = std::fmax(m_, own);
    if (y == 0) low = std::fmin(low, m_ - std::fmin(s_ * s_ * std::exp(std::fmin(m_, 700.0)), std::fabs(m_) + 50));
    Focus peak{(low + high) / 2, s_};
    MANYBAYES_NOT_UNROLLED
    for (int step = 0; step < 200; ++step) {
      const double mu = std::exp(std::fmin(peak.centre, 600.0));
      const double damping = 1 / (1 + dispersion_ * mu);
      const double slope = (y - mu) * damping - (peak.centre - m_) * precision;
      const double curvature = mu * damping * (1 + dispersion_ * y) * damping + precision;
      peak.width = 1 / std::sqrt(curvature);
      if (std::fabs(slope) * peak.width < 0.01) break;
      (slope > 0 ? low : high) = peak.centre;
      const double next = peak.centre + slope / curvature;
      peak.centre = next > low && next < high && step % 3 != 2 ? next : (low + high) / 2;
    }
    return peak;
  }

  double m_;
  double s_;
  double dispersion_;
};

}  // namespace manybayes::kernels
