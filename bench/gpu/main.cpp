// The benchmarks of the CUDA backend. report/run.py runs them and writes the table.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <malloc.h>

#include "bench/gpu/workloads.hpp"
#include "bench/harness/workload.hpp"
#include "manybayes/status.hpp"

int main(int argc, char** argv) {
  // Each table reuses the last one's pages. Faulting in gigabytes afresh would take far longer than the timings.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  try {
    const manybayes::Context cuda = manybayes::Context::cuda();
    const int status = bench::run_benchmarks(argc, argv, [&] {
      benchmark::AddCustomContext("cuda", cuda.hardware());
      bench::gpu::add_device_workloads(cuda);
      bench::gpu::add_tuning_trials();
    });
    benchmark::ClearRegisteredBenchmarks();  // They hold the context, which must go before the CUDA runtime does.
    return status;
  } catch (const manybayes::DeviceError& error) {
    fmt::print("Skipped, so nothing was measured: {}\n", error.what());
    return 0;
  }
}
