#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

Table clicks(const Integers& lengths, std::int64_t features = 2) {
  Population population{Numbers(features, 0.3), Numbers(features, 1.5 / std::sqrt(features)), inf, Family::logistic};
  return population.draw(lengths);
}

double evidence_under(const Prior& prior, std::int64_t models, const Rows& rows) {
  Posterior posterior(Context::cpu(), models, prior);
  posterior.fit(rows);
  return total_evidence(posterior);
}

class LogisticPooling : public BackendTest {};
MANYBAYES_RUN_ON(LogisticPooling, every_backend());

TEST_P(LogisticPooling, ALargeSearchEndsWhereNoNearbyPriorHasMoreEvidence) {
  Table table = clicks({20, 1, 30, 0, 25, 2, 18, 33, 24, 16});
  Numbers offsets;
  for (std::int64_t row = 0; row < table.size(); ++row) {
    table.counts.push_back(static_cast<double>((row + 1) % 4));
    offsets.push_back(0.2 * static_cast<double>(row % 5));
  }
  Rows rows = table.rows();
  rows.logit_offsets = offsets;
  const PooledPrior pooled = pool_logistic(context(), 10, rows);
  ASSERT_TRUE(pooled.converged && !pooled.unbounded);
  EXPECT_NEAR(evidence_under(pooled.prior, 10, rows), pooled.log_evidence, 1e-7);
  for_each_neighbour(pooled.prior, [&](const Numbers& mean, const Numbers& covariance) {
    EXPECT_LT(evidence_under(Prior::logistic({mean, covariance}), 10, rows), pooled.log_evidence);
  });
}

class TunedLogisticPooling : public BackendTest {
 protected:
  void expect_verified(const Table& table, std::int64_t models, const Layout& layout) const {
    const Context verifying = context().verifying({.sample = 3});
    EXPECT_EQ(pool_logistic(verifying, models, Placed(table, layout).rows(), {.max_steps = 1}).steps, 1);
    EXPECT_TRUE(verified(verifying));
  }
};
MANYBAYES_RUN_ON(TunedLogisticPooling, tuned_backends());

TEST_P(TunedLogisticPooling, EveryPassAgreesWithTheReference) {
  expect_verified(clicks({9, 0, 17, 3}).shuffled(1), 4, layouts().back());
  Table by_offsets = clicks({40, 50}, 17);
  by_offsets.ids.clear();
  by_offsets.offsets = {0, 40, 90};
  expect_verified(by_offsets, 2, layouts().front());
}

TEST_P(TunedLogisticPooling, LargeUniformGroupsAgreeWithTheReference) {
  Table uniform = clicks({50, 50, 50}, 16);
  uniform.ids.clear();
  expect_verified(uniform, 3, layouts().back());
}

TEST(LogisticPoolingSearch, ItRecoversThePopulationWhateverTheUnits) {
  Table table = clicks(Integers(3000, 40));
  const PooledPrior plain = pool_logistic(Context::cpu(), 3000, table.rows());
  const Numbers covariance = plain.prior.covariance();
  EXPECT_TRUE(near({covariance[0], covariance[1], covariance[3]}, {1.125, 0, 1.125}, 0.15));
  for (const double mean : plain.prior.mean()) EXPECT_NEAR(mean, 0.3, 0.07);

  for (std::int64_t row = 0; row < table.size(); ++row) table.x[2 * row + 1] = 1.7e9 + 1e5 * table.x[2 * row + 1];
  const PooledPrior timestamps = pool_logistic(Context::cpu(), 3000, table.rows());
  EXPECT_TRUE(timestamps.converged);
  EXPECT_NEAR(timestamps.log_evidence, plain.log_evidence, 1e-5);
}

TEST(LogisticPoolingSearch, SeparableAndOneClassGroupsCountAndABadRowDoesNot) {
  Table table = clicks(Integers(20, 12));
  for (std::int64_t row = 0; row < 12; ++row) {
    table.y[row] = 0;
    table.y[12 + row] = table.x[2 * (12 + row) + 1] > 0 ? 1 : 0;
  }
  table.y.back() = 2;
  const PooledPrior pooled = pool_logistic(Context::cpu(), 20, table.rows());
  EXPECT_TRUE(pooled.converged && !pooled.unbounded);
  EXPECT_EQ(pooled.models, 20);
  EXPECT_NEAR(pooled.log_evidence, pool_logistic(Context::cpu(), 20, table.slice(0, 239).rows()).log_evidence, 1e-6);
}

