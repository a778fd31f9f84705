// The kernels that sample and choose, compiled once for each instruction set.
#include "kernels/cpu/draw/draws.hpp"
#include "kernels/cpu/runtime/prelude.hpp"
#include "kernels/math/observation.hpp"
#include "kernels/math/random.hpp"
#include "kernels/math/winners.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/draw/draw_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
#include "kernels/cpu/runtime/vector.hpp"
#include "kernels/cpu/algebra/factor.hpp"
#include "kernels/cpu/algebra/solver.hpp"
#include "kernels/cpu/algebra/substitution.hpp"
#include "kernels/cpu/runtime/lane_prefetcher.hpp"
#include "kernels/cpu/draw/lane_random.hpp"
#include "kernels/cpu/algebra/lane_rows.hpp"
#include "kernels/cpu/draw/drawer.hpp"
#include "kernels/cpu/draw/sample.hpp"
#include "kernels/cpu/draw/choose.hpp"
#include "kernels/cpu/draw/choose_arms.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

DrawKernels draw_kernels() { return {sample, choose, choose_arms}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(draw_kernels)
#endif
