// The kernels that change models, compiled once for each instruction set.
#include "kernels/cpu/simd/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/absorb_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Highway requires this order.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/simd/vector.hpp"
#include "kernels/cpu/simd/factor.hpp"
#include "kernels/cpu/simd/tile.hpp"
#include "kernels/cpu/simd/panels.hpp"
#include "kernels/cpu/simd/dense_reader.hpp"
#include "kernels/cpu/simd/dense_products.hpp"
#include "kernels/cpu/simd/solver.hpp"
#include "kernels/cpu/simd/substitution.hpp"
#include "kernels/cpu/simd/describe.hpp"
#include "kernels/cpu/simd/fresh_describer.hpp"
#include "kernels/cpu/simd/lane_prefetcher.hpp"
#include "kernels/cpu/simd/lane_triangles.hpp"
#include "kernels/cpu/simd/lane_cholesky.hpp"
#include "kernels/cpu/simd/lane_reflections.hpp"
#include "kernels/cpu/simd/small_reflections.hpp"
#include "kernels/cpu/simd/panel_cholesky.hpp"
#include "kernels/cpu/simd/panel_reflections.hpp"
#include "kernels/cpu/simd/narrow_gram.hpp"
#include "kernels/cpu/simd/narrow_householder.hpp"
#include "kernels/cpu/simd/row_rotator.hpp"
#include "kernels/cpu/simd/wide_model.hpp"
#include "kernels/cpu/simd/wide_householder.hpp"
#include "kernels/cpu/simd/wide_gram.hpp"
#include "kernels/cpu/simd/absorb.hpp"
#include "kernels/cpu/simd/project.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

// A generous bound is free, since pages that are never touched take no memory.
std::size_t scratch_bytes(int order) {
  const std::size_t padded = order + 2 * panel_width;
  const std::size_t squares = order <= widest_unpacked_order ? 8 * lanes + 3 : 3;
  return (squares * padded * padded + (4 * panel_depth + 256 * lanes) * padded + 512 * lanes * 8) * sizeof(double);
}

void merge(std::span<Merge> merges, int order, Arena scratch) {
  if (order > widest_narrow_order) return merge_wide(merges, order, scratch);
  merge_narrow(merges, order, scratch);
}

AbsorbKernels absorb_kernels() {
  const char* const name = HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
  return {name, scratch_bytes, absorb, merge, project, absorb_and_describe};
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace manybayes::kernels::cpu {

HWY_EXPORT(absorb_kernels);

AbsorbKernels best_absorb_kernels() { return HWY_DYNAMIC_DISPATCH(absorb_kernels)(); }

}  // namespace manybayes::kernels::cpu
#endif
