#include "bench/harness/workload.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <stdexcept>
#include <utility>

#include "bench/harness/settings.hpp"
#include "bench/harness/timing.hpp"

namespace bench {
namespace {

std::string name_of(const Workload& workload, const Contender& contender) {
  return fmt::format("{}/{}/{}", workload.kind, workload.shape.name(), contender.name);
}

/// Whether Google Benchmark will ask for it.
bool is_selected(const std::string& name) {
  const std::string filter = benchmark::GetBenchmarkFilter();
  if (filter.empty() || filter == "all") return true;
  const bool negative = filter.starts_with('-');
  const std::regex pattern(filter.substr(negative ? 1 : 0), std::regex::extended);
  return std::regex_search(name + "/iterations:1/manual_time", pattern) != negative;
}

/// One run of a workload's contenders, from `first` on.
class Contest {
 public:
  Contest(const Workload& workload, const Contender& first) : first_(&first) {
    const Table table = workload.make_table(workload.shape);
    std::vector<std::function<void()>> entrants;
    for (const Contender& contender : workload.contenders) {
      if (&contender < first_ || (&contender != first_ && !is_selected(name_of(workload, contender)))) continue;
      entrants.emplace_back([&contender, &table, &entry = entries_[&contender]] {
        try {
          entry.outcome = contender.run(table);
        } catch (...) {
          entry.failure = std::current_exception();
        }
      });
    }
    take_turns(entrants);
  }

  [[nodiscard]] bool awaits(const Contender& contender) const {
    return entries_.contains(&contender) && !entries_.at(&contender).reported;
  }

  Outcome report(const Contender& contender) {
    Entry& entry = entries_.at(&contender);
    entry.reported = true;
    if (entry.failure) std::rethrow_exception(entry.failure);
    // The first contender meets itself here, which catches a NaN when it runs alone.
    const Entry& first = entries_.at(first_);
    const bool comparable = !first.failure && contender.same_data && first_->same_data;
    try {
      require_agreement(entry.outcome.answers, (comparable ? first : entry).outcome.answers,
                        std::max(contender.tolerance, first_->tolerance));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("disagrees with {}: {}", first_->name, error.what()));
    }
    Outcome outcome{.seconds = entry.outcome.seconds, .counters = entry.outcome.counters};
    if (&contender != first_ && !first.failure) {
      outcome.counters["x_" + first_->name] = outcome.seconds / first.outcome.seconds;
    }
    return outcome;
  }

 private:
  struct Entry {
    Outcome outcome;
    std::exception_ptr failure;
    bool reported = false;
  };

  const Contender* first_;
  std::map<const Contender*, Entry> entries_;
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
  if (!contest || !contest->awaits(contender)) contest.emplace(workload, contender);
  Outcome outcome = contest->report(contender);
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
    add_benchmark(name_of(*shared, contender), [shared, &contender] { return run_contender(*shared, contender); });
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
