// A verifying context must notice a pooling pass whose sums are slightly wrong.
#include "kernels/interface/pooling.hpp"

#include "tests/faults/faulty_backend.hpp"
#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

class VerifyingPooling : public testing::Test {
 protected:
  void TearDown() override { faults() = {}; }

  // What is found when one of `size` sums is too large by a millionth.
  static std::string finding(int place, int size, const std::function<void(const Context&)>& pool) {
    faults().in_pooled_sums = [=](std::vector<double>& sums) {
      if (std::ssize(sums) == size) sums[place] *= 1 + 1e-6;
    };
    const Context context = Context::cuda().verifying({.sample = 4});
    pool(context);
    const Verification report = context.verification();
    return report.passed() ? "nothing" : report.worst.call + " " + report.worst.quantity;
  }
};

TEST_F(VerifyingPooling, CatchesAWrongSum) {
  using kernels::PoolAnswer;
  const auto pool = [](const Context& context) {
    static_cast<void>(summarised(context, 6, Population().draw(Integers(6, 7))).pool({.max_steps = 1}));
  };
  const int size = PoolAnswer::size(2);
  EXPECT_EQ(finding(0, 0, pool), "nothing");
  EXPECT_EQ(finding(static_cast<int>(kernels::PoolSum::evidence), size, pool), "pool log_evidence");
  EXPECT_EQ(finding(static_cast<int>(kernels::PoolSum::by_shape), size, pool), "pool gradient");
  EXPECT_EQ(finding(static_cast<int>(kernels::PoolSum::log_total), size, pool), "pool moments");
  EXPECT_EQ(finding(PoolAnswer::start(kernels::PoolVector::by_mean, 2), size, pool), "pool gradient");
  EXPECT_EQ(finding(PoolAnswer::start(kernels::PoolVector::shift, 2), size, pool), "pool moments");
  EXPECT_EQ(finding(PoolAnswer::start(kernels::PoolMatrix::scores, 2), size, pool), "pool gradient");
  EXPECT_EQ(finding(PoolAnswer::start(kernels::PoolMatrix::precision, 2), size, pool), "pool curvature");
  EXPECT_EQ(finding(PoolAnswer::start(kernels::PoolMatrix::joint_precision, 2), size, pool), "pool curvature");
}

TEST_F(VerifyingPooling, CatchesAWronglyShrunkModel) {
  const Table table = Population().draw(Integers(6, 7));
  const Prior prior = summarised(Context::cpu(), 6, table).pool().prior;
  const auto shrinking_with = [&](const std::function<void(kernels::Tally&, std::span<double>)>& tamper) {
    // Only shrinking sets that part of the tally.
    faults().in_state = [&](std::int64_t /*model*/, kernels::Tally& tally, std::span<double> triangle) {
      if (tally.extra_dof != 0) tamper(tally, triangle);
    };
    const Context context = Context::cuda().verifying({.sample = 4});
    static_cast<void>(summarised(context, 6, table).condition(prior));
    faults() = {};
    const Verification report = context.verification();
    return report.passed() ? "nothing" : report.worst.call + " " + report.worst.quantity;
  };
  EXPECT_EQ(shrinking_with([](auto& /*tally*/, auto /*triangle*/) {}), "nothing");
  EXPECT_EQ(shrinking_with([](auto& /*tally*/, auto triangle) {
              for (double& entry : triangle.first(3)) entry *= slightly;
            }),
            "condition scale");
  EXPECT_EQ(shrinking_with([](auto& /*tally*/, auto triangle) { triangle[4] *= slightly; }), "condition mean");
  EXPECT_EQ(shrinking_with([](auto& /*tally*/, auto triangle) { triangle[5] *= slightly; }), "condition noise");
  EXPECT_EQ(shrinking_with([](auto& tally, auto /*triangle*/) { tally.extra_dof += 1e-6; }), "condition dof");
  EXPECT_EQ(shrinking_with([](auto& tally, auto /*triangle*/) { tally.log_weights += 1e-6; }),
            "condition log_evidence");
}

}  // namespace
}  // namespace manybayes::tests
