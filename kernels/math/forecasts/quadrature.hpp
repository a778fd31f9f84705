// A rule for a smooth integrand that changes quickly near two places, however far apart those are.
#pragma once

#include <numbers>

#include "kernels/math/portable.hpp"

namespace manybayes::kernels {

/// A place where an integrand changes within about `width`.
struct Focus {
  double centre;
  double width;
};

/// Calls `visit(x, weight)` for the trapezoid rule in u = asinh(A) + asinh(B), where A and B are x's distances from
/// the two, each in its own width. It gives about 8 digits, with 50 to 120 nodes.
template <class Visit>
MANYBAYES_PORTABLE void for_each_node(Focus one, Focus other, double low, double high, Visit visit) {
  constexpr double step = 0.3;
  const double ratio = one.width / other.width;
  const double apart = (one.centre - other.centre) / other.width;
  const auto u_at = [&](double x) {
    return std::asinh((x - one.centre) / one.width) + std::asinh((x - other.centre) / other.width);
  };
  const double first = u_at(low);
  const auto nodes = static_cast<int>(std::fmin((u_at(high) - first) / step, 2000));
  const double growth = std::exp(step);
  double rising = std::exp(first);
  MANYBAYES_NOT_UNROLLED
  for (int node = 0; node <= nodes; ++node, rising *= growth) {
    const double falling = 1 / rising;
    const double sinh = 0.5 * (rising - falling);
    const double cosh = 0.5 * (rising + falling);
    // A solves a quadratic. Its root has two forms, one of which does not cancel.
    const double lead = 1 + ratio * (ratio + 2 * cosh);
    const double root = sinh * std::sqrt(apart * apart + lead);
    const double half = apart * (ratio + cosh);
    const double a = root * half > 0 ? (sinh - apart) * (sinh + apart) / (root + half) : (root - half) / lead;
    const double b = ratio * a + apart;
    visit(one.centre + one.width * a, step * one.width / (1 / std::sqrt(1 + a * a) + ratio / std::sqrt(1 + b * b)));
  }
}

MANYBAYES_PORTABLE double normal_below(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

}  // namespace manybayes::kernels
