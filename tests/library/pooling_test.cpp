// The claims about pooling that rest on a backend's own pass. pooling_search_test.cpp has those about the search.
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

const PoolOptions by_likelihood{.method = PoolMethod::ml};

class Pooling : public BackendTest {};
MANYBAYES_RUN_ON(Pooling, every_backend());

// The groups' means are 2, 5 and 11, which vary by 14. The noise variance is 2, and accounts for 1 of that.
TEST_P(Pooling, BalancedGroupsGiveTheAnalysisOfVariance) {
  const Summary summary = summarised(context(), 3, {.x = Numbers(6, 1), .y = {1, 3, 4, 6, 10, 12}});
  const PooledPrior pooled = summary.pool(by_likelihood);
  EXPECT_TRUE(pooled.converged);
  EXPECT_TRUE(near({pooled.prior.mean()[0], pooled.prior.covariance()[0], pooled.prior.noise_variance().value_or(0)},
                   {6, 13, 2}, 1e-5));
  EXPECT_NEAR(pooled.log_evidence, -3 * (std::log(2 * M_PI) + 1) - 1.5 * std::log(2 * 28), 1e-9);

  // The restricted likelihood divides by 2 groups, and the mean's variance is a third of the means' 21.
  const Prior restricted = summary.pool({.method = PoolMethod::reml}).prior;
  const auto population = restricted.population(0.5).value_or(manybayes::Population());
  EXPECT_TRUE(near({restricted.covariance()[0], restricted.noise_variance().value_or(0)}, {20, 2}, 1e-4));
  EXPECT_TRUE(near({population.mean.at(0), population.standard_error.at(0), population.spread.at(0)},
                   {6, std::sqrt(7), std::sqrt(20)}, 1e-4));
  EXPECT_TRUE(near(population.upper, {6 + std::sqrt(7 * 2.0 / 3)}, 1e-4));
}

TEST_P(Pooling, SleepstudyMatchesLme4) {
  const char* const shared = std::getenv("MANYBAYES_SHARED_DIR");  // NOLINT(concurrency-mt-unsafe): no thread sets it.
  std::ifstream file(std::filesystem::path(shared != nullptr ? shared : "") / "data/sleepstudy.csv");
  if (!file) GTEST_SKIP() << "data/sleepstudy.csv is not in MANYBAYES_SHARED_DIR";
  Table table{.features = 2};
  file.ignore(100, '\n');
  char comma = 0;
  for (double row = 0, reaction = 0, days = 0, subject = 0;
       file >> row >> comma >> reaction >> comma >> days >> comma >> subject;) {
    table.x.insert(table.x.end(), {1, days});
    table.y.push_back(reaction);
  }
  ASSERT_EQ(table.size(), 180);

  const Prior prior = summarised(context(), 18, table).pool(by_likelihood).prior;
  const Numbers covariance = prior.covariance();
  EXPECT_NEAR(prior.mean()[0], 251.405, 5e-4);
  EXPECT_NEAR(prior.mean()[1], 10.467, 5e-4);
  EXPECT_NEAR(covariance[0], 565.52, 1e-2);
  EXPECT_NEAR(covariance[3], 32.682, 5e-4);
  EXPECT_NEAR(covariance[1], 11.055, 1e-3);
  EXPECT_NEAR(std::sqrt(prior.noise_variance().value_or(0)), 25.592, 5e-4);

  const Prior restricted = summarised(context(), 18, table).pool({.method = PoolMethod::reml}).prior;
  const auto population = restricted.population().value_or(manybayes::Population());
  EXPECT_TRUE(near(population.spread, {24.741, 5.922}, 1e-4));
  EXPECT_TRUE(near(population.standard_error, {6.825, 1.546}, 2e-4));
}

TEST_P(Pooling, NoNearbyPriorHasMoreEvidence) {
  Table table = Population().draw({9, 1, 14, 0, 2, 30, 7, 11, 5, 20, 8, 3});
  for (std::int64_t row = 0; row < table.size(); ++row) {
    table.weights.push_back(0.5 + static_cast<double>(row % 3));
    table.counts.push_back(0.25 * static_cast<double>(1 + row % 4));
  }
  const PooledPrior pooled = summarised(context(), 12, table).pool(by_likelihood);
  ASSERT_TRUE(pooled.converged);
  EXPECT_EQ(pooled.models, 11);

  const Summary summary = summarised(Context::reference(), 12, table);
  const Prior& best = pooled.prior;
  EXPECT_NEAR(total_evidence(summary.condition(best)), pooled.log_evidence, 1e-9);
  const auto expect_lower = [&](const Numbers& mean, const Numbers& covariance, double factor) {
    const Prior prior = Prior::normal({mean, covariance, {}, {}, factor * best.noise_variance().value_or(0)});
    EXPECT_LT(total_evidence(summary.condition(prior)), pooled.log_evidence);
  };
  for_each_neighbour(best, [&](const Numbers& mean, const Numbers& covariance) { expect_lower(mean, covariance, 1); });
  for (const double factor : {0.99, 1.01}) expect_lower(best.mean(), best.covariance(), factor);
}

