// With few models the evidence can have several maxima, so the search is repeated from scattered starts.
#pragma once

#include <functional>
#include <optional>

#include "host/pooling/search.hpp"

namespace manybayes::detail::pooling {

struct Restarts {
  /// The first start, with a diagonal root. The others are scattered around it, the same way in every call.
  Position guess;
  double models = 0;
  /// Roughly the multiply-adds of one evaluation. Searches are repeated only as far as they stay cheap.
  double work = 0;
  /// Climbs from a start. Nothing means that the peak does not count.
  std::function<std::optional<Peak>(const Position&)> search;
};

/// The highest peak that was converged on, or failing that the highest.
std::optional<Peak> highest_peak(const Problem& problem, const Restarts& restarts);

}  // namespace manybayes::detail::pooling
