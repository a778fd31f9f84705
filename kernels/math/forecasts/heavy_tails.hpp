// The distribution of a Normal mean plus noise that is Student-t with 4 degrees of freedom.
#pragma once

#include "kernels/math/forecasts/quadrature.hpp"
#include "kernels/math/student_t.hpp"

namespace manybayes::kernels {

class HeavyTailedForecast {
 public:
  /// The mean is N(m, s^2), and the noise has the scale `dispersion / sqrt(weight)`.
  MANYBAYES_PORTABLE HeavyTailedForecast(double m, double s, double weight, double dispersion)
      : m_(m), s_(s), scale_(dispersion / std::sqrt(weight)) {}

  [[nodiscard]] MANYBAYES_PORTABLE double mean() const { return m_; }
  [[nodiscard]] MANYBAYES_PORTABLE double epistemic() const { return s_ * s_; }
  [[nodiscard]] MANYBAYES_PORTABLE double aleatoric() const { return 2 * scale_ * scale_; }

  /// Of a new observation.
  MANYBAYES_PORTABLE void bound(const Interval& interval, double& lower, double& upper) const {
    const double reach = half_width(interval);
    lower = m_ - reach;
    upper = m_ + reach;
  }

  [[nodiscard]] MANYBAYES_PORTABLE double above(double y) const {
    if (std::fabs(y) == infinity) return y < 0 ? 1 : 0;
    const double tail = at((y - m_) / scale_).tail;
    return y < m_ ? 1 - tail : tail;
  }

  [[nodiscard]] MANYBAYES_PORTABLE double quantile(const Interval& interval, bool is_lower) const {
    return m_ + (is_lower ? -1 : 1) * half_width(interval);
  }

  /// The mean of how far Y goes past q, away from its mean.
  [[nodiscard]] MANYBAYES_PORTABLE double overshoot(double q) const {
    return scale_ == infinity ? infinity : scale_ * at((q - m_) / scale_).excess;
  }

  [[nodiscard]] MANYBAYES_PORTABLE double log_density(double y) const {
    return std::fabs(y) == infinity ? -infinity : std::log(at((y - m_) / scale_).density / scale_);
  }

  /// The quantile at a uniform number, where s is 0.
  [[nodiscard]] MANYBAYES_PORTABLE double draw(double uniform) const {
    return m_ + (uniform < 0.5 ? -scale_ : scale_) * noise_quantile(std::fmin(uniform, 1 - uniform));
  }

 private:
  /// At some distance from the mean, in scales: the density, and the chance and the mean of going further.
  struct Local {
    double density = 0;
    double tail = 0;
    double excess = 0;
  };

  /// The t with this chance above it, which is at most 1/2. It solves a cubic.
  static MANYBAYES_PORTABLE double noise_quantile(double chance) {
    const double root = 2 * std::sqrt(chance * (1 - chance));
    const double angle = std::atan2(1 - 2 * chance, root);
    return 2 * std::sqrt(2 * std::sin(2 * angle / 3) * std::sin(angle / 3) / root);
  }

  [[nodiscard]] MANYBAYES_PORTABLE Local at(double distance) const {
    distance = std::fabs(distance);
    const double sd = s_ / scale_;
    Local sum;
    const auto add = [&](double z, double weight) {
      weight *= std::exp(-0.5 * z * z) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
      const double t = distance - sd * z;
      const double root = std::sqrt(4 + t * t);
      const double inverse = 1 / root;
      const double gap = t > 0 ? 4 * inverse / (root + t) : 1 - t * inverse;  // 1 - t / root
      const double cube = inverse * inverse * inverse;
      const double tail = 0.25 * gap * gap * (3 - gap);
      sum.density += weight * 12 * cube * inverse * inverse;
      sum.tail += weight * tail;
      sum.excess += weight * (4 * cube - t * tail);
    };
    // The noise's poles are 2 / sd from the axis of z. If that is far, the Normal alone sets the step.
    if (sd > 0.45) {
      // Far out in a wide Normal, its own tail may still be the heavier.
      const double z = distance / sd;
      for_each_node({0, 1.5}, {z, 2 / sd}, -7.5, z < 38 ? std::sqrt(z * z + 7.5 * 7.5) : 7.5, add);
    } else {
      MANYBAYES_NOT_UNROLLED
      for (int node = -7; node <= 7; ++node) add(0.85 * node, 0.85);
    }
    return sum;
  }

  /// Newton's method on the tail's logarithm, from the widths of the two parts.
  [[nodiscard]] MANYBAYES_PORTABLE double half_width(const Interval& interval) const {
    if (interval.level == 0 || scale_ == infinity) return interval.level == 0 ? 0 : infinity;
    const double chance = interval.tails / 2;
    double distance = std::hypot(noise_quantile(chance), interval.normal_half_width * s_ / scale_);
    MANYBAYES_NOT_UNROLLED
    for (int step = 0; step < 50 && s_ > 0; ++step) {
      const Local here = at(distance);
      const double move = std::log(here.tail / chance) * here.tail / here.density;
      distance = std::fmin(std::fmax(distance + move, distance / 2), 2 * distance);
      if (!(std::fabs(move) > 1e-5 * distance)) break;
    }
    return distance * scale_;
  }

  double m_;
  double s_;
  double scale_;
};

}  // namespace manybayes::kernels
