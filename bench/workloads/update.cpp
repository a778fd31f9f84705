// Single-row updates against Eigen's LLT::rankUpdate: a million by unsorted id, and one model's, one at a time.
#include "bench/harness/allocations.hpp"
#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

Outcome time_peer_by_id(const Table& table) {
  const Shape shape = table.shape;
  const auto models = peers::make_online_models(shape.models, shape.features);
  const auto update = [&] { models->update(shape.all_rows(), table.x.data(), table.y.data(), table.ids.data()); };
  Outcome outcome{.answers = {{"mean", std::vector<double>(shape.models * shape.features)}}};
  update();
  models->means(outcome.answers.at("mean").data());
  outcome.seconds = best_seconds(update);
  return outcome;
}

/// Times `step(x, y, out)`, which predicts at a row and then absorbs it, for each row in turn. Figures are for a step.
template <class Step>
Outcome time_steps(const Table& table, Step step) {
  const Shape shape = table.shape;
  Answers latest = predict_answers(shape);
  const peers::Predictions out{latest.at("mean").data(), latest.at("variance").data()};
  const std::function<void()> pass = [&] {
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      step(&table.x[row * shape.features], &table.y[row], peers::Predictions{out.mean + row, out.variance + row});
    }
  };
  pass();
  Outcome outcome{.answers = latest};
  const auto steps = static_cast<double>(shape.rows);
  outcome.seconds = best_seconds(pass);
  outcome.counters["step_seconds"] = outcome.seconds / steps;
  if (const auto allocations = count_allocations(pass)) {
    outcome.counters["step_allocations"] = static_cast<double>(*allocations) / steps;
  }
  return outcome;
}

Outcome time_our_steps(const mb::Context& cpu, const Table& table) {
  const int features = table.shape.features;
  mb::Posterior posterior(cpu, 1, normal_prior(features));
  return time_steps(table, [&](const double* x, const double* y, const peers::Predictions& out) {
    posterior.predict({.x = {x, {1, features}}}, {.mean = {out.mean, {1}}, .variance = {out.variance, {1}}});
    posterior.update({.x = {x, {1, features}}, .y = {y, {1}}});
  });
}

Outcome time_peer_steps(const Table& table) {
  const auto model = peers::make_online_model(table.shape.features);
  return time_steps(table, [&](const double* x, const double* y, const peers::Predictions& out) {
    model->predict(x, out);
    model->update(x, *y);
  });
}

}  // namespace

void add_update_workloads(const mb::Context& cpu) {
  for (const int features : {8, 16}) {
    const Shape shape = shrunk({1'000'000, 1, features});
    std::vector<Contender> contenders = {our_update(cpu)};
    if (peers::built()) contenders.push_back({"eigen", time_peer_by_id});
    add_workload({"update", shape, id_table, contenders, update_cost(shape)});
  }

  std::vector<Contender> contenders = {{cpu.name(), [cpu](const Table& table) { return time_our_steps(cpu, table); }}};
  if (peers::built()) contenders.push_back({"eigen", time_peer_steps});
  add_workload({"single", {1, 1'000, 16}, uniform_table, contenders});
}

}  // namespace bench
