// One design with many responses, against the same design repeated for every model.
#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

/// x is one model's rows, and y is rows x models.
Table shared_table(Shape shape) {
  return {.shape = shape, .x = random_values(shape.rows * shape.features, 1), .y = random_values(shape.all_rows(), 2)};
}

Outcome time_shared(const mb::Context& cpu, const Table& table) {
  const Shape shape = table.shape;
  const mb::SharedRows rows{.x = {table.x.data(), {shape.rows, shape.features}},
                            .y = {table.y.data(), {shape.rows, shape.models}}};
  mb::Posterior posterior(cpu, shape.models, normal_prior(shape.features));
  Outcome outcome{.answers = fit_answers(shape)};
  outcome.seconds = best_seconds([&] {
    posterior.fit_shared(rows);
    posterior.describe(description_of(outcome.answers, shape));
  });
  return outcome;
}

Outcome time_repeated(const mb::Context& cpu, const Table& table) {
  const Shape shape = table.shape;
  Table repeated{.shape = shape};
  repeated.x.reserve(shape.all_rows() * shape.features);
  repeated.y.reserve(shape.all_rows());
  for (std::int64_t model = 0; model < shape.models; ++model) {
    repeated.x.insert(repeated.x.end(), table.x.begin(), table.x.end());
    for (std::int64_t row = 0; row < shape.rows; ++row) repeated.y.push_back(table.y[row * shape.models + model]);
  }
  return our_fit(cpu).run(repeated);
}

}  // namespace

void add_shared_workload(const mb::Context& cpu) {
  add_workload({"shared",
                shrunk({100'000, 200, 16}),
                shared_table,
                {{cpu.name(), [cpu](const Table& table) { return time_shared(cpu, table); }},
                 {"repeated", [cpu](const Table& table) { return time_repeated(cpu, table); }}}});
}

}  // namespace bench
