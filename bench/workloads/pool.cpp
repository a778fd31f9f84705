// Learning a pooled prior, against one pass of `condition` over the same models.
#include <cmath>
#include <stdexcept>

#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

/// Each model has its own coefficients and noise. The last coefficient is the same for all, so that the maximum is at
/// or near a singular covariance.
Table population_table(Shape shape) {
  Table table{.shape = shape,
              .x = random_values(shape.all_rows() * shape.features, 1),
              .y = random_values(shape.all_rows(), 2)};
  const std::vector<double> traits = random_values(shape.models * shape.features, 3);
  for (std::int64_t row = 0; row < shape.all_rows(); ++row) {
    const double* const own = &traits[row / shape.rows * shape.features];
    const double* const x = &table.x[row * shape.features];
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
  outcome.counters["condition_passes"] =
      outcome.seconds / best_seconds([&] { static_cast<void>(summary.condition(pooled.prior)); });
  return outcome;
}

}  // namespace

void add_pool_workloads(const mb::Context& cpu) {
  const auto [models, rows, features] = shrunk({100'000, 12, 8});
  for (const Shape shape : {Shape{models, rows, features}, {10 * models, rows, features}}) {
    add_workload(
        {"pool", shape, population_table, {{"cpu", [cpu](const Table& table) { return time_pool(cpu, table); }}}});
  }
}

}  // namespace bench
