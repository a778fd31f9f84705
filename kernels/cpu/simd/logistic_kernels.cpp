// The kernels of logistic models, compiled once for each instruction set.
#include "kernels/cpu/logistic_kernels.hpp"

#include <numbers>
#include <vector>

#include "kernels/cpu/simd/prelude.hpp"
#include "kernels/small/logistic_row.hpp"
#include "kernels/small/newton.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/logistic_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
#include "kernels/cpu/simd/vector.hpp"
#include "kernels/cpu/simd/factor.hpp"
#include "kernels/cpu/simd/tile.hpp"
#include "kernels/cpu/simd/lane_cholesky.hpp"
#include "kernels/cpu/simd/lane_reflections.hpp"
#include "kernels/cpu/simd/logistic_rows.hpp"
#include "kernels/cpu/simd/logistic_pass.hpp"
#include "kernels/cpu/simd/logistic_steps.hpp"
#include "kernels/cpu/simd/logistic_lanes.hpp"
#include "kernels/cpu/simd/logistic_rounds.hpp"
#include "kernels/cpu/simd/logistic_link.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

void fit_in_lanes(const LogisticFit& fit, Segments& segments, Arena scratch) { LaneFitter(fit, scratch).run(segments); }

LogisticKernels logistic_kernels() { return {LaneFitter::scratch_bytes, fit_in_lanes, fit_in_rounds, link}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace manybayes::kernels::cpu {

HWY_EXPORT(logistic_kernels);

LogisticKernels best_logistic_kernels() { return HWY_DYNAMIC_DISPATCH(logistic_kernels)(); }

}  // namespace manybayes::kernels::cpu
#endif
