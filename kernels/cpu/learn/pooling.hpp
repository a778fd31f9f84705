// The SIMD kernels of pooling, as their drivers see them.
#pragma once

#include <cstddef>

#include "kernels/cpu/runtime/record_access.hpp"
#include "kernels/cpu/runtime/tasks.hpp"
#include "kernels/cpu/runtime/threads.hpp"
#include "kernels/interface/pooling.hpp"

namespace manybayes::kernels::cpu {

struct PoolKernels {
  std::size_t (*scratch_bytes)(int features);
  /// Writes a `PoolAnswer` for some of the question's entries.
  void (*pool)(const Records& records, const PoolQuestion& question, Range entries, double* sums, Arena scratch);
  void (*shrink)(const Store& batch, const Records& summaries, const Shrinking& how, Range entries, Arena scratch);
};

/// For the best instruction set that this processor has.
PoolKernels best_pool_kernels();

}  // namespace manybayes::kernels::cpu
