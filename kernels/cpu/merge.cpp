// Merges summaries. A model's sources go into it one after another, in a SIMD lane of its own.
#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/merge_batch.hpp"
#include "kernels/cpu/sort_by_id.hpp"
#include "kernels/small/upkeep.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// A model with more sources than this takes them in pieces, which lanes and threads share.
constexpr std::int64_t sources_in_a_piece = 128;

/// Some consecutive sources, and the record that they go into.
struct Run {
  std::int64_t target = 0;
  Range sources;
};

struct Side {
  Records records;
  /// Of sources, where `Run` counts in their sorted order.
  SortedRows order = {};
};

/// One worker's merges. A lane that finishes its run takes the next at once.
template <class Conclude>
class Folder {
 public:
  /// `conclude(target, sum of the sources' tallies, merge)` must write the result, if that is to be kept.
  Folder(const Simd& simd, const Records& targets, const Side& sources, const Conclude& conclude, Arena scratch)
      : simd_(simd), targets_(targets), sources_(sources), conclude_(conclude), scratch_(scratch) {
    for (int lane = 0; lane < merged_together(targets.order); ++lane) {
      lanes_[lane].result = scratch_.take<double>(triangle_size(targets.order));
      lanes_[lane].buffer = scratch_.take<double>(triangle_size(targets.order));
    }
  }

  void push(const Run& run) {
    Lane& lane = lanes_[busy_++];
    lane.run = run;
    lane.sum = {};
    lane.base = read_triangle(targets_, run.target, lane.result);
    while (busy_ == merged_together(targets_.order)) step();
  }

  void finish() {
    while (busy_ > 0) step();
  }

 private:
  struct Lane {
    Run run;
    Tally sum;
    const double* base = nullptr;
    double* result = nullptr;
    double* buffer = nullptr;
  };

  void step() {
    std::array<Merge, most_merged_together> merges;
    for (int i = 0; i < busy_; ++i) {
      Lane& lane = lanes_[i];
      const std::int64_t source = sources_.order.row(lane.run.sources.begin++);
      add_source(lane.sum, sources_.records.tally(source));
      merges[i] = {lane.base, read_triangle(sources_.records, source, lane.buffer), lane.result};
      lane.base = lane.result;
    }
    simd_.merge(std::span(merges).first(busy_), targets_.order, scratch_);
    for (int i = busy_ - 1; i >= 0; --i) {
      if (!lanes_[i].run.sources.empty()) continue;
      conclude_(lanes_[i].run.target, lanes_[i].sum, merges[i]);
      if (i != --busy_) std::swap(lanes_[i], lanes_[busy_]);
    }
  }

  const Simd& simd_;
  Records targets_;
  Side sources_;
  const Conclude& conclude_;
  Arena scratch_;
  std::array<Lane, most_merged_together> lanes_;
  int busy_ = 0;
};

/// Does `count` runs, which have `sources_each` sources on average.
template <class RunAt, class Conclude>
void fold(const Simd& simd, Crew& crew, const Records& targets, const Side& sources, std::int64_t count,
          std::int64_t sources_each, const RunAt& run_at, const Conclude& conclude) {
  const std::int64_t lanes = merged_together(targets.order);
  Tasks tasks = tasks_of_at_least(std::max(lanes, models_per_task(targets.order) / sources_each), count);
  crew.run(tasks.count(), [&](Arena scratch) {
    Folder folder(simd, targets, sources, conclude, scratch);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      for (std::int64_t i = task.begin; i < task.end; ++i) {
        const Run later = run_at(std::min(i + lanes, task.end - 1));
        prefetch_head(targets, later.target);
        prefetch_head(sources.records, sources.order.row(later.sources.begin));
        folder.push(run_at(i));
      }
    }
    folder.finish();
  });
}

struct Plan {
  /// Sources into models.
  std::vector<Run> direct;
  /// For models with many sources: those into partial sums, and the partial sums into the models.
  std::vector<Run> pieces;
  std::vector<Run> gathered;
};

Plan plan_runs(const SortedRows& sorted, std::int64_t sources) {
  Plan plan;
  for (std::int64_t first = 0, end = 0; first < sources; first = end) {
    const std::int64_t target = sorted.model(first);
    while (end < sources && sorted.model(end) == target) ++end;
    if (target < 0) continue;
    if (end - first <= sources_in_a_piece) {
      plan.direct.push_back({target, {first, end}});
      continue;
    }
    const std::int64_t first_piece = std::ssize(plan.pieces);
    for (std::int64_t begin = first; begin < end; begin += sources_in_a_piece) {
      plan.pieces.push_back({std::ssize(plan.pieces), {begin, std::min(begin + sources_in_a_piece, end)}});
    }
    plan.gathered.push_back({target, {first_piece, std::ssize(plan.pieces)}});
  }
  return plan;
}

}  // namespace

void CpuBatch::merge(const Batch& other, const Merging& how, Commit& commit) {
  const auto& theirs = dynamic_cast<const CpuBatch&>(other);
  const std::int64_t count = theirs.models();
  const int order = records().order;
  const Simd& simd = machine_.simd;
  const std::size_t triangles = std::size_t{2} * merged_together(order);
  Crew crew(machine_.threads, count,
            triangles * whole_lines(sizeof(double) * triangle_size(order)) + simd.scratch_bytes(order));

  const Destination destination = store().destination(false);
  std::mutex overflows;
  const auto into_model = [&](std::int64_t model, const Tally& sources, const Merge& merged) {
    destination.verdicts[model] = Verdict::unknown;
    if (settle_merge(records().tally(model), sources, destination.fits(merged.largest_square))) {
      write_triangle(records(), model, merged.result);
    } else if (how.overflowed != nullptr) {
      const std::scoped_lock lock(overflows);
      how.overflowed->push_back(model);
    }
  };
  if (!how.into.given()) {
    const auto same_place = [](std::int64_t i) { return Run{i, {i, i + 1}}; };
    commit.began = true;
    return fold(simd, crew, records(), {theirs.records()}, count, 1, same_place, into_model);
  }

  const ScratchPool::Lease space(machine_.threads.scratch(), 2 * count * sizeof(std::uint64_t));
  const Side sources{theirs.records(), sort_by_id(machine_.threads, how.into, models(), space.data<std::uint64_t>())};
  const Plan plan = plan_runs(sources.order, count);
  Records partials{.order = order};
  std::vector<std::byte> zeros(plan.pieces.size() * partials.pitch());
  partials.zeroth = zeros.data();
  // An overflow stays in a partial sum, and so reaches its model.
  const auto into_partial = [&](std::int64_t piece, const Tally& sum, const Merge& merged) {
    partials.tally(piece) = sum;
    write_triangle(partials, piece, merged.result);
  };
  const auto fold_all = [&](const std::vector<Run>& runs, const Records& to, const Side& from, const auto& conclude) {
    if (runs.empty()) return;
    const auto run_at = [&](std::int64_t i) { return runs[i]; };
    fold(simd, crew, to, from, std::ssize(runs), count / std::ssize(runs), run_at, conclude);
  };

  fold_all(plan.pieces, partials, sources, into_partial);
  commit.began = true;
  fold_all(plan.direct, records(), sources, into_model);
  fold_all(plan.gathered, records(), {partials}, into_model);
}

}  // namespace manybayes::kernels::cpu