TEST(LogisticPoolingSearch, GroupsOfOneRowDoNotLeadToLaplacesFalsePeak) {
  const Table table = Population{{0, 1}, {1, 0}, inf, Family::logistic}.draw(Integers(1000, 1));
  const Prior prior = pool_logistic(Context::cpu(), 1000, table.rows()).prior;
  EXPECT_NEAR(prior.mean()[1], 1, 0.4);
  const Prior false_peak = Prior::logistic({.mean = {0, 12}, .covariance = {5, 1300}});
  EXPECT_GT(evidence_under(false_peak, 1000, table.rows()), evidence_under(prior, 1000, table.rows()));
}

// Laplace's evidence rises all the way to a mean of -8 and a standard deviation of 7.
TEST(LogisticPoolingSearch, RareEventsInTinyGroupsGetAStandInForTheFalsePeak) {
  const Table table = Population{{-4}, {2}, inf, Family::logistic}.draw(Integers(2500, 2));
  const PooledPrior pooled = pool_logistic(Context::cpu(), 2500, table.rows());
  EXPECT_TRUE(pooled.unbounded && !pooled.converged);
  EXPECT_NEAR(pooled.prior.mean()[0], -4, 0.6);
  EXPECT_NEAR(pooled.prior.covariance()[0], 1.5 * 1.5, 1e-6);
  EXPECT_NEAR(evidence_under(pooled.prior, 2500, table.rows()), pooled.log_evidence, 1e-6);
}

TEST(LogisticPoolingSearch, AWidePriorStandsIfTheRowsOrTheFloorCallForIt) {
  const Table table = Population{{0}, {4}, inf, Family::logistic}.draw(Integers(2500, 10));
  const PooledPrior wide = pool_logistic(Context::cpu(), 2500, table.rows());
  EXPECT_TRUE(wide.converged);
  EXPECT_NEAR(std::sqrt(wide.prior.covariance()[0]), 4, 0.5);
  EXPECT_TRUE(pool_logistic(Context::cpu(), 2500, table.rows(), {.variance_floor = 100}).converged);
}

// A slope is then vague at the scale of the whole table, though each model is sure of its own rows.
TEST(LogisticPoolingSearch, FeaturesOfAnotherScaleInEachGroupMakeNoFalsePeak) {
  Table table = Population{{0, 0}, {1, 1}, inf, Family::logistic}.draw(Integers(100, 60));
  for (std::int64_t row = 0; row < table.size(); ++row) table.x[2 * row + 1] *= table.ids[row] < 2 ? 300 : 1;
  const PooledPrior pooled = pool_logistic(Context::cpu(), 100, table.rows());
  EXPECT_TRUE(pooled.converged && !pooled.unbounded && !pooled.collapsed);
  EXPECT_NEAR(pooled.prior.covariance()[3], 1, 0.4);
}

TEST(LogisticPoolingSearch, AMaximumAtInfinityIsReportedWithAFiniteStandIn) {
  Table separable = clicks(Integers(10, 10));
  Table all_zero = separable;
  for (std::int64_t row = 0; row < 100; ++row) separable.y[row] = separable.x[2 * row + 1] > 0 ? 1 : 0;
  all_zero.y.assign(100, 0);
  for (const Table& table : {separable, all_zero}) {
    const PooledPrior pooled = pool_logistic(Context::cpu(), 10, table.rows());
    EXPECT_TRUE(pooled.unbounded && !pooled.converged);
    EXPECT_NEAR(evidence_under(pooled.prior, 10, table.rows()), pooled.log_evidence, 1e-7);
    EXPECT_GT(pooled.log_evidence, -10);  // Guessing would give -69.
    for (const double mean : pooled.prior.mean()) EXPECT_LT(std::abs(mean), 30);
    EXPECT_GT(pooled.prior.covariance()[0], 0.1);
  }
}

TEST(LogisticPoolingSearch, MisuseIsRefused) {
  Table table = clicks({3, 3});
  EXPECT_EQ(misuse_of([&] { pool_logistic(Context::cpu(), 2, table.rows(), {.as_of = 1}); }),
            "pool_logistic: it takes no times; age the rows through their counts");
  table.y.assign(6, 2);
  EXPECT_THROW(pool_logistic(Context::cpu(), 2, table.rows()), NothingToPool);
  table.weights.assign(6, 1);
  EXPECT_THROW(pool_logistic(Context::cpu(), 2, table.rows()), std::invalid_argument);
}

}  // namespace
}  // namespace manybayes::tests
