// What lets one algorithm serve both a team of CUDA threads and a single thread of the host.
#pragma once

#ifdef __CUDACC__
#define MANYBAYES_TEAMWORK __device__ __forceinline__
#define MANYBAYES_TEAMWORK_APART __device__ __forceinline__
/// For long formulas of a few numbers, whose copies would take nvcc minutes.
#define MANYBAYES_TEAMWORK_FORMULA __device__ __noinline__ inline
#else
#define MANYBAYES_TEAMWORK __attribute__((always_inline)) inline
/// For what is too large to copy on a CPU. In a kernel, a call would put the caller's registers on the stack.
#define MANYBAYES_TEAMWORK_APART __attribute__((noinline)) inline
#define MANYBAYES_TEAMWORK_FORMULA MANYBAYES_TEAMWORK
#endif
#define MANYBAYES_TEAMWORK_LAMBDA __attribute__((always_inline))

namespace manybayes::kernels {

struct LoneThread {
  static constexpr int size = 1;
  static constexpr int rank() { return 0; }
  static void sync() {}
  static constexpr double sum(double value) { return value; }
};

}  // namespace manybayes::kernels
