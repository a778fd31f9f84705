// The ranges of options that more than one of the public calls, the model file and the clients must refuse.
#pragma once

#include <limits>

namespace manybayes::detail {

struct Range {
  double least;
  double most;
  /// For messages.
  const char* words;

  /// False for NaN.
  [[nodiscard]] constexpr bool holds(double value) const { return value >= least && value <= most; }
};

inline constexpr Range floor_range = {1e-16, 1e16, "from 1e-16 to 1e16"};
/// That of the families that iterate. The clients of tables keep to it for every family.
inline constexpr Range logit_floor_range = {floor_range.least, 100, "from 1e-16 to 100"};

inline constexpr Range count_dispersion_range = {1e-10, 1e10, "from 1e-10 to 1e10"};
inline constexpr Range scale_range = {1e-150, 1e150, "from 1e-150 to 1e150"};
inline constexpr Range probability_range = {std::numeric_limits<double>::denorm_min(),
                                            1 - std::numeric_limits<double>::epsilon() / 2, "strictly between 0 and 1"};
inline constexpr int most_threads = 4096;

}  // namespace manybayes::detail
