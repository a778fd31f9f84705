// Logistic fits against an Eigen Newton loop, and predictions by each method.
#include "bench/harness/ours.hpp"
#include "bench/harness/settings.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

Outcome time_eigen(const Table& table) {
  const auto [models, rows, features] = table.shape;
  Outcome outcome{.answers = fit_answers(table.shape)};
  std::vector<double> factors(models * features * (features + 1) / 2);
  const peers::Batch batch{models, static_cast<int>(rows), features, table.x.data(), table.y.data()};
  const peers::Fits out{outcome.answers.at("mean").data(), factors.data(), outcome.answers.at("log_evidence").data()};
  outcome.seconds = best_seconds([&] { peers::fit_logistic(batch, out); });
  return outcome;
}

/// Predicts at the rows that were fitted, where the logit's sd is near 1, or with `width` times their x.
Contender predicting(const mb::Context& cpu, const char* name, double width, const mb::PredictOptions& options) {
  const auto run = [=](const Table& table) {
    const Shape shape = table.shape;
    mb::Posterior posterior(cpu, shape.models, logistic_prior(shape.features));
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

void add_logistic_workloads(const mb::Context& cpu) {
  for (const Shape shape : {Shape{65'536, 64, 8}, Shape{131'072, 32, 4}}) {
    std::vector<Contender> contenders = {our_logistic_fit(cpu)};
    if (peers::built()) contenders.push_back({"eigen", time_eigen});
    add_workload({"logistic", shrunk(shape), binary_table, contenders});
  }
  add_workload({"logistic_predict",
                shrunk({4'096, 64, 8}),
                binary_table,
                {predicting(cpu, "cpu", 1, {}), predicting(cpu, "plug_in", 1, {.plug_in = true}),
                 predicting(cpu, "wide", 50, {}), predicting(cpu, "draws", 1, {.draws = 100, .seed = 0})}});
}

}  // namespace bench
