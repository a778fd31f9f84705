// What the environment may change about a run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "bench/harness/table.hpp"

namespace bench {

struct Settings {
  /// MANYBAYES_BENCH_SECONDS: how long each contender is repeated for. Raise it under a profiler.
  double seconds = 0.35;
  /// MANYBAYES_BENCH_SHRINK: divides the number of models. Above 1 a run checks the harness, and measures nothing.
  std::int64_t shrink = 1;
  /// MANYBAYES_BENCH_NUMPY and MANYBAYES_BENCH_TORCH: a Python that has the package. Without one, that peer is out.
  std::string numpy = {};
  std::string torch = {};
  /// MANYBAYES_BENCH_RSCRIPT: an Rscript that has lme4 and glmmTMB.
  std::string rscript = {};
};

const Settings& settings();

/// Divided by `Settings::shrink`, but at least 1.
std::int64_t shrunk(std::int64_t count);
Shape shrunk(Shape shape);

/// The build and the bundle put the command and the Python peer beside this program.
std::filesystem::path beside_program(const std::string& name);

}  // namespace bench
