// The benchmarks of the CPU backend. report/run.py runs them and writes the tables.
#include <benchmark/benchmark.h>

#include <fstream>
#include <string>
#include <vector>

#include "bench/harness/workload.hpp"
#include "bench/workloads/workloads.hpp"
#include "manybayes/manybayes.hpp"

namespace {

namespace mb = manybayes;

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(": ") + 2);
  }
  return "an unnamed processor";
}

void add_workloads() {
  const mb::Context cpu = mb::Context::cpu();
  std::vector<mb::Context> backends = {cpu, mb::Context::reference()};
  benchmark::AddCustomContext("cpu", processor_name() + " (" + cpu.hardware() + ")");
  try {
    backends.push_back(mb::Context::cuda());
    benchmark::AddCustomContext("cuda", backends.back().hardware());
  } catch (const mb::DeviceError& error) {
    benchmark::AddCustomContext("cuda_skipped", error.what());
  }

  bench::add_limits("cpu", bench::cpu_limits);
  bench::add_backend_workloads(backends);
  bench::add_fit_workloads(cpu);
  bench::add_by_id_workloads(cpu);
  bench::add_predict_workloads(cpu);
  bench::add_update_workloads(cpu);
  bench::add_upkeep_workloads(cpu);
  bench::add_draw_workloads(cpu);
  bench::add_family_workloads(cpu);
  bench::add_ragged_workloads(cpu);
  bench::add_shared_workload(cpu);
  bench::add_evidence_workloads(cpu);
  bench::add_pool_workloads(cpu);
  bench::add_scaling_workloads();
  bench::add_command_workloads();
}

}  // namespace

int main(int argc, char** argv) { return bench::run_benchmarks(argc, argv, add_workloads); }
