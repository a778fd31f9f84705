// Keeps each model's sums of aged counts and of their squares, and scales models by them.
#include "host/time/ages.hpp"

#include <algorithm>
#include <cmath>

#include "host/models/host_groups.hpp"
#include "host/time/timed_rows.hpp"

namespace manybayes::detail {
namespace {

void add_ages(Ages& to, const Ages& more, const Clock& clock) {
  if (more.counts == 0) return;
  const double time = std::max(to.time, more.time);
  const double ours = clock.forgetting(to.time, time);
  const double theirs = clock.decay(more.time, time);
  const Ages sum{time, to.counts * ours + more.counts * theirs,
                 to.squares * ours * ours + more.squares * theirs * theirs};
  if (std::isfinite(sum.counts)) to = sum;
}

/// The models have changed by now, so a failure must damage them.
template <class Change>
void change_ages(std::string_view call, Models& summary, Change change) {
  if (!summary.clock().half_life) return;
  summary.commit(call, Start::itself, [&](kernels::Batch& /*batch*/, kernels::Commit& progress) {
    progress.began = true;
    summary.clock().ages.resize(summary.size());
    change(summary.clock().ages);
  });
}

}  // namespace

void add_row_ages(std::string_view call, const Models& models, const Rows& rows, std::vector<Ages>& ages) {
  const Callee callee = models.callee(call);
  const Axis each_row{rows.x.shape[0], "rows", "x has"};
  const Groups groups =
      rows.groups.kind() == Groups::Kind::uniform ? check_groups(callee, rows.groups, each_row, 0) : rows.groups;
  TimedRows timed(callee, models, rows, {});
  HostGroups(callee, groups, each_row.length, 0)
      .for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
        for (std::int64_t row = first; row < end; ++row) add_ages(ages[model], timed.ages_of(row), models.clock());
      });
}

double effective_scale(const Clock& clock, const Ages& ages, double now, double most) {
  return ages.squares > 0 ? std::min(ages.counts / ages.squares / clock.decay(ages.time, now), most) : 1;
}

void note_ages(std::string_view call, Models& summary, const Rows& rows) {
  change_ages(call, summary, [&](std::vector<Ages>& ages) { add_row_ages(call, summary, rows, ages); });
}

// A response that is missing makes too little difference to look for.
void note_ages(std::string_view call, Models& summary, const SharedRows& rows) {
  change_ages(call, summary, [&](std::vector<Ages>& ages) {
    TimedRows timed(summary.callee(call), summary, rows, {});
    timed.use_responses(0, 0);
    Ages shared;
    for (std::int64_t row = 0; row < rows.x.shape[0]; ++row) add_ages(shared, timed.ages_of(row), summary.clock());
    for (Ages& own : ages) add_ages(own, shared, summary.clock());
  });
}

void note_merged_ages(std::string_view call, Models& summary, std::span<const Ages> theirs,
                      const View<const Index, 1>& into) {
  change_ages(call, summary, [&](std::vector<Ages>& ages) {
    const HostArray targets(summary.backend(), into);
    for (std::int64_t i = 0; i < std::ssize(theirs); ++i) {
      const std::int64_t target = into.given() ? kernels::index_at(targets.array(), i) : i;
      if (target >= 0) add_ages(ages[target], theirs[i], summary.clock());
    }
  });
}

std::unique_ptr<kernels::Batch> at_effective_rows(std::string_view call, const Models& summary) {
  const Clock& clock = summary.clock();
  // What has aged further than this has lost its digits.
  const double most = summary.state() == Element::float64 ? 1e100 : 1e12;
  std::vector<double> scales(summary.size(), 1);
  for (std::size_t model = 0; model < clock.ages.size(); ++model) {
    scales[model] = effective_scale(clock, clock.ages[model], clock.times[model], most);
  }
  if (std::ranges::count(scales, 1.0) == summary.size()) return nullptr;

  const std::vector<std::int64_t> ids = all_ids(summary.size());
  std::unique_ptr<kernels::Batch> copies = summary.batch(call).select(ids);
  const std::size_t size = kernels::triangle_size(static_cast<int>(summary.features()) + 1);
  const std::size_t slab = (std::size_t{1} << 18) / size + 1;
  for (std::size_t first = 0; first < ids.size(); first += slab) {
    kernels::Snapshot some =
        copies->read(std::span(ids).subspan(first, std::min(slab, ids.size() - first)), kernels::Parts::all);
    for (std::size_t i = 0; i < some.tallies.size(); ++i) {
      const double root = std::sqrt(scales[first + i]);
      some.tallies[i].rows *= scales[first + i];
      some.tallies[i].log_weights *= scales[first + i];
      for (double& entry : std::span(some.triangles).subspan(i * size, size)) entry *= root;
    }
    copies->write(static_cast<std::int64_t>(first), some);
  }
  return copies;
}

}  // namespace manybayes::detail
