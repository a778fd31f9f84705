// A family, as kernels take it.
#pragma once

#include <cmath>

#include "manybayes/family.hpp"

namespace manybayes::kernels {

/// Beyond this not every whole number is a float64.
inline constexpr double largest_count = 0x1p53;

/// For a `Family` of counts, the `weights` of rows and of queries are their exposures.
struct Likelihood {
  Family family = Family::gaussian;
  Outcome outcome = Outcome::number;
  /// Zero for a family that has none.
  double dispersion = 0;

  [[nodiscard]] constexpr bool iterated() const { return family != Family::gaussian; }

  /// Whether a row may have this response. False for NaN.
  [[nodiscard]] constexpr bool allows(double y) const {
    if (outcome == Outcome::share) return y >= 0 && y <= 1;
    if (outcome == Outcome::number) return y >= -HUGE_VAL;
    return y >= 0 && y <= largest_count && static_cast<double>(static_cast<std::int64_t>(y)) == y;
  }
};

}  // namespace manybayes::kernels
