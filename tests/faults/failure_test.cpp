#include <stdexcept>
#include <string>

#include "tests/faults/faulty_backend.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Failure : public testing::Test {
 protected:
  void TearDown() override { faults() = {}; }
};

std::string failure_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

Table one_row() { return {.x = {1}, .y = {6}}; }

TEST_F(Failure, BeforeTheCommitNothingHasChangedAndTheCallMayBeRetried) {
  Posterior posterior = fitted(Context::cuda(), 1, unit_prior(1), one_row());
  faults().fail_before_commit = true;
  EXPECT_THROW(posterior.update(one_row().rows()), DeviceError);
  faults() = {};
  EXPECT_TRUE(near(describe(posterior).mean, {3}));
  posterior.update(one_row().rows());
  EXPECT_TRUE(near(describe(posterior).mean, {4}));
}

TEST_F(Failure, AfterTheCommitBeganThePosteriorThrowsUntilItIsRefitted) {
  for (const Context& context : {Context::cuda(), Context::cuda().verifying()}) {
    Posterior posterior(context, 1, unit_prior(1));
    faults() = {.fail_after_commit = true};
    EXPECT_EQ(failure_of([&] { posterior.update(one_row().rows()); }), "the device was lost");
    faults() = {.fail_before_commit = true};
    EXPECT_THROW(posterior.fit(one_row().rows()), DeviceError);
    faults() = {};

    const std::string damaged =
        ": an earlier failure left some models updated and others not; reload them, or fit a Posterior again";
    EXPECT_EQ(failure_of([&] { posterior.update(one_row().rows()); }), "Posterior::update" + damaged);
    EXPECT_EQ(failure_of([&] { describe(posterior); }), "Posterior::describe" + damaged);
    EXPECT_EQ(failure_of([&] { predict(posterior, one_row()); }), "Posterior::predict" + damaged);
    EXPECT_EQ(failure_of([&] { posterior.add_models(1); }), "Posterior::add_models" + damaged);
    posterior.fit(one_row().rows());
    EXPECT_TRUE(near(describe(posterior).mean, {3}));
  }
}

TEST_F(Failure, ADamagedSummaryGivesNoPosterior) {
  Summary summary(Context::cuda(), 1, 1);
  faults().fail_after_commit = true;
  EXPECT_THROW(summary.update_shared(one_row().shared(1)), DeviceError);
  faults() = {};
  EXPECT_TRUE(failure_of([&] {
                describe(summary.condition(unit_prior(1)));
              }).starts_with("Summary::condition: an earlier failure"));
}

TEST_F(Failure, AutomaticTakesADeviceThatPassesItsSelfCheck) {
  const Context context = Context::automatic();
  EXPECT_EQ(context.name(), "cuda");
  EXPECT_EQ(context.reason(), "it passed a self-check against the reference");
}

TEST_F(Failure, AutomaticFallsBackFromADeviceThatIsWrongOrBroken) {
  faults().in_predictions = [](const Predictions& out) { kernels::at<double>(out.variance, 0) *= 1.001; };
  const Context wrong = Context::automatic();
  EXPECT_EQ(wrong.name(), "cpu");
  EXPECT_EQ(
      wrong.reason(),
      "a faulty device failed a self-check: its variance in predict was off by 1.0e-03, where 1.0e-10 is allowed");

  faults() = {.fail_before_commit = true};
  const Context broken = Context::automatic();
  EXPECT_EQ(broken.name(), "cpu");
  EXPECT_EQ(broken.reason(), "the device ran out of memory");
}

}  // namespace
}  // namespace manybayes::tests
