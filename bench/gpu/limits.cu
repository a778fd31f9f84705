// Probes of what the device can do at best.
#include <cmath>

#include "bench/gpu/contenders.hpp"
#include "bench/gpu/launch.cuh"

namespace bench::gpu {
namespace {

// Each probe stores its result only if that is impossible, which the compiler cannot know.

struct Read {
  static constexpr int loads = 4;

  const double2* values;
  std::int64_t count;
  double* never;

  __device__ void operator()(std::int64_t i) const {
    double sum = 0;
#pragma unroll
    for (int load = 0; load < loads; ++load) {
      const double2 pair = values[load * count + i];
      sum += pair.x + pair.y;
    }
    if (sum < 0) *never = sum;
  }
};

struct MultiplyAdd {
  static constexpr int chains = 4;

  std::int64_t steps;
  double factor;
  double* never;

  __device__ void operator()(std::int64_t i) const {
    auto a = static_cast<double>(i);
    double b = a + 1;
    double c = a + 2;
    double d = a + 3;
#pragma unroll 16
    for (std::int64_t step = 0; step < steps; ++step) {
      a = std::fma(a, factor, factor);
      b = std::fma(b, factor, factor);
      c = std::fma(c, factor, factor);
      d = std::fma(d, factor, factor);
    }
    if (a + b + c + d < 0) *never = a;
  }
};

double read_rate() {
  const std::int64_t count = shrunk(std::int64_t{1} << 25);
  const DeviceVector<double2> values(count * Read::loads);
  const DeviceVector<double> never(1);
  const double seconds = best_device_seconds([&] { for_each(count, Read{values.data(), count, never.data()}); });
  return static_cast<double>(values.size() * sizeof(double2)) / seconds;
}

double multiply_add_rate() {
  const std::int64_t steps = shrunk(1 << 15);
  const DeviceVector<double> never(1);
  const double seconds = best_device_seconds([&] {
    for_each(resident_threads(), MultiplyAdd{steps, 0.5, never.data()});
  });
  return static_cast<double>(resident_threads() * steps * MultiplyAdd::chains * 2) / seconds;
}

double copy_rate() {
  const std::int64_t count = shrunk(std::int64_t{1} << 25);
  const auto from = pinned_copy<double>(std::vector<double>(count));
  const DeviceVector<double> to(count);
  const std::size_t bytes = count * sizeof(double);
  const double seconds = best_device_seconds(
      [&] { require(cudaMemcpyAsync(to.data(), from.get(), bytes, cudaMemcpyHostToDevice, nullptr)); });
  return static_cast<double>(bytes) / seconds;
}

}  // namespace

Limits device_limits() {
  static const Limits limits{read_rate(), multiply_add_rate()};
  return limits;
}

Limits copy_limits() {
  static const Limits limits{copy_rate(), device_limits().flops_per_second};
  return limits;
}

}  // namespace bench::gpu
