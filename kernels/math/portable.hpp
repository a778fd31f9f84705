// What lets one function serve both the host and a CUDA thread.
#pragma once

#include <cmath>
#include <limits>

#ifdef __CUDACC__
#define MANYBAYES_PORTABLE __host__ __device__ inline
#else
#define MANYBAYES_PORTABLE inline
#endif

#ifdef __CUDA_ARCH__
#define MANYBAYES_NOT_UNROLLED _Pragma("unroll 1")
#define MANYBAYES_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define MANYBAYES_NOT_UNROLLED
#define MANYBAYES_UNROLLED
#else
#define MANYBAYES_UNROLLED _Pragma("GCC unroll 16")
#define MANYBAYES_NOT_UNROLLED
#endif

namespace manybayes::kernels {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

MANYBAYES_PORTABLE double log_gamma(double x) {
#ifdef __CUDA_ARCH__
  return lgamma(x);
#else
  int sign = 0;  // Plain lgamma would race on a global for this.
  return lgamma_r(x, &sign);
#endif
}

}  // namespace manybayes::kernels
