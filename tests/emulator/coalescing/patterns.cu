#include "tests/emulator/coalescing/patterns.hpp"
#include "tests/emulator/conformance/device_vector.hpp"

namespace manybayes::planted {
namespace {

constexpr unsigned side = 64;

__global__ void sum_kernel(const double* table, unsigned thread_stride, unsigned step_stride, double* sums) {
  double sum = 0;
  for (unsigned step = 0; step < side; ++step) sum += table[threadIdx.x * thread_stride + step * step_stride];
  sums[threadIdx.x] = sum;
}

}  // namespace

void sum_table(bool thread_per_row) {
  using namespace conformance;
  const DeviceVector<double> table(side * side);
  const DeviceVector<double> sums(side);
  check(launch({.threads = side}, sum_kernel, table.data(), thread_per_row ? side : 1, thread_per_row ? 1 : side,
               sums.data()));
}

}  // namespace manybayes::planted
