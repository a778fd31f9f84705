// Backtests, leave-one-out predictions, ridge tuning and decisions, against their floors.
#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

mb::Predictions moments_in(Answers& answers) {
  return {.mean = answers.at("mean"), .variance = answers.at("variance")};
}

/// Every model's `step`th row in one call, as one would without `backtest`.
void predict_and_update(mb::Posterior& posterior, const Table& table, std::int64_t step, Answers& answers) {
  const auto [models, rows, features] = table.shape;
  const mb::View<const mb::Real, 2> x(&table.x[step * features], {models, features}, {rows * features, 1});
  posterior.predict({.x = x}, {.mean = {&answers.at("mean")[step], {models}, {rows}},
                               .variance = {&answers.at("variance")[step], {models}, {rows}}});
  posterior.update({.x = x, .y = {&table.y[step], {models}, {rows}}});
}

/// Times `pass(posterior, table, answers)`. Its answers are those of the first pass, which starts at the prior.
template <class Pass>
Contender learning(const std::string& name, const mb::Context& cpu, Pass pass) {
  return {name, [cpu, pass](const Table& table) {
            mb::Posterior posterior(cpu, table.shape.models, normal_prior(table.shape.features));
            Answers latest = predict_answers(table.shape);
            pass(posterior, table, latest);
            Outcome outcome{.answers = latest};
            outcome.seconds = best_seconds([&] { pass(posterior, table, latest); });
            return outcome;
          }};
}

/// Times `query(posterior, rows, answers)` on models that were fitted to those rows.
template <class Query>
Contender querying(const mb::Context& cpu, Query query) {
  return {cpu.name(), [cpu, query](const Table& table) {
            mb::Posterior posterior(cpu, table.shape.models, normal_prior(table.shape.features));
            posterior.fit(rows_of(table));
            Answers answers = predict_answers(table.shape);
            return Outcome{.seconds = best_seconds([&] { query(posterior, rows_of(table), answers); })};
          }};
}

Contender tuning(const mb::Context& cpu) {
  return {cpu.name(), [cpu](const Table& table) {
            mb::Summary summary(cpu, table.shape.models, table.shape.features);
            summary.update(rows_of(table));
            return Outcome{.seconds = best_seconds([&] { static_cast<void>(summary.tune_ridge()); })};
          }};
}

/// A prediction for each row, which reads its y too.
Cost held_out_cost(Shape shape) {
  Cost cost = predict_cost(shape);
  cost.bytes += 8.0 * static_cast<double>(shape.all_rows());
  return cost;
}

double triangle_bytes(Shape shape) {
  return 4.0 * static_cast<double>(shape.models) * (shape.features + 1) * (shape.features + 2);
}

/// It also rotates each row in, and writes each triangle back.
Cost backtest_cost(Shape shape) {
  const double order = shape.features + 1;
  const Cost predicting = held_out_cost(shape);
  return {.bytes = predicting.bytes + triangle_bytes(shape),
          .flops = predicting.flops + 3 * order * order * static_cast<double>(shape.all_rows())};
}

/// Reads each triangle, makes it bidiagonal, and writes a prior and a posterior.
Cost ridge_cost(Shape shape) {
  const double features = shape.features;
  return {.bytes = 3 * triangle_bytes(shape),
          .flops = 8.0 / 3 * features * features * features * static_cast<double>(shape.models)};
}

}  // namespace

void add_evidence_workloads(const mb::Context& cpu) {
  const auto backtest = [](mb::Posterior& posterior, const Table& table, Answers& answers) {
    posterior.backtest(rows_of(table), moments_in(answers));
  };
  const auto stepwise = [](mb::Posterior& posterior, const Table& table, Answers& answers) {
    for (std::int64_t step = 0; step < table.shape.rows; ++step) predict_and_update(posterior, table, step, answers);
  };
  const auto leave_one_out = [](const mb::Posterior& posterior, const mb::Rows& rows, Answers& answers) {
    posterior.leave_one_out(rows, moments_in(answers));
  };
  const auto decide = [](const mb::Posterior& posterior, const mb::Rows& rows, Answers& answers) {
    posterior.decide({.x = rows.x}, {.kind = mb::Loss::Kind::absolute, .too_little = 9},
                     {.value = answers.at("mean"), .expected_cost = answers.at("variance")});
  };

  const Shape shape = shrunk({65'536, 64, 8});
  add_workload({"backtest",
                shape,
                uniform_table,
                {learning(cpu.name(), cpu, backtest), learning("stepwise", cpu, stepwise)},
                backtest_cost(shape)});
  add_workload({"leave_one_out", shape, uniform_table, {querying(cpu, leave_one_out)}, held_out_cost(shape)});
  add_workload({"decide", shape, uniform_table, {querying(cpu, decide)}, predict_cost(shape)});
  for (const std::int64_t models : {50'000, 500'000}) {
    const Shape summaries = shrunk({models, 16, 8});
    add_workload({"tune_ridge", summaries, uniform_table, {tuning(cpu)}, ridge_cost(summaries)});
  }
}

}  // namespace bench
