// Turns the times of rows into what the backends understand: counts, and factors to forget by.
//
// Only a row that will be absorbed moves its model's time. A row whose time is NaN or infinite gets that as its count,
// which makes it a bad row like any other, unless its own weight or count omits it. All rows come checked.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "host/checks/checks.hpp"
#include "host/models/models.hpp"
#include "host/time/clock.hpp"

namespace manybayes::detail {

/// The times of `rows` rows: required with a half-life, and refused without one.
void check_times(const Callee& callee, const Clock& clock, const View<const Real, 1>& times, std::int64_t rows);
/// A time for models to age until.
void check_time(std::string_view call, const Clock& clock, double time);

struct Timeline {
  /// In place of the rows' own.
  std::vector<double> counts;
  /// Only for rows that are taken in order: what each row's model forgets just before it.
  std::vector<double> factors;
  Moves moves;
};

/// For rows that are absorbed together, once their models have made the moves.
Timeline timeline_at_once(const Callee& callee, const Models& models, const Rows& rows, const kernels::Absorption& how);

/// For rows that are absorbed one by one.
Timeline timeline_in_order(const Callee& callee, const Models& models, const Rows& rows,
                           const kernels::RowRules& rules);

/// What each row counts for as of its model's own time.
std::vector<double> counts_now(const Callee& callee, const Models& models, const Rows& rows);

}  // namespace manybayes::detail
