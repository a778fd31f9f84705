// What only the CUDA backend does when it samples and chooses.
#include "tests/support/draws.hpp"

#include "tests/cuda/runtime.hpp"

namespace manybayes::tests {
namespace {

class DeviceDraws : public BackendTest {
 protected:
  Table candidates = generate({.features = 2, .lengths = {3, 20, 0, 7}});
};
MANYBAYES_RUN_ON(DeviceDraws, cuda_only());

TEST_P(DeviceDraws, WhereThePiecesAreCutChangesNoBit) {
  const auto results = [&](const Context& on, const Layout& layout) {
    const Posterior posterior = fitted(on, 4, unknown_noise_prior(2), candidates);
    const Table even{.features = 2, .x = part_of(candidates.x, 0, 24)};
    const DrawRequest request{.width = 2, .first_draw = 3, .layout = layout};
    return std::vector{sample(posterior, request).coefficients,
                       sample_predictions(posterior, candidates, request).y,
                       sample_predictions(posterior, candidates.shuffled(1), request).y,
                       sample_predictions(posterior, even, request).y,
                       choose(posterior, candidates, request).choice,
                       choose(posterior, even, request).score,
                       choose_arms(posterior, even, request).score};
  };
  EXPECT_EQ(results(Context::cuda({.staging_bytes = 140}), {}), results(context(), on_device));
}

TEST_P(DeviceDraws, CallsOnDeviceArraysCanBeCapturedIfTheyHaveASeed) {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  const std::shared_ptr<CUstream_st> stream_owner(stream, cudaStreamDestroy);
  const Posterior posterior = fitted(Context::cuda({.stream = stream}), 4, unit_prior(2), candidates);
  const Placed placed(candidates, on_device);
  const Queries rows{.x = placed.queries().x, .groups = placed.queries().groups};
  const Posterior logistic(posterior.context(), 4, Prior::logistic({.mean = {0, 0}, .precision = {1}}));
  const Buffer w(Element::float64, {4, 1, 2}, on_device);
  const Buffer y(Element::float64, {candidates.size(), 1, 1}, on_device);
  const Buffer best_rows(Element::int64, {4, 1, 1}, on_device);
  const Buffer best_arms(Element::int64, {candidates.size(), 1, 1}, on_device);

  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const auto refuses = [](auto call) {
    return misuse_of(call).find("each replay would repeat its draws") != std::string::npos;
  };
  EXPECT_TRUE(refuses([&] { posterior.sample({.coefficients = w}); }));
  EXPECT_TRUE(refuses([&] { posterior.sample_predictions(rows, {.y = y}); }));
  EXPECT_TRUE(refuses([&] { posterior.choose_arms({.x = rows.x}, {.choice = best_arms}); }));
  EXPECT_TRUE(refuses([&] { logistic.predict(rows, {}, {.draws = 2}); }));
  posterior.choose_arms({.x = rows.x}, {.choice = best_arms}, {.policy = Policy::mean});  // It draws nothing.
  const Randomness random{.seed = 0};
  posterior.sample({.coefficients = w}, {.random = random});
  posterior.sample_predictions(rows, {.y = y}, {.random = random});
  posterior.choose({.x = rows.x, .offsets = rows.groups.indices()}, {.choice = best_rows}, {.random = random});
  posterior.choose_arms({.x = rows.x}, {.choice = best_arms}, {.random = random});
  cudaGraph_t graph = nullptr;
  require(cudaStreamEndCapture(stream, &graph));
  const std::shared_ptr<CUgraph_st> graph_owner(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  require(cudaGraphInstantiate(&executable, graph, 0));
  const std::shared_ptr<CUgraphExec_st> executable_owner(executable, cudaGraphExecDestroy);
  require(cudaGraphLaunch(executable, stream));
  posterior.context().wait();

  EXPECT_EQ(w.values(), sample(posterior).coefficients);
  EXPECT_EQ(y.values(), sample_predictions(posterior, candidates).y);
  EXPECT_EQ(best_rows.values(), choose(posterior, candidates).choice);
  EXPECT_EQ(best_arms.values(), choose_arms(posterior, candidates).choice);
}

TEST_P(DeviceDraws, BadIdsAndOffsetsTouchNothingAndTheNextWaitSaysSo) {
  const Posterior posterior = fitted(context().verifying(), 4, unit_prior(2), candidates);
  const DrawRequest request{.layout = on_device};
  const auto names = [](const char* what, const std::function<void()>& call) {
    return misuse_of(call).find(std::string(what) + " in device memory") != std::string::npos;
  };
  for (const std::int64_t id : {std::int64_t{-2}, std::int64_t{4}, std::int64_t{1} << 40}) {
    const Table rows{.features = 2, .x = {1, 2, 3, 4}, .ids = {0, id}};
    EXPECT_TRUE(names("ids", [&] { sample(posterior, {.ids = rows.ids, .layout = on_device}); }));
    EXPECT_TRUE(names("ids", [&] { sample_predictions(posterior, rows, request); }));
    EXPECT_TRUE(names("ids", [&] { choose(posterior, rows, request); }));
    EXPECT_TRUE(names("ids", [&] { choose_arms(posterior, rows, {.ids = rows.ids, .layout = on_device}); }));
  }
  for (const Integers& bad : std::vector<Integers>{
           {1, 3, 23, 23, 30}, {0, 3, 23, 23, 31}, {0, 30, 0, 23, 30}, {0, -5, 3, std::int64_t{1} << 40, 30}}) {
    candidates.offsets = bad;
    EXPECT_TRUE(names("offsets", [&] { sample_predictions(posterior, candidates, request); }));
    EXPECT_TRUE(names("offsets", [&] { choose(posterior, candidates, request); }));
  }
  EXPECT_NO_THROW(context().wait());
}

}  // namespace
}  // namespace manybayes::tests
