// Merging and forgetting against their floors, calls on a few models of many, and the price of a half-life.
#include <array>
#include <numeric>

#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

/// Each model moves `triangles` triangles to or from memory, and absorbs one if it `reflects`.
Cost triangle_cost(Shape shape, int triangles, bool reflects) {
  const auto models = static_cast<double>(shape.models);
  const double order = shape.features + 1;
  return {.bytes = models * triangles * 4 * order * (order + 1),
          .flops = models * order * order * (reflects ? 2 * order / 3 : 0.5)};
}

mb::Summary summary_of(const mb::Context& cpu, const Table& table) {
  mb::Summary summary(cpu, table.shape.models, table.shape.features);
  summary.update(rows_of(table));
  return summary;
}

Outcome time_merge(const mb::Context& cpu, const Table& table) {
  mb::Summary ours = summary_of(cpu, table);
  const mb::Summary theirs = ours.copy_to(cpu);
  return {best_seconds([&] { ours.merge(theirs); })};
}

Outcome time_forget_summary(const mb::Context& cpu, const Table& table) {
  mb::Summary summary = summary_of(cpu, table);
  return {best_seconds([&] { summary.forget(0.9999); })};
}

Outcome time_forget_posterior(const mb::Context& cpu, const Table& table) {
  mb::Posterior posterior = summary_of(cpu, table).condition(normal_prior(table.shape.features));
  return {best_seconds([&] { posterior.forget(0.9999); })};
}

constexpr std::int64_t few_models = 16;

/// A hundred rounds of every call that can name a few models, the same few however many there are.
Outcome time_few(const mb::Context& cpu, const Table& table, std::int64_t models) {
  const int features = table.shape.features;
  std::vector<std::int64_t> ids(few_models);
  for (std::int64_t i = 0; i < few_models; ++i) ids[i] = i * (models / few_models);
  mb::Summary summary(cpu, models, features, {.half_life = 100});
  Outcome outcome{.answers = {{"mean", std::vector<double>(few_models * features)}}};
  const mb::Description means{.mean = {outcome.answers.at("mean").data(), {few_models, features}}};
  const mb::Prior prior = normal_prior(features);

  double time = 0;
  const mb::Rows rows{.x = {table.x.data(), {few_models, features}},
                      .y = table.y,
                      .groups = mb::Groups::ids(ids),
                      .times = {&time, {few_models}, {0}}};
  std::array<mb::Status, few_models> status{};
  outcome.seconds = best_seconds([&] {
    for (int round = 0; round < 100; ++round) {
      summary.reset(ids);
      for (const double now : {0, 1}) {
        time = now;
        summary.update(rows);
      }
      summary.merge(summary.select(ids), {.into = ids});
      summary.forget(0.5, {.ids = ids});
      summary.maximum_likelihood({.status = status}, {.ids = ids, .as_of = 5});
    }
  });
  summary.select(ids).condition(prior).describe(means);
  return outcome;
}

/// Each run's rows are later than the last run's, so every model that they reach is aged.
Outcome time_half_life(const mb::Context& cpu, const Table& table, std::int64_t rows_per_call, bool timed) {
  const Shape shape = table.shape;
  const auto span = static_cast<double>(shape.all_rows());
  mb::Posterior posterior(cpu, shape.models, normal_prior(shape.features),
                          {.half_life = timed ? std::optional(span) : std::nullopt});
  std::vector<double> times(timed ? shape.all_rows() : 0);
  std::iota(times.begin(), times.end(), 0);
  return {best_seconds([&] {
    for (double& time : times) time += span;
    for (std::int64_t first = 0; first < shape.all_rows(); first += rows_per_call) {
      mb::Rows rows{.x = {&table.x[first * shape.features], {rows_per_call, shape.features}},
                    .y = {&table.y[first], {rows_per_call}},
                    .groups = mb::Groups::ids({&table.ids[first], {rows_per_call}})};
      if (timed) rows.times = {&times[first], {rows_per_call}};
      posterior.update(rows);
    }
  })};
}

void add_half_life_workload(const mb::Context& cpu, const std::string& kind, Shape shape, std::int64_t rows_per_call) {
  const auto contender = [&](const std::string& name, bool timed) {
    return Contender{name, [=](const Table& table) { return time_half_life(cpu, table, rows_per_call, timed); }};
  };
  add_workload({kind, shape, id_table, {contender(cpu.name(), true), contender("untimed", false)}});
}

}  // namespace

void add_upkeep_workloads(const mb::Context& cpu) {
  const auto ours = [&](Outcome (*run)(const mb::Context&, const Table&)) {
    return std::vector<Contender>{{cpu.name(), [cpu, run](const Table& table) { return run(cpu, table); }}};
  };
  for (const Shape shape : {shrunk({500'000, 10, 8}), shrunk({40'000, 34, 32})}) {
    add_workload({"merge", shape, uniform_table, ours(time_merge), triangle_cost(shape, 3, true)});
    add_workload({"forget_summary", shape, uniform_table, ours(time_forget_summary), triangle_cost(shape, 2, false)});
    add_workload({"forget", shape, uniform_table, ours(time_forget_posterior), triangle_cost(shape, 2, true)});
  }

  const Shape many{std::max(few_models, shrunk(1'000'000)), 1, 8};
  const auto among = [&](const std::string& name, std::int64_t models) {
    return Contender{name, [cpu, models](const Table& table) { return time_few(cpu, table, models); }};
  };
  const auto few_rows = [](Shape shape) { return uniform_table({few_models, 1, shape.features}); };
  add_workload({"few", many, few_rows, {among(cpu.name(), many.models), among("thousand", 1'000)}});

  const Shape stream = shrunk({100'000, 32, 8});
  add_half_life_workload(cpu, "half_life", stream, stream.all_rows());
  add_half_life_workload(cpu, "half_life_single", {1, 1'000, 8}, 1);
}

}  // namespace bench
