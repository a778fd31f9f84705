// The number type that the reference computes in.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "kernels/interface/array.hpp"

namespace manybayes::kernels::reference {

/// The type of all the reference's arithmetic. It has more digits than a double, and room for the square of any.
using Wide = long double;
using Vector = std::vector<Wide>;

static_assert(std::numeric_limits<Wide>::digits >= 64, "The reference needs a long double wider than double");

inline constexpr Wide infinity = std::numeric_limits<Wide>::infinity();
inline constexpr Wide undefined = std::numeric_limits<Wide>::quiet_NaN();

inline bool fits_a_double(Wide value) { return std::isfinite(static_cast<double>(value)); }

inline void put_wide(const Array& array, Wide value, std::int64_t i, std::int64_t j = 0, std::int64_t k = 0) {
  put_real(array, static_cast<double>(value), i, j, k);
}

}  // namespace manybayes::kernels::reference
