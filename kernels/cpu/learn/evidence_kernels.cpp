// Backtests, leaving rows out and tuning ridge priors, compiled once for each instruction set.
#include "kernels/cpu/learn/evidence.hpp"
#include "kernels/cpu/runtime/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/learn/evidence_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"
#include "kernels/cpu/predict/prediction_writer.hpp"

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

// A narrow model in each lane, or a wide one alone, whose long loops the compiler turns into vectors.
#include "kernels/cpu/runtime/lane_math.hpp"
#include "kernels/math/teams/walks.hpp"
namespace single {
#include "kernels/math/teams/walks.hpp"  // NOLINT(readability-duplicate-include)
}  // namespace single
#include "kernels/cpu/learn/evidence_cursor.hpp"
// clang-format on

template <int Lanes>
std::array<Stretch, Lanes> stretches_of(const LaneGroup<Lanes>& group, std::span<const Segment> wholes = {}) {
  std::array<Stretch, Lanes> stretches;
  for (int lane = 0; lane < Lanes; ++lane) {
    const Segment& segment = wholes.empty() ? group.segments[lane] : wholes[group.segments[lane].record];
    stretches[lane] = {segment.model, segment.first, lane < group.size ? segment.count : 0};
  }
  return stretches;
}

/// Calls `work(group)` for groups of segments of about one length. A cursor of many lanes hears of each one early.
template <int Lanes, class Cursor, class Work>
void for_each_group(Segments& segments, Cursor& cursor, const Work& work) {
  LaneQueue<Lanes> queue;
  Segments::Reader reader(segments);
  const auto next_group = [&]() -> const LaneGroup<Lanes>* {
    for (Segment segment{}; reader.next(segment);) {
      if (const LaneGroup<Lanes>* const group = segment.count > 0 ? queue.push(segment) : nullptr) return group;
    }
    return queue.drain();
  };
  // Taking a long group early could leave another thread with none.
  constexpr std::int64_t longest_looked_beyond = 256;
  for (const LaneGroup<Lanes>* next = next_group(); next != nullptr;) {
    const LaneGroup<Lanes> group = *next;
    const bool looks_ahead = std::is_same_v<Cursor, LaneCursor> && group.longest <= longest_looked_beyond;
    next = looks_ahead ? next_group() : nullptr;
    if constexpr (std::is_same_v<Cursor, LaneCursor>) cursor.expect(group, next);
    work(group);
    if (!looks_ahead) next = next_group();
  }
}

template <template <class, class> class Walker, class Cursor, class Number, int Lanes = sizeof(Number) / sizeof(double)>
void backtest_as(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch) {
  Port port(call, scratch);
  Cursor cursor(walk, port);
  Walker<LoneThread, Cursor> backtester(walk, cursor, scratch.take<Number>(working_values(walk.records.order)));
  for_each_group<Lanes>(segments, cursor, [&](const LaneGroup<Lanes>& group) HWY_ATTR {
    backtester.run(stretches_of(group));
    for (const Segment& segment : group.segments) call.batch.verdicts[segment.model] = Verdict::unknown;
  });
}

template <template <class, class> class Walker, class Cursor, class Number, int Lanes = sizeof(Number) / sizeof(double)>
void leave_one_out_as(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                      Arena scratch) {
  Port port(call, scratch);
  Cursor cursor(walk, port);
  Walker<LoneThread, Cursor> leaver(walk, cursor, scratch.take<Number>(working_values(walk.records.order)));
  for_each_group<Lanes>(segments, cursor, [&](const LaneGroup<Lanes>& group) HWY_ATTR {
    leaver.run(stretches_of(group), stretches_of(group, wholes));
  });
}

template <class Tuner, class Number, int Lanes = sizeof(Number) / sizeof(double)>
void tune_ridge_as(const RidgeWalk& walk, Tasks& models, Arena scratch) {
  Tuner tuner(walk, scratch.take<Number>(ridge_values(walk.records.features())));
  for (Range task = models.claim(); !task.empty(); task = models.claim()) {
    for (std::int64_t model = task.begin; model < task.end; model += Lanes) {
      for (std::int64_t later = model + Lanes; later < std::min(model + 2 * Lanes, task.end); ++later)
        prefetch_head(walk.records, later);
      tuner.run(model, static_cast<int>(std::min<std::int64_t>(Lanes, task.end - model)));
    }
  }
}

using SingleCursor = single::RowCursor<LoneThread, Port>;

void backtest(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch) {
  if (walk.records.order <= widest_narrow_order)
    return backtest_as<Backtester, LaneCursor, Vec>(walk, call, segments, scratch);
  backtest_as<single::Backtester, SingleCursor, double>(walk, call, segments, scratch);
}

void leave_one_out(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                   Arena scratch) {
  if (walk.records.order <= widest_narrow_order)
    return leave_one_out_as<LeaverOut, LaneCursor, Vec>(walk, call, segments, wholes, scratch);
  leave_one_out_as<single::LeaverOut, SingleCursor, double>(walk, call, segments, wholes, scratch);
}

void tune_ridge(const RidgeWalk& walk, Tasks& models, Arena scratch) {
  if (walk.records.order <= widest_narrow_order)
    return tune_ridge_as<RidgeTuner<LoneThread>, Vec>(walk, models, scratch);
  tune_ridge_as<single::RidgeTuner<LoneThread>, double>(walk, models, scratch);
}

std::size_t bytes_of_values(int order, int values) {
  return whole_lines(values * (order > widest_narrow_order ? sizeof(double) : sizeof(Vec)));
}

EvidenceKernels evidence_kernels() { return {bytes_of_values, backtest, leave_one_out, tune_ridge}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(evidence_kernels)
#endif
