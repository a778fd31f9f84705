// The kernels of the families that iterate, compiled once for each instruction set.
#include "kernels/cpu/iterate/fit.hpp"
#include "kernels/cpu/runtime/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/iterate/fit_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

#include "kernels/cpu/runtime/lane_math.hpp"
#include "kernels/likelihoods/all.hpp"
/// For the matrices of a model whose rows take all the lanes.
namespace single {
#include "kernels/likelihoods/all.hpp"  // NOLINT(readability-duplicate-include)
}  // namespace single
}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE

#include "kernels/cpu/iterate/lanes.hpp"
#include "kernels/cpu/iterate/spread.hpp"
#include "kernels/cpu/iterate/link.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

FitKernels fit_kernels() { return {lane_bytes, spread_bytes, fit_in_lanes, fit_spread, link_chances}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(fit_kernels)
#endif
