// Launching kernels, and what they all share.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/cuda/runtime/device.hpp"
#include "manybayes/view.hpp"

/// All shared memory is dynamic, and is counted in 8-byte words. Tensor cores need this alignment.
extern __shared__ __align__(
    32) double manybayes_shared_memory[];  // NOLINT(*-avoid-c-arrays): CUDA has no other spelling.

namespace manybayes::kernels::cuda {

struct Grid {
  int threads = 0;
  /// Enough for all the work at once. Fewer may be launched.
  std::int64_t blocks = 0;
  int shared_words = 0;
};

template <class Arguments>
void launch(const Device& device, void (*kernel)(Arguments), const Grid& grid, const Arguments& arguments) {
  if (grid.blocks == 0) return;
  const cudaLaunchConfig_t configuration = device.configure(reinterpret_cast<const void*>(kernel), grid.threads,
                                                            grid.blocks, grid.shared_words * sizeof(double));
  check(cudaLaunchKernelEx(&configuration, kernel, arguments), "launch a kernel");
}

/// The block size of kernels that have no reason to prefer one.
inline constexpr int plain_threads = 128;

/// A grid in which each of `count` items has `threads_each` threads.
inline Grid plain_grid(std::int64_t count, int threads_each = 1) {
  return {plain_threads, (count * threads_each + plain_threads - 1) / plain_threads};
}

/// Calls `visit(i)` for this thread's share of `count` items, in a `plain_grid`.
template <int ThreadsEach = 1, class Visit>
__device__ __forceinline__ void for_each_item(std::int64_t count, Visit visit) {
  constexpr std::int64_t per_block = plain_threads / ThreadsEach;
  for (std::int64_t i = blockIdx.x * per_block + threadIdx.x / ThreadsEach; i < count; i += gridDim.x * per_block) {
    visit(i);
  }
}

/// Calls `work(Real{})`, for the type of `element`. One test for many loads lets them all be in flight.
template <class Work>
__device__ __forceinline__ void with_real_type(Element element, Work work) {
  if (element == Element::float64) {
    work(double{});
  } else {
    work(float{});
  }
}

template <class T>
__device__ __forceinline__ T* words_as(double* words) {
  return static_cast<T*>(static_cast<void*>(words));
}

/// A store that goes through to the host. The device's atomics there are not atomic against the host's.
__device__ inline void raise_fault(unsigned* faults, Fault fault) { __stwt(faults + static_cast<int>(fault), 1U); }

}  // namespace manybayes::kernels::cuda
