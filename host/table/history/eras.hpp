// Cuts a history into eras, in each of which the models have the same terms and the same prior.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "host/table/history/history.hpp"

namespace manybayes::table {

/// The times after which a prior is learned again, given those of the usable rows and of each key's first one. Each
/// depends on earlier rows alone.
std::vector<double> learning_times(std::vector<double> times, std::vector<double> first_times,
                                   std::optional<double> half_life, const Reach& reach);

/// The times at which a category first comes.
std::vector<double> arrival_times(const History& history);

/// The terms that a fit of the rows until some time would have.
struct Terms {
  /// There must be a usable row by then. Left out, they are all the history's.
  explicit Terms(const History& history, double time = std::numeric_limits<double>::max());

  double until;
  ColumnRoles columns;
  /// Among the history's.
  std::vector<std::size_t> places;
};

}  // namespace manybayes::table
