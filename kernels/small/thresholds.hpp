// The two decisions that the tuned backends make from a factor's conditioning.
#pragma once

#include "kernels/record.hpp"

namespace manybayes::kernels {

/// The gate. A Gram matrix squares the condition number, so its Cholesky factor is kept only if the estimate of
/// |R^-1|^2, with y included and columns scaled to unit length, is below this. That leaves 11 digits or more.
inline constexpr double gate_limit = 1e4;

/// Below this, products that matter to a Gram matrix may have been subnormal, so it fails the gate.
inline constexpr double smallest_gram_diagonal = 1e-280;

/// Spares most models the estimate of their smallest singular value. `squared_volume` is the product over the columns
/// of U(j, j)^2 / |column j|^2. The squared singular values of the scaled factor add up to its order, so all but the
/// smallest multiply to less than e, and the smallest is at least `squared_volume / e`.
constexpr double squared_volume_that_identifies(Element state) {
  const double limit = limits_of(state).smallest_singular_value;
  return 3 * limit * limit;
}

}  // namespace manybayes::kernels
