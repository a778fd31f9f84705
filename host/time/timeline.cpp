// Turns the times of rows into counts and forgetting factors.
#include "host/time/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/models/host_groups.hpp"
#include "host/time/running_times.hpp"
#include "host/time/timed_rows.hpp"
#include "kernels/interface/huge_pages.hpp"

namespace manybayes::detail {
namespace {

/// The time of each row's model.
template <class Times>
std::vector<double> times_by_row(Times& times, const HostGroups& groups, std::int64_t rows) {
  std::vector<double> by_row = kernels::filled_vector(rows, 0);
  groups.for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
    std::fill(by_row.begin() + first, by_row.begin() + end, times[model]);
  });
  return by_row;
}

/// Replaces a time for each row with what the row then counts for. `timed` was made of the other arguments.
std::vector<double> counts_at(std::vector<double> times, TimedRows& timed, const Callee& callee, const Models& models,
                              const Rows& rows, const kernels::RowRules& rules) {
  constexpr std::int64_t rows_worth_a_thread = 1 << 14;
  const std::int64_t count = std::ssize(times);
  // Each worker would download a device's arrays again.
  const std::int64_t threads = callee.backend.device() ? 1 : models.context().threads();
  const std::int64_t workers = std::clamp<std::int64_t>(count / rows_worth_a_thread, 1, threads);
  models.context().share_out(static_cast<int>(workers), [&](int worker) {
    std::optional<TimedRows> another;
    TimedRows& own = worker == 0 ? timed : another.emplace(callee, models, rows, rules);
    const std::int64_t end = count * (worker + 1) / workers;
    for (std::int64_t row = count * worker / workers; row < end; ++row) times[row] = own.count_at(row, times[row]);
  });
  return times;
}

}  // namespace

void check_times(const Callee& callee, const Clock& clock, const View<const Real, 1>& times, std::int64_t rows) {
  if (times.given() == clock.half_life.has_value()) {
    if (times.given()) check_if_given(callee, "times", times, {{rows, "rows", "x has"}});
    return;
  }
  if (clock.half_life) misuse(callee.call, "times was left out, but models with a half-life need it");
  misuse(callee.call, "times was given, but the models have no half-life; set ModelOptions::half_life");
}

void check_time(std::string_view call, const Clock& clock, double time) {
  if (!clock.half_life) misuse(call, "a time was given, but the models have no half-life; set ModelOptions::half_life");
  if (!std::isfinite(time) && time != never) misuse(call, "time is {}, but must be finite", time);
}

Timeline timeline_at_once(const Callee& callee, const Models& models, const Rows& rows,
                          const kernels::Absorption& how) {
  const std::int64_t count = rows.x.shape[0];
  const HostGroups groups(callee, rows.groups, count, 0);
  TimedRows timed(callee, models, rows, how.rules);
  RunningTimes latest(models.clock(), count, how.restart);
  // Rows mostly come in order of time. Backward, only one of each model's is then a candidate that needs a look.
  const auto move_on = [&](std::int64_t model, std::int64_t first, std::int64_t end) {
    double& now = latest[model];
    for (std::int64_t row = end - 1; row >= first; --row) {
      if (timed.time(row) > now) now = timed.after(row, now);
    }
  };
  groups.for_each_run(move_on, kernels::Direction::backward);
  return {.counts = counts_at(times_by_row(latest, groups, count), timed, callee, models, rows, how.rules),
          .factors = {},
          .moves = latest.moves()};
}

Timeline timeline_in_order(const Callee& callee, const Models& models, const Rows& rows,
                           const kernels::RowRules& rules) {
  const std::int64_t count = rows.x.shape[0];
  TimedRows timed(callee, models, rows, rules);
  RunningTimes latest(models.clock(), count, false);
  Timeline timeline;
  timeline.counts.reserve(count);
  timeline.factors.reserve(count);
  HostGroups(callee, rows.groups, count, 0).for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
    double& now = latest[model];
    for (std::int64_t row = first; row < end; ++row) {
      const double before = now;
      now = timed.after(row, now);
      timeline.factors.push_back(models.clock().forgetting(before, now));
      timeline.counts.push_back(timed.count_at(row, now));
    }
  });
  timeline.moves = latest.moves();
  return timeline;
}

std::vector<double> counts_now(const Callee& callee, const Models& models, const Rows& rows) {
  TimedRows timed(callee, models, rows, {});
  const std::int64_t count = rows.x.shape[0];
  const HostGroups groups(callee, rows.groups, count, 0);
  return counts_at(times_by_row(models.clock().times, groups, count), timed, callee, models, rows, {});
}

}  // namespace manybayes::detail
