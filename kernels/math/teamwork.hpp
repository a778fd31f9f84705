// What lets one algorithm serve both a team of CUDA threads and a single thread of the host.
#pragma once

#ifdef __CUDACC__
#define MANYBAYES_TEAMWORK __device__ __forceinline__
#define MANYBAYES_TEAMWORK_LAMBDA
#else
#define MANYBAYES_TEAMWORK __attribute__((always_inline)) inline
#define MANYBAYES_TEAMWORK_LAMBDA __attribute__((always_inline))
#endif

namespace manybayes::kernels {

struct LoneThread {
  static constexpr int size = 1;
  static constexpr int rank() { return 0; }
  static void sync() {}
  static constexpr double sum(double value) { return value; }
};

}  // namespace manybayes::kernels
