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
#include "kernels/math/teams/ridge.hpp"
}  // namespace single
// clang-format on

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

template <class Walker, class Number, int Lanes = sizeof(Number) / sizeof(double)>
void backtest_as(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch) {
  Port port(call, scratch);
  Walker backtester(walk, port, scratch.take<Number>(working_values(walk.records.order)));
  for_each_group<Lanes>(segments, [&](const LaneGroup<Lanes>& group) HWY_ATTR {
    backtester.run(stretches_of(group));
    for (const Segment& segment : group.segments) call.batch.verdicts[segment.model] = Verdict::unknown;
  });
}

template <class Walker, class Number, int Lanes = sizeof(Number) / sizeof(double)>
void leave_one_out_as(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                      Arena scratch) {
  Port port(call, scratch);
  Walker leaver(walk, port, scratch.take<Number>(working_values(walk.records.order)));
  for_each_group<Lanes>(segments, [&](const LaneGroup<Lanes>& group)
                                      HWY_ATTR { leaver.run(stretches_of(group), stretches_of(group, wholes)); });
}

void backtest(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch) {
  if (walk.records.order <= widest_narrow_order)
    return backtest_as<Backtester<LoneThread, Port>, Vec>(walk, call, segments, scratch);
  backtest_as<single::Backtester<LoneThread, Port>, double>(walk, call, segments, scratch);
}

void leave_one_out(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                   Arena scratch) {
  if (walk.records.order <= widest_narrow_order)
    return leave_one_out_as<LeaverOut<LoneThread, Port>, Vec>(walk, call, segments, wholes, scratch);
  leave_one_out_as<single::LeaverOut<LoneThread, Port>, double>(walk, call, segments, wholes, scratch);
}

void tune_ridge(const RidgeWalk& walk, Tasks& models, Arena scratch) {
  single::RidgeTuner<LoneThread> tuner(walk, scratch.take<double>(ridge_values(walk.records.features())));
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