TEST_P(Pooling, ExactFitsAreCountedAndTakePart) {
  Table table = Population().draw({6, 9, 4, 12, 5});
  const auto add = [&](std::int64_t model, const Numbers& feature, const Numbers& y) {
    for (std::size_t row = 0; row < y.size(); ++row) {
      table.x.insert(table.x.end(), {1, feature[row]});
      table.y.push_back(y[row]);
      table.ids.push_back(model);
    }
  };
  add(5, {1, 2, 3}, {0, 0, 0});
  add(6, {1, 2, 3, 7}, {0.1, 0.2, 0.3, 0.7});
  add(7, {0.3, 0.3}, {1.7, 1.7});  // Two rows, but a rank of one.
  add(8, {0.3, 0.3}, {1, 2});      // Its residual may lie in the row of the missing pivot.
  add(9, {1, 2}, {1, 3});
  const Summary summary = summarised(context(), 11, table);
  const PooledPrior pooled = summary.pool({.max_steps = 3});
  EXPECT_EQ((Integers{pooled.models, pooled.exact_fits}), (Integers{10, 3}));
  const Posterior posterior = summary.condition(pooled.prior);
  EXPECT_NEAR(total_evidence(posterior), pooled.log_evidence, 1e-9);
  EXPECT_EQ(describe(posterior).status, Statuses(11, Status::ok));
  for (const double noise_sd : describe(posterior).noise_sd) EXPECT_GT(noise_sd, 0.1);
}

TEST_P(Pooling, ASegmentLearnsFromItsOwnModelsOrBorrows) {
  const Table table = Population().draw({5, 8, 6, 7, 9, 4});
  const Summary summary = summarised(context(), 6, table);
  const PoolOptions options{.max_steps = 1};
  const Integers segments = {2, 0, 2, 2, 0, 2};
  const SegmentPriors priors = summary.pool_segments(place_indices(segments, layouts().back()), options);
  ASSERT_EQ(priors.segments.size(), 3);

  const Integers members = {0, 2, 3, 5};
  EXPECT_EQ(numbers_of(priors.segments[2]), numbers_of(summary.select(members).pool(options)));
  EXPECT_TRUE(priors.segments[0].borrowed && priors.segments[1].borrowed && !priors.segments[2].borrowed);
  EXPECT_EQ((Integers{priors.segments[0].models, priors.segments[1].models}), (Integers{2, 0}));
  const Posterior posterior = summary.condition(priors.table);
  EXPECT_EQ(priors.segments[0].prior.mean(), posterior.default_prior().mean());
  EXPECT_NEAR(total_evidence(posterior), priors.segments[0].log_evidence + priors.segments[2].log_evidence, 1e-9);
}

class TunedPooling : public BackendTest {
 protected:
  void expect_verified(std::int64_t features, Element state, const Integers& lengths) const {
    SCOPED_TRACE(features);
    const Context verifying = context().verifying({.sample = VerifyOptions::all});
    const Table table = generate({.features = features,
                                  .lengths = lengths,
                                  .data = {Data::easy, Data::collinear, Data::close_fit},
                                  .weighted = features % 2 == 1});
    const PoolOptions options{.noise = features == 8 ? PooledNoise::common : PooledNoise::own, .max_steps = 1};
    const Summary summary = summarised(verifying, std::ssize(lengths), table, {state});
    EXPECT_EQ(summary.condition(summary.pool(options).prior).models(), summary.models());
    EXPECT_TRUE(verified(verifying));
  }
};
MANYBAYES_RUN_ON(TunedPooling, tuned_backends());

TEST_P(TunedPooling, EveryPassAgreesWithTheReference) {
  expect_verified(1, Element::float64, {3, 0, 1, 9, 4, 4, 2, 7, 5, 6, 2, 3, 8, 2, 4, 3, 5, 2, 6});
  expect_verified(3, Element::float32, {9, 1, 0, 12, 3});
  expect_verified(8, Element::float64, {20, 30, 4});
  expect_verified(17, Element::float64, {40, 5});
}

TEST_P(TunedPooling, SoDoesEveryPassWithAnInterceptAndWeights) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  Table table = Population{.mean = {1, -2, 3}, .spread = {1, 0.5, 0.1}}.draw({9, 1, 14, 0, 2, 7});
  for (std::int64_t row = 0; row < table.size(); ++row) table.weights.push_back(0.5 + static_cast<double>(row % 3));
  table.y.back() = 1e4;
  const Summary summary = summarised(verifying, 6, table);
  const PooledPrior pooled = summary.pool({.max_steps = 2});
  EXPECT_EQ(pooled.far_models, Integers{5});
  EXPECT_EQ(describe(summary.condition(pooled.prior)).status, Statuses(6, Status::ok));
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedPooling, LargeModelsAgreeWithTheReference) {
  expect_verified(16, Element::float32, {50, 20, 3});
  expect_verified(54, Element::float64, {120, 9});
}

class CpuPooling : public BackendTest {};
MANYBAYES_RUN_ON(CpuPooling, {"cpu"});

TEST_P(CpuPooling, TheThreadsDoNotAffectTheBits) {
  const Table table = Population().draw(Integers(33'001, 3));
  const auto on = [&](int threads) { return numbers_of(summarised(Context::cpu({threads}), 33'001, table).pool()); };
  EXPECT_EQ(on(1), on(3));
}

}  // namespace
}  // namespace manybayes::tests
