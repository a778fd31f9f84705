// A sign, from three rows, that the Gram path would be tried in vain.
#pragma once

#include <cmath>

#include "kernels/math/thresholds.hpp"

namespace manybayes::kernels::cpu {

/// Whether two columns hardly move over three rows, and one of them moves a little. `entry(row, j)` reads them.
template <class Entry>
[[gnu::always_inline]] inline bool two_hardly_move(int features, const Entry& entry) {
  int still = 0;
  int drifting = 0;
  for (int j = 0; j < features; ++j) {
    const double value = entry(0, j);
    const double move = std::abs(entry(1, j) - value) + std::abs(entry(2, j) - value);
    const int steady = hardly_moves(value, move) ? 1 : 0;
    still += steady;
    drifting |= move > 0 ? steady : 0;
  }
  return still >= 2 && drifting != 0;
}

}  // namespace manybayes::kernels::cpu
