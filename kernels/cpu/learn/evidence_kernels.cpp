// Backtests, leaving rows out and tuning ridge priors, compiled once for each instruction set.
#include "kernels/cpu/learn/evidence.hpp"
#include "kernels/cpu/runtime/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/learn/evidence_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#define MANYBAYES_TEAM_NAMESPACE manybayes::kernels::cpu::HWY_NAMESPACE

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"
#include "kernels/cpu/predict/prediction_writer.hpp"
#include "kernels/math/teams/working_model.hpp"
#include "kernels/math/teams/backtest.hpp"
#include "kernels/math/teams/leave_one_out.hpp"
#include "kernels/math/teams/ridge.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// A wide model, whose long loops the compiler turns into vectors.
struct WideTeam : LoneThread, OneLane {
  HWY_INLINE static double multiply_add(double a, double b, double c) { return a * b + c; }
};

/// A narrow model in each lane.
struct LaneTeam : LoneThread {
  using Value = Vec;
  static constexpr int lanes = HWY_NAMESPACE::lanes;

  HWY_INLINE static Vec splat(double value) { return HWY_NAMESPACE::splat(value); }
  HWY_INLINE static Vec load(const double* from) { return HWY_NAMESPACE::load(from); }
  HWY_INLINE static void store(Vec value, double* to) { HWY_NAMESPACE::store(value, to); }
  HWY_INLINE static Vec select(Mask mask, Vec yes, Vec no) { return HWY_NAMESPACE::select(mask, yes, no); }
  HWY_INLINE static bool all(Mask mask) { return HWY_NAMESPACE::all(mask); }
  HWY_INLINE static Vec root(Vec value) { return Sqrt(value); }
  HWY_INLINE static Vec multiply_add(Vec a, Vec b, Vec c) { return MulAdd(a, b, c); }
};

class Port : public PredictionWriter {
 public:
  Port(const PredictCall& call, Arena& scratch) : PredictionWriter(call, scratch), sorted_(call.source.sorted) {}

  [[nodiscard]] std::int64_t row_at(std::int64_t position) const { return sorted_.row(position); }
  void reject(std::int64_t row) { put(row, 0, {}, not_a_number, not_a_number); }

 private:
  SortedRows sorted_;
};

template <int Lanes>
std::array<Stretch, Lanes> stretches_of(const LaneGroup<Lanes>& group, std::span<const Segment> wholes = {}) {
  std::array<Stretch, Lanes> stretches;
  for (int lane = 0; lane < Lanes; ++lane) {
    const Segment& segment = wholes.empty() ? group.segments[lane] : wholes[group.segments[lane].record];
    stretches[lane] = {segment.model, segment.first, lane < group.size ? segment.count : 0};
  }
  return stretches;
}

/// Calls `work(group)` for groups of segments of about one length.
template <int Lanes, class Work>
void for_each_group(Segments& segments, const Work& work) {
  LaneQueue<Lanes> queue;
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next(segment);) {
    if (segment.count == 0) continue;
    if (const LaneGroup<Lanes>* const group = queue.push(segment)) work(*group);
  }
  while (const LaneGroup<Lanes>* const group = queue.drain()) work(*group);
}

template <class Team>
void backtest_as(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch) {
  Port port(call, scratch);
  Backtester<Team, Port> backtester(walk, port, scratch.take<typename Team::Value>(working_values(walk.records.order)));
  for_each_group<Team::lanes>(segments, [&](const LaneGroup<Team::lanes>& group) HWY_ATTR {
    backtester.run(stretches_of(group));
    for (const Segment& segment : group.segments) call.batch.verdicts[segment.model] = Verdict::unknown;
  });
}

template <class Team>
void leave_one_out_as(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                      Arena scratch) {
  Port port(call, scratch);
  LeaverOut<Team, Port> leaver(walk, port, scratch.take<typename Team::Value>(working_values(walk.records.order)));
  for_each_group<Team::lanes>(segments, [&](const LaneGroup<Team::lanes>& group)
                                            HWY_ATTR { leaver.run(stretches_of(group), stretches_of(group, wholes)); });
}

void backtest(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch) {
  if (walk.records.order > widest_narrow_order) return backtest_as<WideTeam>(walk, call, segments, scratch);
  backtest_as<LaneTeam>(walk, call, segments, scratch);
}

void leave_one_out(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                   Arena scratch) {
  if (walk.records.order > widest_narrow_order)
    return leave_one_out_as<WideTeam>(walk, call, segments, wholes, scratch);
  leave_one_out_as<LaneTeam>(walk, call, segments, wholes, scratch);
}

void tune_ridge(const RidgeWalk& walk, Tasks& models, Arena scratch) {
  RidgeTuner<LoneThread> tuner(walk, scratch.take<double>(ridge_values(walk.records.features())));
  for (Range task = models.claim(); !task.empty(); task = models.claim()) {
    for (std::int64_t model = task.begin; model < task.end; ++model) tuner.run(model);
  }
}

std::size_t working_bytes(int order) {
  return whole_lines(working_values(order) * (order > widest_narrow_order ? sizeof(double) : sizeof(Vec)));
}

EvidenceKernels evidence_kernels() { return {working_bytes, backtest, leave_one_out, tune_ridge}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(evidence_kernels)
#endif
