// Compiles the kernels in simd/ once for each instruction set, and picks one at run time.
//
// Highway includes this file again for each of them. So the files in simd/ have no guards and include nothing: each
// may use the headers below and the files before it.
#include "kernels/cpu/simd.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <type_traits>

#include "kernels/cpu/lane_queue.hpp"
#include "kernels/small/summaries.hpp"
#include "kernels/small/thresholds.hpp"
#include "manybayes/prior.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/simd/vector.hpp"
#include "kernels/cpu/simd/factor.hpp"
#include "kernels/cpu/simd/tile.hpp"
#include "kernels/cpu/simd/narrow_gram.hpp"
#include "kernels/cpu/simd/narrow_householder.hpp"
#include "kernels/cpu/simd/narrow_absorb.hpp"
#include "kernels/cpu/simd/panels.hpp"
#include "kernels/cpu/simd/wide_gram.hpp"
#include "kernels/cpu/simd/wide_householder.hpp"
#include "kernels/cpu/simd/wide_absorb.hpp"
#include "kernels/cpu/simd/project.hpp"
#include "kernels/cpu/simd/solver.hpp"
#include "kernels/cpu/simd/describe.hpp"
#include "kernels/cpu/simd/predict.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

// A generous bound is free, since pages that are never touched take no memory.
std::size_t scratch_bytes(int order) {
  const std::size_t padded = order + 2 * panel_width;
  const std::size_t squares = order <= widest_narrow_order ? 6 * lanes : 3;
  return (squares * padded * padded + (4 * panel_depth + 64 * lanes) * padded + 512 * lanes * 8) * sizeof(double);
}

void absorb(const RowSource& source, const Destination& destination, Segments& segments, Arena scratch) {
  if (destination.records.order > widest_narrow_order) return WideAbsorber(source, destination, scratch).run(segments);
  NarrowAbsorber(source, destination, scratch).run(segments);
}

void merge(std::span<Merge> merges, int order, Arena scratch) {
  if (order > widest_narrow_order) return merge_wide(merges, order, scratch);
  merge_narrow(merges, order, scratch);
}

void describe(const DescribeCall& call, Tasks& entries, Arena scratch) {
  if (call.records.order > widest_narrow_order) return Describer<OneFactor>(call, scratch).run(entries);
  Describer<LaneFactors>(call, scratch).run(entries);
}

void predict(const PredictCall& call, Segments& segments, Arena scratch) {
  if (call.records.order > widest_narrow_order) return Predictor<OneFactor>(call, scratch).run(segments);
  Predictor<LaneFactors>(call, scratch).run(segments);
}

const Simd& kernels() {
  static const Simd table{hwy::TargetName(HWY_TARGET), scratch_bytes, absorb, merge, project, describe, predict};
  return table;
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace manybayes::kernels::cpu {

HWY_EXPORT(kernels);

const Simd& best_simd() { return HWY_DYNAMIC_DISPATCH(kernels)(); }

}  // namespace manybayes::kernels::cpu
#endif
