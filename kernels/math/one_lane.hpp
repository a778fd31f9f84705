// What the algebra that is written for SIMD lanes needs of a plain number, under Highway's names.
#pragma once

#include <cmath>

#include "kernels/math/portable.hpp"

namespace manybayes::kernels::one_lane {

using Value = double;
using Flag = bool;
inline constexpr int lanes = 1;

constexpr double splat(double value) { return value; }
constexpr double select(bool condition, double yes, double no) { return condition ? yes : no; }
constexpr bool any(bool condition) { return condition; }
constexpr bool both(bool a, bool b) { return a && b; }
constexpr bool either(bool a, bool b) { return a || b; }
constexpr bool negate(bool a) { return !a; }

// NOLINTBEGIN(readability-identifier-naming)
MANYBAYES_PORTABLE double MulAdd(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return std::fma(a, b, c);
#else
  return a * b + c;  // On a processor of unknown age, std::fma is a call.
#endif
}
MANYBAYES_PORTABLE double Floor(double value) { return std::floor(value); }
MANYBAYES_PORTABLE double Sqrt(double value) { return std::sqrt(value); }
MANYBAYES_PORTABLE double Exp(double value) { return std::exp(value); }
MANYBAYES_PORTABLE double Expm1(double value) { return std::expm1(value); }
MANYBAYES_PORTABLE double Log(double value) { return std::log(value); }
MANYBAYES_PORTABLE double Log1p(double value) { return std::log1p(value); }
// NOLINTEND(readability-identifier-naming)

}  // namespace manybayes::kernels::one_lane
