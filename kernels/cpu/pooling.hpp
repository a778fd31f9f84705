#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/cpu/tasks.hpp"
#include "kernels/cpu/threads.hpp"
#include "kernels/operations/pooling.hpp"

namespace manybayes::kernels::cpu {

struct PoolKernels {
  std::size_t (*scratch_bytes)(int order);
  /// Writes a `PoolAnswer` for some of the question's entries.
  void (*pool)(const Records& records, const PoolQuestion& question, Range entries, double* sums, Arena scratch);
};

/// For the best instruction set that this processor has.
PoolKernels best_pool_kernels();

struct Summation {
  std::int64_t entries = 0;
  std::int64_t shortest_run = 1;
  int sums = 0;
  std::size_t scratch_bytes = 0;
};

/// Has `add_run` write the sums of each run of entries, and adds those in pairs. The threads do not affect the bits.
std::vector<double> sum_in_runs(Threads& threads, const Summation& what,
                                const std::function<void(Range entries, double* sums, Arena scratch)>& add_run);

}  // namespace manybayes::kernels::cpu
