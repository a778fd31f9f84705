// Stands in for the peers in a build without MANYBAYES_BENCH_PEERS.
#include "bench/peers/peers.hpp"

namespace bench::peers {

bool built() { return false; }

std::vector<Peer> batch_peers(int /*features*/) { return {}; }
void fit_logistic(const Batch& /*rows*/, const Fits& /*out*/) {}
void fit_poisson(const Batch& /*rows*/, const Fits& /*out*/) {}
std::unique_ptr<OnlineModels> make_online_models(std::int64_t /*models*/, int /*features*/) { return nullptr; }
std::unique_ptr<Scatter> make_scatter(std::int64_t /*models*/, int /*features*/, Sharing /*sharing*/) {
  return nullptr;
}
std::unique_ptr<OnlineModel> make_online_model(int /*features*/) { return nullptr; }
std::unique_ptr<Bandits> make_bandits(const Batch& /*rows*/) { return nullptr; }

}  // namespace bench::peers
