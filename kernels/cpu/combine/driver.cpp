// Combines triangles. All that a model absorbs goes into it in turn, in a SIMD lane of its own.
#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/sort_by_id.hpp"
#include "kernels/math/upkeep.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// A model with more sources than this takes them in pieces, which lanes and threads share.
constexpr std::int64_t sources_in_a_piece = 128;

/// Some consecutive entries, and the record that they go into.
struct Run {
  std::int64_t target = 0;
  Range entries;
};

/// What the runs of one pass share.
struct Pass {
  const Combining& how;
  const Priors& priors;
  /// Models, or else partial sums, which have no verdicts.
  Destination targets;
  Records sources;
  /// Of the sources, where `Run` counts in their sorted order.
  SortedRows order;
  std::mutex& overflows;
};

/// `to` may be the model's own triangle.
template <class From, class To>
void fade(const From* from, To* to, const Records& records, double factor) {
  const int order = records.order;
  const double root = std::sqrt(factor);
  const double smallest = smallest_normal(records.state);
  for (int i = 0; i < triangle_size(order); ++i) to[i] = static_cast<To>(faded(from[i], root, smallest));
  for (int j = 0; j < order; ++j) clear_if_vanishing(to, order, j, records.state);
}

/// One worker's part of a pass. A lane that finishes its run takes the next at once.
class Combiner {
 public:
  static std::size_t scratch_bytes(const Simd& simd, int order) {
    return whole_lines(sizeof(double) * triangle_size(order) * 2 * merged_together(order)) + simd.scratch_bytes(order);
  }

  Combiner(const Simd& simd, const Pass& pass, Arena scratch)
      : simd_(simd),
        pass_(pass),
        records_(pass.targets.records),
        size_(triangle_size(records_.order)),
        room_(scratch.take<double>(2 * size_ * merged_together(records_.order))),
        scratch_(scratch) {}

  void add_sources(std::int64_t target, Range entries) {
    Lane& lane = open_lane(target, entries);
    lane.sum = {};
    merges_[busy_].base = pass_.targets.start(target, lane.own);
    start_lane(lane.own);
  }

  /// Only a model that has a share of its prior to absorb needs a lane.
  template <class State>
  void scale(std::int64_t model, double factor) {
    if (pass_.how.restart) return pass_.targets.pass_over(model);
    if (factor == 1) return;
    Tally& tally = records_.tally(model);
    auto* const triangle = records_.triangle<State>(model);
    const double* const prior = pass_.priors.triangle(tally.prior);
    forget_rows(tally, factor, records_.state);
    pass_.targets.verdicts[model] = Verdict::unknown;
    if (tally.rows == 0) return store_triangle(records_, model, prior);
    if (pass_.priors.terms[tally.prior].flat_directions == records_.features()) {
      return fade(triangle, triangle, records_, factor);
    }

    double* const own = open_lane(model, {}).own;
    fade(triangle, own, records_, factor);
    std::transform(prior, prior + size_, own + size_,
                   [root = std::sqrt(1 - factor)](double entry) { return root * entry; });
    merges_[busy_].base = own;
    merges_[busy_].rows = own + size_;
    // This cannot overflow, so it may go straight to the record.
    start_lane(records_.state == Element::float64 ? records_.triangle<double>(model) : own);
  }

  void finish() {
    while (busy_ > 0) step();
  }

 private:
  struct Lane {
    std::int64_t target = 0;
    /// The sources that are still to come, and the tally of those before.
    Range entries;
    Tally sum;
    /// Room for the target's triangle, and after it for one that it absorbs.
    double* own = nullptr;
  };

  Lane& open_lane(std::int64_t target, Range entries) {
    Lane& lane = lanes_[busy_];
    lane.target = target;
    lane.entries = entries;
    if (lane.own == nullptr) lane.own = room_ + 2 * size_ * busy_;
    return lane;
  }

  void start_lane(double* result) {
    merges_[busy_++].result = result;
    while (busy_ == merged_together(records_.order)) step();
  }

  void step() {
    const bool has_sources = pass_.how.sources != nullptr;
    for (int i = 0; has_sources && i < busy_; ++i) {
      const Lane& lane = lanes_[i];
      merges_[i].rows = read_triangle(pass_.sources, pass_.order.row(lane.entries.begin), lane.own + size_);
    }
    simd_.merge(std::span(merges_).first(busy_), records_.order, scratch_);
    for (int i = busy_ - 1; i >= 0; --i) {
      Lane& lane = lanes_[i];
      Merge& merge = merges_[i];
      merge.base = merge.result;
      // Only now, when the kernel has brought the source into the cache.
      if (has_sources) add_source(lane.sum, pass_.sources.tally(pass_.order.row(lane.entries.begin++)));
      if (!lane.entries.empty()) continue;
      if (has_sources ? settle(lane, merge.largest_square) : merge.result == lane.own) {
        store_triangle(records_, lane.target, lane.own);
      }
      if (i == --busy_) continue;
      std::swap(lane, lanes_[busy_]);
      merge = merges_[busy_];
    }
  }

