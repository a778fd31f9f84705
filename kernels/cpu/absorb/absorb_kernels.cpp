// The kernels that change models, compiled once for each instruction set.
#include "kernels/cpu/absorb/still_columns.hpp"
#include "kernels/cpu/runtime/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/absorb/absorb_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Highway requires this order.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"
#include "kernels/cpu/algebra/factor.hpp"
#include "kernels/cpu/algebra/tile.hpp"
#include "kernels/cpu/algebra/panels.hpp"
#include "kernels/cpu/algebra/dense_reader.hpp"
#include "kernels/cpu/algebra/dense_products.hpp"
#include "kernels/cpu/algebra/solver.hpp"
#include "kernels/cpu/algebra/substitution.hpp"
#include "kernels/cpu/predict/describe.hpp"
#include "kernels/cpu/absorb/fresh_describer.hpp"
#include "kernels/cpu/runtime/lane_prefetcher.hpp"
#include "kernels/cpu/algebra/lane_triangles.hpp"
#include "kernels/cpu/algebra/lane_cholesky.hpp"
#include "kernels/cpu/algebra/lane_reflections.hpp"
#include "kernels/cpu/algebra/small_reflections.hpp"
#include "kernels/cpu/algebra/panel_cholesky.hpp"
#include "kernels/cpu/algebra/panel_reflections.hpp"
#include "kernels/cpu/absorb/narrow_gram.hpp"
#include "kernels/cpu/absorb/summed_models.hpp"
#include "kernels/cpu/absorb/narrow_householder.hpp"
#include "kernels/cpu/absorb/row_rotator.hpp"
#include "kernels/cpu/absorb/wide_model.hpp"
#include "kernels/cpu/absorb/wide_householder.hpp"
#include "kernels/cpu/absorb/wide_gram.hpp"
#include "kernels/cpu/absorb/route.hpp"
#include "kernels/cpu/absorb/project.hpp"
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
  return {name, scratch_bytes, absorb, factor_sums, merge, project};
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(absorb_kernels)
#endif
