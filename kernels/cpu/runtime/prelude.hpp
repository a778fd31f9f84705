// What the vector kernels may use.
//
// Highway includes each file named *_kernels.cpp again for each instruction set, and those include the
// kernels. So the other files here have no guards and include nothing: each may use these headers and the files
// listed before it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>

#include "kernels/cpu/runtime/lane_queue.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/math/one_lane.hpp"
#include "kernels/math/summaries.hpp"
#include "kernels/math/teamwork.hpp"
#include "kernels/math/thresholds.hpp"
#include "manybayes/prior.hpp"

// For loops over a register tile. Unless all of them are unrolled early, GCC keeps the tile on the stack.
#define unrolled_for _Pragma("GCC unroll 17") for  // NOLINT(readability-identifier-naming): it reads as a keyword.

// For lambdas in kernels, whose captures would otherwise go through memory.
#define MANYBAYES_INLINED HWY_ATTR __attribute__((always_inline))
// A lambda does not inherit its instruction set.
#undef MANYBAYES_TEAMWORK_LAMBDA
#define MANYBAYES_TEAMWORK_LAMBDA MANYBAYES_INLINED

// Defines `best_<table>`, which gives a file's table of kernels for the best instruction set that this processor has.
#define MANYBAYES_DISPATCH(table)                                                   \
  namespace manybayes::kernels::cpu {                                               \
  HWY_EXPORT(table);                                                                \
  decltype(best_##table()) best_##table() { return HWY_DYNAMIC_DISPATCH(table)(); } \
  }
