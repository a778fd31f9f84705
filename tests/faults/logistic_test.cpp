// A verifying context must notice a logistic fit or prediction that is slightly wrong.
#include <string>

#include "tests/faults/faulty_backend.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using kernels::Tally;

// The quantity at fault in a fit and a prediction under these faults, or "nothing".
std::string caught(const Faults& planted) {
  const Context context = Context::cuda().verifying();
  Posterior posterior(context, 1, Prior::logistic({.mean = {0}, .covariance = {1}}));
  faults() = planted;
  posterior.fit(Table{.x = {1, 2, 3}, .y = {0, 1, 1}}.rows());
  predict(posterior, {.x = {2}, .y = {1}});
  faults() = {};
  const Verification report = context.verification();
  return report.passed() ? "nothing" : report.failures.front().call + " " + report.failures.front().quantity;
}

TEST(VerifyingLogistic, NoticesAWrongModeCurvatureEvidenceOrStatus) {
  EXPECT_EQ(caught({}), "nothing");
  EXPECT_EQ(caught({.in_state = [](auto, Tally&, std::span<double> r) { r[1] *= slightly; }}), "fit mean");
  const auto same_mode = [](auto, Tally&, std::span<double> r) {
    for (double& entry : r) entry *= slightly;
  };
  EXPECT_NE(caught({.in_state = same_mode}), "nothing");
  EXPECT_EQ(caught({.in_state = [](auto, Tally& tally, auto) { tally.log_weights *= slightly; }}), "fit log_evidence");
  EXPECT_EQ(caught({.in_state = [](auto, Tally& tally, auto) { tally.not_converged = 1; }}), "fit status");
}

TEST(VerifyingLogistic, NoticesAWrongPrediction) {
  const auto nudge = [](View<Real, 1> Predictions::*output) {
    return Faults{.in_predictions = [=](const Predictions& out) { kernels::at<double>(out.*output, 0) *= slightly; }};
  };
  EXPECT_EQ(caught(nudge(&Predictions::mean)), "predict mean");
  EXPECT_EQ(caught(nudge(&Predictions::epistemic_variance)), "predict epistemic_variance");
  EXPECT_EQ(caught(nudge(&Predictions::upper)), "predict upper");
  EXPECT_EQ(caught(nudge(&Predictions::log_density)), "predict log_density");
}

}  // namespace
}  // namespace manybayes::tests
