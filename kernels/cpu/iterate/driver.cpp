// Shares out the models of a family that iterates.
#include <algorithm>
#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/iterate/fit.hpp"

namespace manybayes::kernels::cpu {
namespace {

HeldModels held_by(const Batch* batch) {
  if (batch == nullptr) return {};
  const auto& own = dynamic_cast<const HostBatch&>(*batch);
  const Priors& priors = own.priors();
  const View<const Real, 2> triangles(priors.triangles.data(),
                                      {priors.terms.size(), triangle_size(priors.features + 1)});
  return {own.records(), triangles_of(own.records()), triangles, priors.likelihood};
}

void fit_long_ones(Machine& machine, const FitCall& call, std::span<const Segment> segments) {
  const FitKernels kernels = best_fit_kernels();
  const auto needs_threads = [](const Segment& segment) { return segment.count >= fewest_rows_for_threads; };
  std::int64_t longest = -1;
  for (const Segment& segment : segments) longest = std::max(longest, needs_threads(segment) ? -1 : segment.count);
  if (longest >= 0) {
    Tasks tasks(std::ssize(segments), 1);
    Crew(machine.threads, tasks.count(), kernels.spread_bytes(call.fit, longest))
        .run(tasks.count(), [&](Arena scratch) {
          for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
            if (!needs_threads(segments[task.begin])) kernels.fit_spread(call, segments[task.begin], nullptr, scratch);
          }
        });
  }
  for (const Segment& segment : segments) {
    if (!needs_threads(segment)) continue;
    const std::size_t bytes = kernels.spread_bytes(call.fit, segment.count);
    const ScratchPool::Lease memory(machine.threads.scratch(), bytes);
    kernels.fit_spread(call, segment, &machine.threads, {memory.data<std::byte>(), bytes});
  }
}

}  // namespace

void CpuBatch::iterate(const Iterating& what, Commit& commit) {
  const Rows& rows = what.rows;
  const std::int64_t longest = longest_in_a_lane(records().features());
  // A row costs as much as those of a far wider linear model, which sets the size of the tasks.
  const int like_order = 3 * records().order + 24;
  std::vector<Segment> merged(what.into.given() ? what.into.shape[0] : 0);
  for (std::int64_t i = 0; i < std::ssize(merged); ++i) merged[i] = {index_at(what.into, i), 0, 0, i};
  const std::int64_t limit = longest < 0 ? INT64_MAX : longest;
  Segments segments = what.into.given()
                          ? Segments(machine_.threads, merged, like_order)
                          : Segments(machine_.threads, rows.groups, models(), rows.x.shape[0], like_order, limit);
  const FitCall call{
      {held_by(this), held_by(what.sources), held_by(what.starts), rows.x, rows.y, rows.weights, rows.counts,
       rows.logit_offsets, what.how, static_cast<double*>(what.skews.data), what.keeps_weights},
      segments.sorted_rows(),
      store().destination(what.how.restart)};
  const FitKernels kernels = best_fit_kernels();
  const std::int64_t most_rows = rows.x.given() ? std::min(longest, rows.x.shape[0]) : 0;
  Crew crew(machine_.threads, segments.task_count(), longest < 0 ? 0 : kernels.lane_bytes(call.fit, most_rows));

  commit.began = true;
  // Ids yield no segment for a model that gets no rows.
  if (what.how.restart && rows.groups.kind() == Groups::Kind::ids)
    restart_all(machine_.threads, call.destination, models());
  if (longest >= 0) {
    crew.run(segments.task_count(), [&](Arena scratch) { kernels.fit_in_lanes(call, segments, scratch); });
    return fit_long_ones(machine_, call, segments.set_aside());
  }
  std::vector<Segment> all;
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next(segment);) all.push_back(segment);
  fit_long_ones(machine_, call, all);
}

}  // namespace manybayes::kernels::cpu
