// Probes of this processor's limits, with the widest vectors that it has.
#include <benchmark/benchmark.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <array>
#include <vector>

#include "bench/harness/floors.hpp"
#include "bench/harness/settings.hpp"
#include "bench/harness/timing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/harness/cpu_limits.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::ScalableTag<double>;

/// Returns the flops done. Twelve chains hide the latency of two multiply-add units, and fit in sixteen registers.
double multiply_add(std::int64_t steps, double seed) {
  const Doubles lanes;
  const auto half = hn::Set(lanes, seed / 2);
  // Highway's vectors may have no size, and then cannot be put in an array.
  auto chains = [&](auto... sums) HWY_ATTR {
    for (std::int64_t step = 0; step < steps; ++step) ((sums = hn::MulAdd(sums, half, half)), ...);
    auto total = half;
    ((total = hn::Add(total, sums)), ...);
    benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(lanes, total)));
    return 2.0 * static_cast<double>(sizeof...(sums) * hn::Lanes(lanes) * steps);
  };
  const auto start = [&](int chain) HWY_ATTR { return hn::Set(lanes, seed + chain); };
  return chains(start(0), start(1), start(2), start(3), start(4), start(5), start(6), start(7), start(8), start(9),
                start(10), start(11));
}

/// Reads `streams` stretches side by side, since one alone may not fill the memory system.
void read_streams(const double* values, std::size_t count, std::size_t streams) {
  const Doubles lanes;
  const std::size_t width = hn::Lanes(lanes);
  const std::size_t length = count / streams;
  auto even = hn::Zero(lanes);
  auto odd = hn::Zero(lanes);
  for (std::size_t i = 0; i + 2 * width <= length; i += 2 * width) {
    for (const double* next = values + i; next < values + streams * length; next += length) {
      even = hn::Xor(even, hn::LoadU(lanes, next));
      odd = hn::Xor(odd, hn::LoadU(lanes, next + width));
    }
  }
  benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(lanes, hn::Xor(even, odd))));
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {
namespace {

HWY_EXPORT(multiply_add);
HWY_EXPORT(read_streams);

constexpr double probe_seconds = 0.1;

double measure_peak(int threads) {
  const std::int64_t steps = shrunk(4'000'000);
  std::vector<double> flops(threads);
  const auto run = [&](int thread) { flops[thread] = HWY_DYNAMIC_DISPATCH(multiply_add)(steps, 1); };
  const double seconds = best_seconds([&] { tbb::parallel_for(0, threads, run); }, probe_seconds);
  return flops[0] * threads / seconds;
}

double measure_bandwidth(int threads) {
  // Far more than the caches hold, in stretches that do not start in the same cache set.
  const auto share = static_cast<std::size_t>(shrunk(std::max(64'000'000 / threads, 8'000'000))) + 840;
  const std::vector<double> values(share * threads, 1);
  double best = 0;
  for (const std::size_t streams : std::array{1, 2, 4}) {
    const auto run = [&](int thread) {
      HWY_DYNAMIC_DISPATCH(read_streams)(values.data() + thread * share, share, streams);
    };
    const double seconds = best_seconds([&] { tbb::parallel_for(0, threads, run); }, probe_seconds);
    best = std::max(best, static_cast<double>(values.size() * sizeof(double)) / seconds);
  }
  return best;
}

}  // namespace

const Limits& cpu_limits() {
  static const int threads = tbb::this_task_arena::max_concurrency();
  static const Limits limits{measure_bandwidth(threads), measure_peak(threads)};
  return limits;
}

}  // namespace bench
#endif
