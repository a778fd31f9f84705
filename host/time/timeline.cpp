// Turns the times of rows into counts and forgetting factors.
#include "host/time/timeline.hpp"

#include <cmath>

#include "host/models/host_groups.hpp"
#include "host/time/running_times.hpp"
#include "host/time/timed_rows.hpp"
#include "kernels/interface/huge_pages.hpp"

namespace manybayes::detail {
namespace {

template <class Times>
std::vector<double> counts_at(Times& times, const HostGroups& groups, TimedRows& timed, std::int64_t rows) {
  std::vector<double> counts;
  counts.reserve(rows);
  constexpr std::size_t two_huge_pages = 4 << 20;  // Small ones would cost as much to fault in as the counts to find.
  kernels::prefer_huge_pages(counts.data(), rows * sizeof(double), two_huge_pages);
  groups.for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
    const double now = times[model];
    for (std::int64_t row = first; row < end; ++row) counts.push_back(timed.count_at(row, now));
  });
  return counts;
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
  return {.counts = counts_at(latest, groups, timed, count), .factors = {}, .moves = latest.moves()};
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
  return counts_at(models.clock().times, HostGroups(callee, rows.groups, rows.x.shape[0], 0), timed, rows.x.shape[0]);
}

}  // namespace manybayes::detail
