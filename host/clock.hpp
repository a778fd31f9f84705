#pragma once

#include <optional>
#include <vector>

namespace manybayes::detail {

/// The models' times. They are bookkeeping, so they stay on the host and the backends see only counts and factors.
struct Clock {
  std::optional<double> half_life;
  /// Each model's latest time, or minus infinity. Empty without a half-life.
  std::vector<double> times;
};

}  // namespace manybayes::detail
