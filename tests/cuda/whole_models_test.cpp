// Backtests and leaving rows out need whole models on the device, however the rows get there.
#include "manybayes/summary.hpp"
#include "tests/cuda/runtime.hpp"

namespace manybayes::tests {
namespace {

class WholeModels : public BackendTest {
 protected:
  // The means of a backtest, and then of leaving each row out.
  [[nodiscard]] static Numbers held_out_means(const Context& context, const Table& table, const Layout& layout) {
    const Placed placed(table, layout);
    const Buffer ahead(Element::float64, {table.size(), 1, 1}, layout);
    const Buffer left_out(Element::float64, {table.size(), 1, 1}, layout);
    Posterior posterior(context, 5, unknown_noise_prior(2));
    posterior.backtest(placed.rows(), {.mean = ahead});
    posterior.leave_one_out(placed.rows(), {.mean = left_out});
    context.wait();
    Numbers means = ahead.values();
    for (const double mean : left_out.values()) means.push_back(mean);
    return means;
  }

  Table sample = generate({.features = 2, .lengths = {5, 0, 300, 2, 299}, .weighted = true});
};
MANYBAYES_RUN_ON(WholeModels, cuda_only());

TEST_P(WholeModels, SmallStagingBuffersChangeNoBit) {
  const Context small = Context::cuda({.staging_bytes = 1});
  for (const Table& table : {sample, sample.shuffled(1)}) {
    EXPECT_TRUE(near(held_out_means(small, table, {}), held_out_means(context(), table, on_device), 0));
  }
  const auto strengths = [&](const Context& context) {
    Summary summary(context, 5, 2);
    summary.update(sample.rows());
    Numbers strength(5);
    static_cast<void>(summary.tune_ridge({.strength = strength}));
    return strength;
  };
  EXPECT_TRUE(near(strengths(small), strengths(context()), 0));
}

TEST_P(WholeModels, ABadIdOnTheDeviceChangesNothingAndIsReported) {
  Table table = sample.shuffled(1);
  table.ids[7] = 5;
  const Placed placed(table, on_device);
  Posterior posterior(context(), 5, unit_prior(2));
  posterior.backtest(placed.rows(), {});
  EXPECT_NE(misuse_of([&] { context().wait(); }).find("ids in device memory"), std::string::npos);
  Numbers mean(table.size());
  EXPECT_NE(misuse_of([&] { posterior.backtest(placed.rows(), {.mean = mean}); }).find("ids in device memory"),
            std::string::npos);
  EXPECT_EQ(describe(posterior).rows, Numbers(5, 0));
}

TEST_P(WholeModels, CallsOnDeviceArraysCanBeCaptured) {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  const std::shared_ptr<CUstream_st> owner(stream, cudaStreamDestroy);
  const Placed placed(sample, on_device);
  const Buffer out(Element::float64, {sample.size(), 1, 1}, on_device);
  Posterior posterior(Context::cuda({.stream = stream}), 5, unit_prior(2));
  const auto step = [&] {
    posterior.backtest(placed.rows(), {.mean = out});
    posterior.leave_one_out(placed.rows(), {.mean = out});
    posterior.decide({.x = placed.rows().x, .groups = placed.rows().groups}, {Loss::Kind::absolute}, {.value = out});
  };
  step();
  const Numbers rows = describe(posterior).rows;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step();
  cudaGraph_t graph = nullptr;
  require(cudaStreamEndCapture(stream, &graph));
  require(cudaGraphDestroy(graph));
  EXPECT_EQ(describe(posterior).rows, rows);
}

}  // namespace
}  // namespace manybayes::tests
