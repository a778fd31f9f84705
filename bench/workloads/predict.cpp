// Predictive means and variances, against the peers.
#include <bit>

#include "bench/harness/ours.hpp"
#include "bench/harness/script_peers.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

/// A power of two of models whose bytes are several times what the caches hold.
Shape shape_for(int queries, int features) {
  const double model_bytes = predict_cost({1, queries, features}).bytes;
  const auto models = std::bit_floor(static_cast<std::uint64_t>(300e6 / model_bytes));
  return shrunk({static_cast<std::int64_t>(models), queries, features});
}

Outcome time_peer_predict(const peers::Peer& peer, const Table& table) {
  const auto [models, queries, features] = table.shape;
  Answers fitted = fit_answers(table.shape);
  std::vector<double> factors(models * features * (features + 1) / 2);
  const peers::Fits fits{fitted.at("mean").data(), factors.data(), fitted.at("log_evidence").data()};
  peer.fit({models, training_rows, features, table.x.data(), table.y.data()}, fits);

  Outcome outcome{.answers = predict_answers(table.shape)};
  const peers::Batch batch{models, static_cast<int>(queries), features, table.queries.data()};
  const peers::Predictions out{outcome.answers.at("mean").data(), outcome.answers.at("variance").data()};
  outcome.seconds = best_seconds([&] { peer.predict(batch, fits, out); });
  return outcome;
}

}  // namespace

void add_predict_workloads(const manybayes::Context& cpu) {
  for (const int queries : {1, 16, 256}) {
    for (const int features : {4, 8, 16, 32, 64}) {
      std::vector<Contender> contenders = {our_predict(cpu)};
      for (const peers::Peer& peer : peers::batch_peers(features)) {
        contenders.push_back({peer.name, [peer](const Table& table) { return time_peer_predict(peer, table); }});
      }
      add_array_peer(contenders, "numpy", "predict");
      const Shape shape = shape_for(queries, features);
      add_workload({"predict", shape, query_table, contenders, predict_cost(shape)});
    }
  }
}

}  // namespace bench
