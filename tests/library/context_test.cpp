#include <stdexcept>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Contexts : public BackendTest {};
MANYBAYES_RUN_ON(Contexts, {"reference", "cpu", "cuda"});

TEST_P(Contexts, AVerifyingOneIsTheSameBackendWithItsOwnReport) {
  const Context verifying = context().verifying();
  EXPECT_EQ(context().name(), GetParam());
  EXPECT_EQ(verifying.name(), GetParam());
  EXPECT_EQ(verifying.hardware(), context().hardware());
  EXPECT_EQ(verifying.device(), GetParam() == "cuda" ? std::optional(0) : std::nullopt);

  const Table table = generate({.features = 3, .lengths = Integers(70, 5)});
  EXPECT_TRUE(identical(describe(fitted(verifying, 70, unit_prior(3), table)),
                        describe(fitted(context(), 70, unit_prior(3), table))));
  EXPECT_TRUE(verified(verifying));
  // Creating, fitting and describing each sampled 64 models.
  EXPECT_EQ(verifying.verification().models, 3 * 64);
  EXPECT_EQ(verifying.verifying().verification().models, 0);
}

TEST_P(Contexts, ModelsKeepTheirsAlive) {
  Posterior posterior(context().verifying(), 1, unit_prior(1));
  posterior.update(Table{.x = {1}, .y = {2}}.rows());
  EXPECT_TRUE(near(describe(posterior).mean, {1}));
  EXPECT_TRUE(verified(posterior.context()));
}

TEST_P(Contexts, WorkIsSharedOutToEachThreadOnce) {
  std::vector<int> calls(context().threads());
  context().share_out(context().threads(), [&](int worker) { ++calls.at(worker); });
  EXPECT_EQ(calls, std::vector(calls.size(), 1));
  EXPECT_THROW(context().share_out(context().threads() + 1, [](int /*worker*/) {}), std::invalid_argument);
  EXPECT_EQ(Context::cpu({.threads = 3}).verifying().threads(), 3);
}

class GpuContexts : public BackendTest {};
MANYBAYES_RUN_ON(GpuContexts, {"cuda"});

TEST_P(GpuContexts, VerificationLeavesBadDeviceIndicesForTheBackendToReport) {
  for (const Table& bad : {Table{.x = {1, 1}, .y = {1, 1}, .ids = {0, 1 << 30}},
                           Table{.x = {1, 1}, .y = {1, 1}, .offsets = {0, 1 << 30, 2}}}) {
    const Context verifying = context().verifying();
    Posterior posterior(verifying, 2, unit_prior(1));
    const Placed placed(bad, {.memory = Memory::device});
    posterior.update(placed.rows());
    EXPECT_THROW(verifying.wait(), std::invalid_argument);
    EXPECT_TRUE(verified(verifying));
  }
}

TEST_P(GpuContexts, AutomaticTakesAGpuThatPassesItsSelfCheck) {
  const Context chosen = Context::automatic();
  EXPECT_EQ(chosen.name(), "cuda") << chosen.reason();
}

TEST(AutomaticWithoutAGpu, TakesTheCpuAndSaysWhy) {
  const Context chosen = Context::automatic();
  try {
    const Context gpu = Context::cuda();
    GTEST_SKIP() << "There is a GPU: " << gpu.hardware();
  } catch (const DeviceError& error) {
    EXPECT_EQ(chosen.name(), "cpu");
    EXPECT_EQ(error.what(), "Context::cuda: " + chosen.reason() + "; Context::automatic() falls back to the CPU");
  }
}

}  // namespace
}  // namespace manybayes::tests
