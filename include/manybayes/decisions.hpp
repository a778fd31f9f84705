// The arguments for turning forecasts into decisions.
#pragma once

#include <cstdint>
#include <optional>

#include "manybayes/view.hpp"

namespace manybayes {

/// What it costs to act on one number when another comes true.
struct Loss {
  enum class Kind : std::uint8_t {
    squared,   ///< Least at the mean.
    absolute,  ///< Least at the median, or with unequal costs at the quantile `too_little / (too_little + too_much)`.
  };

  Kind kind = Kind::squared;
  /// For absolute loss, the cost of each unit by which the decision is above the outcome, and below it.
  double too_much = 1;
  double too_little = 1;
};

/// What one action costs when the outcome is 0, and when it is 1.
struct ActionCost {
  double if_zero = 0;
  double if_one = 0;
};

/// Where `decide` writes, one entry for each query row. What is left out is not computed.
struct Decisions {
  View<Real, 1> value = {};
  /// Infinite up to 2 degrees of freedom under squared loss, and up to 1 under absolute loss. `value` is still given.
  View<Real, 1> expected_cost = {};
  View<Status, 1> status = {};
};

/// Where `decide_action` writes, one entry for each query row. What is left out is not computed.
struct Actions {
  /// The action's place in the table: the earlier of equals, and -1 where the probability is NaN.
  View<Index, 1> action = {};
  View<Real, 1> expected_cost = {};
  View<Status, 1> status = {};
};

struct DecideOptions {
  /// As in `DescribeOptions`.
  std::optional<double> as_of = {};
};

}  // namespace manybayes
