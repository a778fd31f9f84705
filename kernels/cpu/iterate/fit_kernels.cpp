// The kernels of the families that iterate, compiled once for each instruction set.
#include "kernels/cpu/iterate/fit.hpp"
#include "kernels/cpu/runtime/prelude.hpp"
#include "kernels/math/one_lane.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/iterate/fit_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h.
#include <hwy/contrib/math/math-inl.h>

// A lambda does not inherit its instruction set.
#undef MANYBAYES_TEAMWORK_LAMBDA
#define MANYBAYES_TEAMWORK_LAMBDA MANYBAYES_INLINED

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// For the matrices of a model whose rows take all the lanes.
namespace single {
using one_lane::Value, one_lane::Flag, one_lane::lanes, one_lane::splat, one_lane::select, one_lane::any, one_lane::both,
    one_lane::either, one_lane::negate, one_lane::MulAdd, one_lane::Floor, one_lane::Sqrt, one_lane::Exp, one_lane::Log,
    one_lane::Log1p;
#include "kernels/likelihoods/all.hpp"
}  // namespace single

#include "kernels/cpu/runtime/lane_math.hpp"
#include "kernels/likelihoods/all.hpp"  // NOLINT(readability-duplicate-include): now for vectors.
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
namespace manybayes::kernels::cpu {

HWY_EXPORT(fit_kernels);

FitKernels best_fit_kernels() { return HWY_DYNAMIC_DISPATCH(fit_kernels)(); }

}  // namespace manybayes::kernels::cpu
#endif
