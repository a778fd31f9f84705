// The kernels that read models, compiled once for each instruction set.
#include "kernels/cpu/runtime/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/predict/query_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Highway requires this order.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"
#include "kernels/cpu/algebra/factor.hpp"
#include "kernels/cpu/algebra/tile.hpp"
#include "kernels/cpu/algebra/solver.hpp"
#include "kernels/cpu/algebra/substitution.hpp"
#include "kernels/cpu/predict/describe.hpp"
#include "kernels/cpu/predict/prediction_writer.hpp"
#include "kernels/cpu/predict/predict.hpp"
#include "kernels/cpu/predict/query_runs.hpp"
#include "kernels/cpu/predict/single_queries.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

void describe(const DescribeCall& call, Tasks& entries, Arena scratch) {
  if (call.batch.records.order > widest_narrow_order) return Describer<OneFactor>(call, scratch).run(entries);
  Describer<LaneFactors>(call, scratch).run(entries);
}

template <class Work>
void with_predictor(const PredictCall& call, Arena& scratch, const Work& work) {
  PredictionWriter writer(call, scratch);
  // A lone query is not worth transposing its model into the lanes, and gets the same bits either way.
  if (call.batch.records.order > widest_narrow_order || call.source.x.shape[0] == 1) {
    Predictor<OneFactor> predictor(call, writer, scratch);
    return work(predictor, writer);
  }
  Predictor<LaneFactors> predictor(call, writer, scratch);
  work(predictor, writer);
}

void predict(const PredictCall& call, Segments& segments, Arena scratch) {
  with_predictor(call, scratch, [&](auto& predictor, PredictionWriter& writer) MANYBAYES_INLINED {
    if (QueryRuns::suits(call, writer)) return QueryRuns(call, predictor, scratch).run(segments);
    predictor.run(segments);
  });
}

void predict_singly(const PredictCall& call, Tasks& rows, Arena scratch) {
  with_predictor(call, scratch, [&](SegmentSink& predictor, PredictionWriter& writer) MANYBAYES_INLINED {
    SingleQueries(call, writer, predictor, scratch).run(rows);
  });
}

QueryKernels query_kernels() { return {describe, predict, predict_singly}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(query_kernels)
#endif
