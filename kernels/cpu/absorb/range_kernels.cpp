// The kernels that pick rows by id and sum them, compiled once for each instruction set.
#include <cstring>

#include "kernels/cpu/runtime/prelude.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/absorb/range_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"
#include "kernels/cpu/absorb/row_products.hpp"
#include "kernels/cpu/absorb/picked_rows.hpp"
#include "kernels/cpu/absorb/range_summer.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

RangeKernels range_kernels() { return {sum_layout, pick_rows, add_rows, add_run}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(range_kernels)
#endif
