// Fits from rows in no order, by id: against the scatter loop, and against the same number of rows sorted by model.
#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

Outcome time_scatter(const Table& table, peers::Sharing sharing) {
  const auto [models, rows, features] = table.shape;
  Outcome outcome{.answers = fit_answers(table.shape)};
  std::vector<double> factors(models * features * (features + 1) / 2);
  const peers::Fits out{outcome.answers.at("mean").data(), factors.data(), outcome.answers.at("log_evidence").data()};
  const auto peer = peers::make_scatter(models, features, sharing);
  outcome.seconds =
      best_seconds([&] { peer->fit(table.shape.all_rows(), table.x.data(), table.y.data(), table.ids.data(), out); });
  return outcome;
}

Outcome time_sorted(const mb::Context& cpu, const Table& table) {
  mb::Posterior posterior(cpu, table.shape.models, normal_prior(table.shape.features));
  Outcome outcome{.answers = fit_answers(table.shape)};
  const mb::Description description = description_of(outcome.answers, table.shape);
  mb::Rows rows = rows_of(table);
  rows.groups = {};
  outcome.seconds = best_seconds([&] { posterior.fit_and_describe(rows, description); });
  return outcome;
}

}  // namespace

void add_by_id_workloads(const mb::Context& cpu) {
  for (const int features : {3, 8, 16}) {
    const std::int64_t all_rows = features < 16 ? 10'000'000 : 5'000'000;  // The widest would take a minute.
    for (const std::int64_t models : {1'000, 10'000, 100'000, 1'000'000}) {
      const Shape shape = shrunk({models, all_rows / models, features});
      std::vector<Contender> contenders = {
          our_fit(cpu),
          {.name = "sorted", .run = [cpu](const Table& table) { return time_sorted(cpu, table); }, .same_data = false}};
      const auto add_peer = [&](const char* name, peers::Sharing sharing) {
        if (peers::built())
          contenders.push_back({name, [sharing](const Table& table) { return time_scatter(table, sharing); }});
      };
      // Sums of its own suit a thread while they stay in the caches. Near that size, both ways are timed.
      if (models <= 100'000) add_peer("scatter_rows", peers::Sharing::rows);
      if (models >= 100'000) add_peer("scatter_models", peers::Sharing::models);
      add_workload({"by_id", shape, id_table, contenders});
    }
  }
}

}  // namespace bench
