// The families that iterate: fits against an Eigen Newton loop, their pooled prior, and logistic predictions.
#include <cmath>
#include <stdexcept>
#include <string>

#include "bench/harness/ours.hpp"
#include "bench/harness/script_peers.hpp"
#include "bench/harness/settings.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

struct Case {
  mb::Family family;
  Table (*make_table)(Shape);
  Table (*with_draws)(Table);
  void (*peer)(const peers::Batch&, const peers::Fits&);
};

Contender by_laplace(const mb::Context& cpu, mb::Family family) {
  const auto run = [=](const Table& table) {
    mb::Posterior posterior(cpu, table.shape.models, family_prior(family, table.shape.features));
    return time_fit(posterior, table, {.laplace = true});
  };
  return {"laplace", run, mode_tolerance};
}

Contender by_eigen(const Case& job) {
  const auto run = [=](const Table& table) {
    const auto [models, rows, features] = table.shape;
    Outcome outcome{.answers = fit_answers(table.shape)};
    std::vector<double> factors(models * features * (features + 1) / 2);
    const peers::Batch batch{models, static_cast<int>(rows), features, table.x.data(), table.y.data()};
    const peers::Fits out{outcome.answers.at("mean").data(), factors.data(), outcome.answers.at("log_evidence").data()};
    outcome.seconds = best_seconds([&] { job.peer(batch, out); });
    return outcome;
  };
  return {"eigen", run, mode_tolerance};
}

/// Its y is the predictor. The intercepts are -1 +- 0.7, and the slopes' mean and spread each add a variance of 0.25.
Table predictor_table(Shape shape) {
  Table table{.shape = shape,
              .x = random_values(shape.all_rows() * shape.features, 1),
              .y = std::vector<double>(shape.all_rows())};
  const std::vector<double> traits = random_values(shape.models * shape.features, 3);
  const double slope = 0.5 / std::sqrt(shape.features - 1);
  for (std::int64_t row = 0; row < shape.all_rows(); ++row) {
    const double* const own = &traits[row / shape.rows * shape.features];
    double* const x = &table.x[row * shape.features];
    x[0] = 1;
    table.y[row] = 0.7 * own[0] - 1;
    for (int j = 1; j < shape.features; ++j) table.y[row] += x[j] * slope * (1 + own[j]);
  }
  return table;
}

/// Learns the prior from a cold start, and fits the models under it.
Contender pooling(const mb::Context& cpu, mb::Family family) {
  const auto run = [=](const Table& table) {
    const mb::Prior flat = mb::Prior::flat(table.shape.features, family);
    mb::PooledPrior pooled{flat};
    Outcome outcome{.seconds = best_seconds(
                        [&] { pooled = mb::Posterior(cpu, table.shape.models, flat).update_pooled(rows_of(table)); })};
    if (!pooled.converged) throw std::runtime_error("the search for the prior did not converge");
    outcome.answers["mean"] = pooled.prior.mean();
    outcome.counters["steps"] = pooled.steps;
    return outcome;
  };
  return {"cpu", run};
}

void add_workloads_of(const mb::Context& cpu, const Case& job) {
  const std::string name(mb::facts_of(job.family).name);
  std::vector<Contender> contenders = {by_laplace(cpu, job.family), our_family_fit(cpu, job.family)};
  contenders.back().same_data = false;  // Its answer is not the mode.
  if (peers::built()) contenders.push_back(by_eigen(job));
  for (const Shape shape : {Shape{65'536, 64, 8}, Shape{1'000'000, 5, 3}}) {
    add_workload({name, shrunk(shape), job.make_table, contenders});
  }
  const auto make_population = [job](Shape shape) { return job.with_draws(predictor_table(shape)); };
  // The features of these shapes count the intercept.
  std::vector<Contender> poolers = {pooling(cpu, job.family)};
  add_workload({name + "_pool", shrunk({1'000, 100, 50}), make_population, poolers});
  add_mixed_peers(poolers, name);
  add_workload({name + "_pool", shrunk({10'000, 50, 3}), make_population, poolers});
}

/// Predicts at the rows that were fitted, where the logit's sd is near 1, or with `width` times their x.
Contender predicting(const mb::Context& cpu, const char* name, double width, const mb::PredictOptions& options) {
  const auto run = [=](const Table& table) {
    const Shape shape = table.shape;
    mb::Posterior posterior(cpu, shape.models, family_prior(mb::Family::logistic, shape.features));
    posterior.fit(rows_of(table));
    std::vector<double> x = table.x;
    for (double& value : x) value *= width;
    Outcome outcome{.answers = predict_answers(shape)};
    const mb::Predictions out{.mean = outcome.answers.at("mean"), .variance = outcome.answers.at("variance")};
    outcome.seconds = best_seconds([&] {
      posterior.predict({.x = {x.data(), {shape.all_rows(), shape.features}}}, out, options);
    });
    return outcome;
  };
  return {.name = name, .run = run, .same_data = false};
}

}  // namespace

void add_family_workloads(const mb::Context& cpu) {
  add_workloads_of(cpu, {mb::Family::logistic, binary_table, with_binary_draws, peers::fit_logistic});
  add_workloads_of(cpu, {mb::Family::poisson, count_table, with_count_draws, peers::fit_poisson});
  add_workload({"logistic_predict",
                shrunk({4'096, 64, 8}),
                binary_table,
                {predicting(cpu, "cpu", 1, {}), predicting(cpu, "plug_in", 1, {.plug_in = true}),
                 predicting(cpu, "wide", 50, {}), predicting(cpu, "draws", 1, {.draws = 100, .seed = 0})}});
}

}  // namespace bench
