#include "bench/harness/workload.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "bench/harness/settings.hpp"

namespace bench {
namespace {

/// The workload whose contenders are running.
class Contest {
 public:
  explicit Contest(const Workload& workload) : workload_(&workload), table_(workload.make_table(workload.shape)) {}

  [[nodiscard]] bool is_for(const Workload& workload) const { return workload_ == &workload; }

  Outcome run(const Contender& contender) {
    Outcome outcome = contender.run(table_);
    if (first_ == nullptr) {
      first_ = &contender;
      first_outcome_ = outcome;
    } else {
      outcome.counters["x_" + first_->name] = outcome.seconds / first_outcome_.seconds;
    }
    try {
      // The first contender meets itself here, which catches a NaN when it runs alone.
      require_agreement(outcome.answers, first_outcome_.answers, std::max(contender.tolerance, first_->tolerance));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("disagrees with {}: {}", first_->name, error.what()));
    }
    return outcome;
  }

 private:
  const Workload* workload_;
  Table table_;
  const Contender* first_ = nullptr;
  Outcome first_outcome_;
};

struct Progress {
  std::optional<Contest> contest;
  std::vector<std::string> failures;
};

Progress& progress() {
  static Progress shared;
  return shared;
}

Outcome run_contender(const Workload& workload, const Contender& contender) {
  const double floor = workload.cost.bytes > 0 ? workload.cost.floor_seconds(workload.limits()) : 0;
  std::optional<Contest>& contest = progress().contest;
  if (!contest || !contest->is_for(workload)) contest.emplace(workload);
  Outcome outcome = contest->run(contender);
  if (floor > 0) outcome.counters["x_floor"] = outcome.seconds / floor;
  return outcome;
}

// A contender repeats itself and gives its best time, so Google Benchmark sees a single iteration.
void add_benchmark(const std::string& name, std::function<Outcome()> measure) {
  auto body = [name, measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      try {
        const Outcome outcome = measure();
        state.SetIterationTime(outcome.seconds);
        state.counters.insert(outcome.counters.begin(), outcome.counters.end());
      } catch (const std::exception& error) {
        progress().failures.push_back(name + ": " + error.what());
        state.SkipWithError(error.what());
      }
    }
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns the benchmark.
  benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

}  // namespace

void add_workload(Workload workload) {
  const auto shared = std::make_shared<const Workload>(std::move(workload));
  for (const Contender& contender : shared->contenders) {
    add_benchmark(fmt::format("{}/{}/{}", shared->kind, shared->shape.name(), contender.name),
                  [shared, &contender] { return run_contender(*shared, contender); });
  }
}

void add_limits(const std::string& name, std::function<Limits()> limits) {
  add_benchmark("machine/" + name, [limits = std::move(limits)] {
    const auto [bytes, flops] = limits();
    return Outcome{.counters = {{"bytes_per_s", bytes}, {"flops_per_s", flops}}};
  });
}

int run_benchmarks(int argc, char** argv, const std::function<void()>& add_workloads) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    benchmark::AddCustomContext("shrink", std::to_string(settings().shrink));
    add_workloads();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  const std::size_t selected = benchmark::RunSpecifiedBenchmarks();
  progress().contest.reset();
  benchmark::ClearRegisteredBenchmarks();  // They hold contexts, which must not outlive the CUDA runtime.
  for (const std::string& failure : progress().failures) fmt::print(stderr, "Failed: {}\n", failure);
  return selected > 0 && progress().failures.empty() ? 0 : 1;
}

}  // namespace bench
