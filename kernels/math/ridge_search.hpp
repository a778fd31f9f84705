// The search for one model's ridge strength, at O(features) a step.
//
// Once the unpenalised columns are projected out and the rest are made bidiagonal, as B with the response c, the log
// evidence at the looseness t = 1 / strength is, up to a constant and with the noise at its best,
//
//     -(dof log S + log|M|) / 2,      M = I + t B B',      S = r^2 + c' M^-1 c.
#pragma once

#include "kernels/interface/evidence.hpp"
#include "kernels/math/portable.hpp"

namespace manybayes::kernels::ridge {

struct Bidiagonal {
  const double* diagonal;
  const double* above;  ///< Its last entry is zero.
  const double* response;
  int size;
  double residual_square;
  double dof;
  /// u / t in the terms that `RidgeTuning` adds, or zero to leave them out.
  double signal = 0;
};

/// The evidence at one looseness.
struct Point {
  double looseness = 0;
  double squares = 0;  ///< S.
  /// The rates at which `dof log S` falls and log|M| rises, against log t, each with twice the rate of its added term.
  double gain = 0;
  double price = 0;
  double log_determinant = 0;

  /// Where the evidence has levelled out it counts as rising, so that rounding makes no maxima.
  [[nodiscard]] constexpr bool rising() const { return gain > price * (1 - 1e-9); }
  /// Zero at a maximum, and nearly linear in t around it.
  [[nodiscard]] constexpr double excess() const { return price / gain - 1; }
};

/// Factors M = L D L' by the differential qd recurrence, which never subtracts, and carries the rates along.
template <bool WithDeterminant = false>
MANYBAYES_PORTABLE Point point_at(const Bidiagonal& b, double t) {
  Point point{.looseness = t, .squares = b.residual_square};
  double share = 1;  // Of the last pivot that was not due to the entry above the diagonal.
  double share_rate = 0;
  double carried = 0;  // What L takes from the next entry of c.
  double carried_rate = 0;
  for (int i = 0; i < b.size; ++i) {
    const double own = t * b.diagonal[i] * b.diagonal[i];
    const double beside = t * b.above[i] * b.above[i];
    const double part = 1 + own * share;
    const double part_rate = own * (share + share_rate);
    const double inverse = 1 / (part + beside);
    const double growth = (part_rate + beside) * inverse;
    const double w = b.response[i] - carried;
    point.squares += w * w * inverse;
    point.gain += w * (w * growth + 2 * carried_rate) * inverse;
    point.price += growth;
    if constexpr (WithDeterminant) point.log_determinant += std::log1p(own * share + beside);

    const double link = i + 1 < b.size ? t * b.above[i] * b.diagonal[i + 1] * inverse : 0;
    carried_rate = link * (w * (1 - growth) - carried_rate);
    carried = link * w;
    share = part * inverse;
    share_rate = part_rate * inverse - share * growth;
  }
  point.gain *= b.dof / point.squares;
  if (b.signal > 0) {
    point.gain += 2 * rise;
    point.price += 2 * fall * b.signal * t / (1 + b.signal * t);
  }
  return point;
}

struct Peak {
  double looseness = 0;
  double squares = 0;
  double height = -infinity;
  bool converged = true;
};

MANYBAYES_PORTABLE Peak peak_at(const Bidiagonal& b, double t, bool converged = true) {
  const Point point = point_at<true>(b, t);
  const double added = b.signal > 0 ? rise * std::log(b.signal * t) - fall * std::log1p(b.signal * t) : 0;
  return {t, point.squares, added - (b.dof * std::log(point.squares) + point.log_determinant) / 2, converged};
}

/// The maximum between a rising point and a falling one, by the Illinois form of false position.
MANYBAYES_PORTABLE Peak peak_between(const Bidiagonal& b, const Point& rising, const Point& falling, int max_steps) {
  double low = rising.looseness;
  double high = falling.looseness;
  double at_low = rising.excess();
  double at_high = falling.excess();
  double t = low;
  double excess = at_low;
  bool converged = !(at_low < 0);
  for (int step = 0; step < max_steps && !converged; ++step) {
    t = low + (high - low) * (at_low / (at_low - at_high));
    if (!(t > low && t < high)) t = (low + high) / 2;
    const bool rose = excess < 0;
    excess = point_at(b, t).excess();
    if (excess < 0) {
      low = t;
      at_low = excess;
      if (step > 0 && rose) at_high /= 2;
    } else {
      high = t;
      at_high = excess;
      if (step > 0 && !rose) at_low /= 2;
    }
    converged = std::fabs(excess) < 1e-13 || high - low < 1e-13 * high;
  }
  return peak_at(b, t, converged);
}

/// The evidence may have several maxima, so this walks the whole range, from the strongest prior to the weakest.
MANYBAYES_PORTABLE Peak highest_peak(const Bidiagonal& b, double loosest, int max_steps) {
  constexpr double stride = 3;
  Peak best = peak_at(b, 1 / strongest);
  const auto consider = [&](const Peak& peak) {
    if (peak.height > best.height + tie(b.dof)) best = peak;
  };
  Point last = point_at(b, 1 / strongest);
  // No singular value's square is above `size`, so up to the first point both rates are all but linear in t.
  for (double t = 1.0 / (32 * b.size); last.looseness < loosest; t *= stride) {
    const Point next = point_at(b, std::fmin(t, loosest));
    if (last.rising() && !next.rising()) consider(peak_between(b, last, next, max_steps));
    last = next;
    // This bounds the gain from here on, and the price only grows.
    const double most_gain = b.dof * (1 - b.residual_square / next.squares) + (b.signal > 0 ? 2 * rise : 0);
    if (!next.rising() && most_gain < next.price) return best;
  }
  if (last.rising()) consider(peak_at(b, loosest));
  return best;
}

}  // namespace manybayes::kernels::ridge
