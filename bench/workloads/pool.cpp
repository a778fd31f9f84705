// Learning a pooled prior, for many narrow models and for some wide ones.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

/// Each model has its own coefficients and noise, but the last coefficient is the same for all. The first is an
/// intercept.
Table population_table(Shape shape) {
  Table table{.shape = shape,
              .x = random_values(shape.all_rows() * shape.features, 1),
              .y = random_values(shape.all_rows(), 2)};
  const std::vector<double> traits = random_values(shape.models * shape.features, 3);
  for (std::int64_t row = 0; row < shape.all_rows(); ++row) {
    const double* const own = &traits[row / shape.rows * shape.features];
    double* const x = &table.x[row * shape.features];
    x[0] = 1;
    const int last = shape.features - 1;
    for (int j = 0; j < last; ++j) table.y[row] += x[j] * own[j] / (j + 1);
    table.y[row] = table.y[row] * std::exp(own[last] / 4) + x[last];
  }
  return table;
}

Outcome time_pool(const mb::Context& cpu, const Table& table) {
  mb::Summary summary(cpu, table.shape.models, table.shape.features);
  summary.update(rows_of(table));
  mb::PooledPrior pooled{normal_prior(table.shape.features)};
  Outcome outcome{.seconds = best_seconds([&] { pooled = summary.pool(); })};
  if (!pooled.converged) throw std::runtime_error("the search for the prior did not converge");
  outcome.counters["steps"] = pooled.steps;
  return outcome;
}

}  // namespace

void add_pool_workloads(const mb::Context& cpu) {
  const auto add = [&](const char* kind, Shape shape) {
    add_workload(
        {kind, shape, population_table, {{"cpu", [cpu](const Table& table) { return time_pool(cpu, table); }}}});
  };
  // The features of these shapes count the intercept.
  const auto [models, rows, features] = shrunk({100'000, 12, 4});
  add("pool", {models, rows, features});
  add("pool", {10 * models, rows, features});
  // No prior can be learned from fewer rows in all than features.
  add("pool_wide", {std::max<std::int64_t>(10, shrunk(1'000)), 20, 81});
}

}  // namespace bench
