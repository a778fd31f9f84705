// Planted errors and failures in selecting, resetting, forgetting, merging and maximum likelihood.
#include <string>

#include "tests/faults/faulty_backend.hpp"
#include "tests/library/upkeep_support.hpp"

namespace manybayes::tests {
namespace {

class FaultyUpkeep : public testing::Test {
 protected:
  void TearDown() override { faults() = {}; }

  [[nodiscard]] std::string failures(std::string Discrepancy::*field) const {
    std::string text;
    for (const Discrepancy& failure : context.verification().failures) text += failure.*field + " ";
    return text;
  }

  Context context = Context::cuda().verifying({.sample = VerifyOptions::all});
  Table table = generate({.features = 2, .lengths = {9, 9}, .weighted = true});
};

TEST_F(FaultyUpkeep, AWrongModelIsCaughtAfterEveryCall) {
  Summary summary = summarised(context, 2, table);
  const Summary other = summarised(context, 2, table);
  Summary timed(context, 2, 2, {.half_life = 1});
  Numbers times(18, 0);
  Rows rows = table.rows();
  rows.times = times;
  timed.update(rows);
  EXPECT_TRUE(verified(context));

  faults().in_state = [](std::int64_t model, kernels::Tally& /*tally*/, std::span<double> triangle) {
    if (model == 1) triangle[0] = triangle[0] * slightly + 1e-8;
  };
  const Integers ids = {0, 1};
  static_cast<void>(summary.select(ids));
  summary.forget(0.5);
  summary.merge(other);
  summary.reset(ids);
  EXPECT_EQ(failures(&Discrepancy::call), "select forget merge reset ");

  std::ranges::fill(times, 1);
  times.back() = nan;
  timed.update(rows, {.all_or_nothing = true});
  EXPECT_TRUE(failures(&Discrepancy::call).ends_with("restore "));
}

TEST_F(FaultyUpkeep, AWrongFitIsCaughtInEachResult) {
  const Summary summary = summarised(context, 2, table);
  Numbers coefficients(4);
  Numbers variance(2);
  Numbers likelihood(2);
  Statuses status(2);
  const MaximumLikelihood out{{coefficients.data(), {2, 2}}, variance, likelihood, status};
  summary.maximum_likelihood(out);
  EXPECT_TRUE(verified(context));
  for (double* const result : {&coefficients[3], &variance[1], &likelihood[1]}) {
    faults().in_description = [result](const Description& /*out*/) { *result *= slightly; };
    summary.maximum_likelihood(out);
  }
  faults().in_description = [&](const Description& /*out*/) { status[0] = Status::unidentified; };
  summary.maximum_likelihood(out);
  EXPECT_EQ(failures(&Discrepancy::quantity), "coefficients noise_variance log_likelihood status ");
}

TEST_F(FaultyUpkeep, AFailureBeforeTheCommitMovesNoTimeAndOneAfterItIsRemembered) {
  Summary summary(Context::cuda(), 1, 1, {.half_life = 1});
  summary.advance(0);
  const Numbers one = {1};
  const Rows row{.x = {one.data(), {1, 1}}, .y = one, .times = one};
  faults() = {.fail_before_commit = true};
  EXPECT_THROW(summary.update(row), DeviceError);
  EXPECT_THROW(summary.advance(5), DeviceError);
  faults() = {};
  EXPECT_EQ(summary.times(), Numbers{0});
  summary.update(row);
  faults() = {.fail_after_commit = true};
  EXPECT_THROW(summary.advance(5), DeviceError);
  faults() = {};
  EXPECT_THROW(summary.forget(0.5), std::runtime_error);
  EXPECT_THROW(Summary(Context::cuda(), 1, 1, {.half_life = 1}).merge(summary), std::runtime_error);
}

}  // namespace
}  // namespace manybayes::tests
