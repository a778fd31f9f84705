// A workload is one job on one table. Each of its contenders becomes the benchmark "kind/shape/contender", such as
// "fit/65536x64x8/eigen", and must agree with the first that ran. Their timed runs take turns.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bench/harness/agreement.hpp"
#include "bench/harness/floors.hpp"
#include "bench/harness/table.hpp"

namespace bench {

struct Outcome {
  double seconds = 0;
  Answers answers = {};
  /// Further figures for the report.
  std::map<std::string, double> counters = {};
};

struct Contender {
  std::string name;
  /// Sets up, times itself with `best_seconds`, and throws if anything is wrong.
  std::function<Outcome(const Table&)> run;
  double tolerance = float64_tolerance;
  /// If it has other data, only its time is compared with the first contender's.
  bool same_data = true;
};

struct Workload {
  std::string kind;
  Shape shape;
  /// Called only if a contender is selected. One table is held at a time.
  std::function<Table(Shape)> make_table;
  std::vector<Contender> contenders;
  /// Left out, the workload has no floor.
  Cost cost = {};
  std::function<Limits()> limits = cpu_limits;
};

void add_workload(Workload workload);

/// Adds the benchmark "machine/<name>", which reports the limits.
void add_limits(const std::string& name, std::function<Limits()> limits);

/// The whole of `main`. Returns 1 if a contender threw or disagreed, or if the filter selected none.
int run_benchmarks(int argc, char** argv, const std::function<void()>& add_workloads);

}  // namespace bench
