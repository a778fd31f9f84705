// Sampling and choosing against their floors, and a bandit's whole loop against the same loop in Eigen.
#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <thread>

#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

// A round has one request for each model, in a random order. The reward is the chosen row's first feature plus noise.
Table bandit_table(Shape shape) {
  Table table = query_table(shape);
  table.ids.resize(shape.models);
  std::iota(table.ids.begin(), table.ids.end(), 0);
  std::ranges::shuffle(table.ids, std::mt19937_64());
  return table;
}

std::vector<double> reward_noise(Shape shape) { return random_values(shape.models, 5); }

// Requests are served in batches, and the caller's own copying of the chosen rows is timed too.
Outcome time_our_bandits(const mb::Context& cpu, const Table& table) {
  // Few enough for each core that the models chosen for are still in the cache when they are updated.
  const std::int64_t batch = std::int64_t{256} * std::thread::hardware_concurrency();
  const auto [models, candidates, features] = table.shape;
  mb::Posterior posterior = trained(cpu, table);
  const std::vector<double> noise = reward_noise(table.shape);
  std::vector<std::int64_t> choice(batch);
  std::vector<double> x(batch * features);
  std::vector<double> y(batch);

  std::int64_t round = 0;
  const auto serve = [&, shape = table.shape] {
    for (std::int64_t first = 0; first < shape.models; first += batch) {
      const std::int64_t count = std::min(batch, shape.models - first);
      const double* const rows = &table.queries[first * shape.rows * shape.features];
      const mb::View<const mb::Index, 1> ids(&table.ids[first], {count});
      posterior.choose({.x = {rows, {count * shape.rows, shape.features}}, .ids = ids},
                       {.choice = {choice.data(), {count, 1}}},
                       {.random = {.seed = 0}, .draw_numbers = {&round, {count}, {0}}});
      for (std::int64_t i = 0; i < count; ++i) {
        const double* const row = rows + (i * shape.rows + choice[i]) * shape.features;
        std::copy_n(row, shape.features, &x[i * shape.features]);
        y[i] = row[0] + noise[first + i];
      }
      posterior.update(
          {.x = {x.data(), {count, shape.features}}, .y = {y.data(), {count}}, .groups = mb::Groups::ids(ids)});
    }
    ++round;
  };
  serve();
  Outcome outcome{.answers = {{"mean", std::vector<double>(models * features)}}};
  posterior.describe({.mean = {outcome.answers.at("mean").data(), {models, features}}});
  outcome.seconds = best_seconds(serve);
  return outcome;
}

// The peer is checked on our normals, which are what its prior draws, and is then timed on its own generator.
Outcome time_peer_bandits(const mb::Context& cpu, const Table& table) {
  const auto [models, candidates, features] = table.shape;
  std::vector<double> normals(models * features);
  mb::Posterior(cpu, models, normal_prior(features))
      .sample({.coefficients = {normals.data(), {models, 1, features}}}, {.random = {.seed = 0}, .ids = table.ids});
  const std::vector<double> noise = reward_noise(table.shape);
  const auto bandits = peers::make_bandits({models, training_rows, features, table.x.data(), table.y.data()});
  bandits->serve({table.ids.data(), table.queries.data(), noise.data(), normals.data()});
  Outcome outcome{.answers = {{"mean", std::vector<double>(models * features)}}};
  bandits->means(outcome.answers.at("mean").data());
  outcome.seconds = best_seconds([&] { bandits->serve({table.ids.data(), table.queries.data(), noise.data()}); });
  return outcome;
}

}  // namespace

void add_draw_workloads(const mb::Context& cpu) {
  std::vector<Contender> contenders = {{cpu.name(), std::bind_front(time_our_bandits, cpu)}};
  if (peers::built()) contenders.push_back({"eigen", std::bind_front(time_peer_bandits, cpu)});
  // The first fits in a large cache, as candidates that have just been made would. The second streams from memory.
  const Shape cached = shrunk({2'048, 32, 16});
  const Shape shape = shrunk({65'536, 32, 16});
  for (const Shape each : {cached, shape}) add_workload({"bandit", each, bandit_table, contenders, bandit_cost(each)});
  add_workload({"choose", shape, query_table, {our_choose(cpu)}, choose_cost(shape)});

  for (const Shape full : {Shape{262'144, 1, 16}, Shape{32'768, 64, 16}}) {
    add_workload({"sample", shrunk(full), training_table, {our_sample(cpu)}, sample_cost(shrunk(full))});
  }
}

}  // namespace bench