  /// Enters a run's sources in its target's tally, and returns whether the new triangle should be written.
  bool settle(const Lane& lane, double largest_square) {
    const Destination& targets = pass_.targets;
    Tally& tally = records_.tally(lane.target);
    if (targets.verdicts == nullptr) {  // An overflow stays in a partial sum, and so reaches its model.
      tally = lane.sum;
      return true;
    }
    targets.verdicts[lane.target] = Verdict::unknown;
    if (settle_merge(tally, lane.sum, targets.fits(largest_square), pass_.how.restart)) return true;
    if (pass_.how.restart) store_triangle(records_, lane.target, pass_.priors.triangle(tally.prior));
    if (pass_.how.overflowed != nullptr) {
      const std::scoped_lock lock(pass_.overflows);
      pass_.how.overflowed->push_back(lane.target);
    }
    return false;
  }

  const Simd& simd_;
  const Pass& pass_;
  Records records_;
  std::int64_t size_;
  double* room_;
  Arena scratch_;
  std::array<Lane, most_merged_together> lanes_;
  std::array<Merge, most_merged_together> merges_;
  int busy_ = 0;
};

/// Shares out runs that have `entries_each` entries on average.
Tasks tasks_of_runs(int order, std::int64_t runs, std::int64_t entries_each) {
  return tasks_of_at_least(std::max<std::int64_t>(merged_together(order), models_per_task(order) / entries_each), runs);
}

template <class RunAt>
void run_pass(const Simd& simd, Crew& crew, const Pass& pass, Tasks& tasks, const RunAt& run_at) {
  const Records targets = pass.targets.records;
  const std::int64_t lanes = merged_together(targets.order);
  const bool has_sources = pass.how.sources != nullptr;
  crew.run(tasks.count(), [&](Arena scratch) {
    Combiner combiner(simd, pass, scratch);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      for (std::int64_t i = task.begin; i < task.end; ++i) {
        if (i + lanes < task.end) {
          const Run later = run_at(i + lanes);
          prefetch_head(targets, later.target);
          if (has_sources) prefetch_head(pass.sources, pass.order.row(later.entries.begin));
        }
        const Run run = run_at(i);
        if (has_sources) {
          combiner.add_sources(run.target, run.entries);
        } else if (targets.state == Element::float64) {
          combiner.scale<double>(run.target, factor_at(pass.how, i));
        } else {
          combiner.scale<float>(run.target, factor_at(pass.how, i));
        }
      }
    }
    combiner.finish();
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

void CpuBatch::combine(const Combining& how, Commit& commit) {
  const std::int64_t count = how.ids.given() ? how.ids.shape[0] : models();
  if (count == 0) return;
  const auto* const sources = dynamic_cast<const CpuBatch*>(how.sources);
  const int order = records().order;
  const Simd& simd = machine_.simd;
  const bool ids_repeat = sources != nullptr && how.ids.given();
  Tasks entries = tasks_of_runs(order, count, 1);
  Crew crew(machine_.threads, ids_repeat ? count : entries.count(), Combiner::scratch_bytes(simd, order));
  std::mutex overflows;
  const auto pass = [&](const Destination& to, const Records& from, const SortedRows& sorted) {
    return Pass{how, priors(), to, from, sorted, overflows};
  };
  const Destination own = store().destination(how.restart);
  const Records theirs = sources != nullptr ? sources->records() : Records{};
  if (!ids_repeat) {
    const auto lone_entry = [&](std::int64_t i) { return Run{how.ids.given() ? index_at(how.ids, i) : i, {i, i + 1}}; };
    commit.began = true;
    return run_pass(simd, crew, pass(own, theirs, {}), entries, lone_entry);
  }

  const ScratchPool::Lease space(machine_.threads.scratch(), 2 * count * sizeof(std::uint64_t));
  const SortedRows sorted = sort_by_id(machine_.threads, how.ids, models(), space.data<std::uint64_t>());
  const Plan plan = plan_runs(sorted, count);
  Records partials{.order = order};
  std::vector<std::byte> zeros(plan.pieces.size() * partials.pitch());
  partials.zeroth = zeros.data();
  const auto run_all = [&](const std::vector<Run>& runs, const Pass& shared) {
    if (runs.empty()) return;
    Tasks tasks = tasks_of_runs(order, std::ssize(runs), count / std::ssize(runs));
    run_pass(simd, crew, shared, tasks, [&](std::int64_t i) { return runs[i]; });
  };

  run_all(plan.pieces, pass({partials}, theirs, sorted));
  commit.began = true;
  run_all(plan.direct, pass(own, theirs, sorted));
  run_all(plan.gathered, pass(own, partials, {}));
}

}  // namespace manybayes::kernels::cpu
