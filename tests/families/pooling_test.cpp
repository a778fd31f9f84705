// The pooled prior and the dispersion, against the populations that the rows were drawn from.
#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

struct PooledFamily {
  Posterior posterior;
  PooledPrior pooled;
};

PooledFamily pool_family(Family family, std::int64_t models, const Table& table, const PoolOptions& options = {},
                         const Context& context = Context::cpu()) {
  Posterior posterior(context, models, Prior::flat(table.features, family));
  PooledPrior pooled = posterior.update_pooled(table.rows(), options);
  return {std::move(posterior), std::move(pooled)};
}

double sum_of(const Numbers& numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

double typical_miss(const Numbers& found, const Numbers& truth) {
  double sum = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) sum += (found[i] - truth[i]) * (found[i] - truth[i]);
  return std::sqrt(sum / static_cast<double>(truth.size()));
}

double coverage_of(const Described& models, const Numbers& truth) {
  double covered = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    covered += std::abs(models.mean[i] - truth[i]) < 1.96 * models.standard_error[i] ? 1 : 0;
  }
  return covered / static_cast<double>(truth.size());
}

// The means are within four of their standard errors, and the spreads within a share of theirs.
void expect_the_population(const Prior& prior, const Population& truth, double share) {
  const manybayes::Population learned = prior.population().value_or(manybayes::Population());
  ASSERT_TRUE(near(learned.spread, truth.spread, share));
  for (std::size_t j = 0; j < truth.mean.size(); ++j) {
    EXPECT_NEAR(learned.mean[j], truth.mean[j], 4 * learned.standard_error[j]);
    EXPECT_LT(learned.standard_error[j], truth.spread[j] / 5);
  }
}

class FamilyPooling : public BackendTest {};
MANYBAYES_RUN_ON(FamilyPooling, {"reference", "cpu"});

TEST_P(FamilyPooling, ByLaplaceTheSearchEndsWhereNoNearbyPriorHasMoreEvidence) {
  for (const Family family : linked_families) {
    SCOPED_TRACE(family);
    Table table = Population{{0.3, 0.3}, {1, 1}, inf, family}.draw({20, 1, 30, 0, 25, 2, 18, 33, 24, 16});
    for (std::int64_t row = 0; row < table.size(); ++row) {
      table.counts.push_back(static_cast<double>((row + 1) % 4));
      table.logit_offsets.push_back(0.2 * static_cast<double>(row % 5));
    }
    const auto [posterior, pooled] = pool_family(family, 10, table, {.method = PoolMethod::laplace}, context());
    ASSERT_TRUE(pooled.converged && !pooled.unbounded);
    EXPECT_NEAR(total_evidence(posterior), pooled.log_evidence, 1e-5);
    const auto evidence_under = [&](const Numbers& mean, const Numbers& covariance, double factor = 1) {
      const double dispersion = factor * pooled.prior.dispersion().value_or(nan);
      Posterior other(Context::cpu(), 10, Prior::of_family({family, mean, covariance, {}, {}, dispersion}));
      other.fit(table.rows(), by_laplace);
      return total_evidence(other);
    };
    for_each_neighbour(pooled.prior, [&](const Numbers& mean, const Numbers& covariance) {
      EXPECT_LT(evidence_under(mean, covariance), pooled.log_evidence);
    });
    for (const double factor : {0.99, 1.01}) {
      if (!pooled.prior.dispersion()) break;
      EXPECT_LT(evidence_under(pooled.prior.mean(), pooled.prior.covariance(), factor), pooled.log_evidence);
    }
  }
}

class TunedFamilyPooling : public BackendTest {};
MANYBAYES_RUN_ON(TunedFamilyPooling, {"cpu", "cuda"});

TEST_P(TunedFamilyPooling, EveryPassAgreesWithTheReference) {
  for (const auto& [family, method] :
       {std::pair{Family::logistic, PoolMethod::laplace}, {Family::negative_binomial, PoolMethod::bayes}}) {
    const Context verifying = context().verifying({.sample = 2});
    const Table table = modest_population(family).draw({9, 0, 12, 3}).shuffled(1);
    Posterior posterior = fitted(verifying, 4, family_prior(family, 2), table.slice(0, 8));
    const Placed later(table.slice(8, 24), layouts().back());
    EXPECT_EQ(posterior.update_pooled(later.rows(), {.max_steps = 1, .method = method}).steps, 1);
    EXPECT_TRUE(verified(verifying)) << family;
  }
}

TEST(FamilyPoolingSearch, ItRecoversThePopulationAndTheDispersionAndItsIntervalsCover) {
  for (const Family family : iterated_families) {
    SCOPED_TRACE(family);
    const Population population = modest_population(family);
    Numbers truth;
    const auto [posterior, pooled] = pool_family(family, 500, population.draw(Integers(500, 25), 1, &truth));
    EXPECT_TRUE(pooled.converged && !pooled.unbounded);
    EXPECT_EQ(pooled.models, 500);
    expect_the_population(pooled.prior, population, 0.15);
    EXPECT_NEAR(coverage_of(describe(posterior), truth), 0.95, 0.025);
    EXPECT_NEAR(total_evidence(posterior), pooled.log_evidence, 1e-3);
    if (!facts_of(family).has_dispersion) continue;
    const double error = pooled.prior.dispersion_error() / std::sqrt(500 * 25);
    EXPECT_LT(error, 0.05);
    EXPECT_NEAR(std::log(pooled.prior.dispersion().value_or(nan) / population.dispersion), 0, 4 * error);
  }
}

TEST(FamilyPoolingSearch, TheUnitsOfAFeatureOrOfANumberMakeNoDifference) {
  for (const Family family : iterated_families) {
    SCOPED_TRACE(family);
    Table table = modest_population(family).draw(Integers(40, 20));
    const Numbers plain = predict(pool_family(family, 40, table).posterior, table).mean;
    const double unit = family == Family::student_t ? 1e-8 : 1;
    for (std::int64_t row = 0; row < table.size(); ++row) table.x[2 * row + 1] = 1.7e9 + 1e5 * table.x[2 * row + 1];
    for (double& y : table.y) y *= unit;
    Numbers raw = predict(pool_family(family, 40, table).posterior, table).mean;
    for (double& mean : raw) mean /= unit;
    EXPECT_LT(typical_miss(raw, plain), 0.005);
  }
}

TEST(FamilyPoolingSearch, RareEventsInTinyGroupsArePredictedAtTheirTrueRate) {
  for (const Family family : {Family::logistic, Family::poisson}) {
    const Table table = Population{{-4}, {1.2}, inf, family}.draw(Integers(2000, 5));
    const auto [posterior, pooled] = pool_family(family, 2000, table);
    EXPECT_TRUE(pooled.converged);
    EXPECT_TRUE(near({sum_of(predict(posterior, table).mean)}, {sum_of(table.y)}, 0.01)) << family;
    EXPECT_TRUE(near(predict(posterior, {.x = {1}, .ids = {-1}}).mean, {sum_of(table.y) / 1e4}, 0.1)) << family;
  }
}

TEST(FamilyPoolingSearch, HugeCountsOfTrialsLeaveTheRateRight) {
  std::mt19937_64 random(1);
  Table table{.x = Numbers(300, 1), .ids = range(0, 300)};
  for (std::int64_t model = 0; model < 300; ++model) {
    const double trials = table.counts.emplace_back(std::pow(10, 5 + model % 4));
    const double rate = std::exp(std::normal_distribution(-18.0, 2.0)(random));
    table.y.push_back(std::poisson_distribution(rate * trials)(random) / trials);
  }
  const auto [posterior, pooled] = pool_family(Family::logistic, 300, table);
  EXPECT_TRUE(pooled.converged);
  const Numbers rates = predict(posterior, table).mean;
  const auto events = [&](const Numbers& shares) {
    return std::inner_product(shares.begin(), shares.end(), table.counts.begin(), 0.0);
  };
  EXPECT_TRUE(near({events(rates)}, {events(table.y)}, 0.05));
  EXPECT_NEAR(std::log(predict(posterior, {.x = {1}, .ids = {-1}}).mean[0]), -16, 1);
}

TEST(FamilyPoolingSearch, TwoPercentOfGrossOutliersCostAStudentTLittleAndALinearModelMuch) {
  Numbers truth;
  Table table = Population{{1, -2}, {1, 0.5}, inf}.draw(Integers(150, 30), 1, &truth);
  const auto miss = [&] {
    return typical_miss(describe(pool_family(Family::student_t, 150, table).posterior).mean, truth);
  };
  const auto linear_miss = [&] {
    const Summary summary = summarised(Context::cpu(), 150, table);
    return typical_miss(describe(summary.condition(summary.pool().prior)).mean, truth);
  };
  const double clean = miss();
  EXPECT_LT(clean, 1.15 * linear_miss());
  const Numbers y = table.y;
  for (const double size : {30.0, 1e4}) {
    std::mt19937_64 random(2);
    table.y = y;
    for (double& each : table.y) each += random() % 50 == 0 ? size * static_cast<double>(1 + random() % 3) : 0;
    EXPECT_LT(miss(), 1.3 * clean) << size;
    EXPECT_GT(linear_miss(), 2 * clean) << size;
  }
}

TEST(FamilyPoolingSearch, AfterASmallFirstTableThePriorIsLearnedAgainByUpdatesAndAfterMerges) {
  for (const Family family : iterated_families) {
    SCOPED_TRACE(family);
    const Population population = modest_population(family);
    const Table table = population.draw(Integers(300, 20));
    const Table first = table.pick({0, 1, 20, 21, 40, 41, 60, 61});
    const auto [one_fit, whole] = pool_family(family, 300, table);

    Posterior updated = pool_family(family, 300, first).posterior;
    Posterior merged = updated.copy_to(updated.context());
    merged.merge(one_fit);
    for (const Prior& prior : {updated.update_pooled(table.rows()).prior, merged.update_pooled({}).prior}) {
      expect_the_population(prior, population, 0.2);
    }
    const Described expected = describe(one_fit, {.ids = range(4, 300)});
    EXPECT_TRUE(within_errors(describe(updated, {.ids = range(4, 300)}), expected, 0.1));
  }
}

TEST(FamilyPoolingSearch, WhatEarlierRowsSaidOfTheDispersionCountsUntilTheyAreForgotten) {
  for (const Family family : {Family::negative_binomial, Family::student_t}) {
    const auto rows_with = [&](double dispersion, std::uint64_t seed) {
      return Population{{3}, {0}, inf, family, dispersion}.draw(Integers(20, 100), seed);
    };
    for (const auto& [factor, expected] : {std::pair{1.0, 0.4}, {1e-6, 0.5}}) {
      Posterior posterior = pool_family(family, 20, rows_with(0.32, 1)).posterior;
      posterior.forget(factor);
      const Prior prior = posterior.update_pooled(rows_with(0.5, 2).rows()).prior;
      EXPECT_TRUE(near({prior.dispersion().value_or(nan)}, {expected}, 0.1)) << family << ", " << factor;
    }
  }
}

TEST(FamilyPoolingSearch, ShardsPoolAsOne) {
  for (const Family family : iterated_families) {
    const Table table = modest_population(family).draw(Integers(30, 12));
    const Prior flat = Prior::flat(2, family);
    const std::array tables = {table.slice(0, 12), table.slice(12, 360)};
    const Posterior shard(Context::cpu(), 30, flat);
    const auto ask = [&](const Numbers& question) {
      return std::vector{shard.answer_pooling(question, tables[0].rows()),
                         shard.answer_pooling(question, tables[1].rows())};
    };
    const PooledPrior apart = pool_shards(2, ask, {.start = flat});
    const auto [posterior, pooled] = pool_family(family, 30, table);
    EXPECT_EQ(apart.models, 30);
    EXPECT_NEAR(apart.log_evidence, pooled.log_evidence, 0.01) << family;
    EXPECT_TRUE(within_errors(describe(fitted(Context::cpu(), 30, apart.prior, table)), describe(posterior), 0.02))
        << family;
  }
}

TEST(FamilyPoolingSearch, OneOrTwoGroupsGetAWeakProperPriorAndStillLearnTheDispersion) {
  for (const Family family : iterated_families) {
    for (const std::int64_t models : {1, 2}) {
      SCOPED_TRACE(testing::Message() << family << ", " << models);
      const Table table = modest_population(family).draw(Integers(models, 600));
      const auto [posterior, pooled] = pool_family(family, models, table);
      EXPECT_TRUE(pooled.converged && !pooled.prior.population());
      const double dispersion = pooled.prior.dispersion().value_or(usual_dispersion);
      EXPECT_NEAR(std::log(dispersion / usual_dispersion), 0,
                  4 * pooled.prior.dispersion_error() / std::sqrt(table.size()));
      const Posterior flat = fitted(Context::cpu(), models, family_prior(family, 2, inf, 0, dispersion), table);
      EXPECT_TRUE(within_errors(describe(posterior), describe(flat), 0.1));
    }
  }
}

TEST(FamilyPoolingSearch, OnlyDispersionKeepsTheCoefficientsPrior) {
  for (const Family family : {Family::negative_binomial, Family::student_t}) {
    for (const double dispersion : {0.1, 4.0}) {
      const Table table = Population{{2, 0}, {0.5, 0.5}, inf, family, dispersion}.draw(Integers(30, 80));
      const Prior given = family_prior(family, 2, 4, 0, nan);
      Posterior posterior(Context::cpu(), 30, given);
      const Prior learned = posterior.update_pooled(table.rows(), {.only_dispersion = true}).prior;
      EXPECT_TRUE(near(learned.covariance(), given.covariance()));
      EXPECT_TRUE(near({learned.dispersion().value_or(nan)}, {dispersion}, 0.15)) << family;
    }
  }
}

TEST(FamilyPoolingSearch, SeparatedClassesLoseNoRowAndAreUnboundedOnlyByLaplace) {
  Table separated = modest_population(Family::logistic).draw(Integers(10, 10));
  Table all_zero = separated;
  for (std::int64_t row = 0; row < 100; ++row) separated.y[row] = separated.x[2 * row + 1] > 0 ? 1 : 0;
  all_zero.y.assign(100, 0);
  for (const Table& table : {separated, all_zero}) {
    for (const PoolMethod method : {PoolMethod::bayes, PoolMethod::laplace}) {
      const auto [posterior, pooled] = pool_family(Family::logistic, 10, table, {.method = method});
      EXPECT_EQ(pooled.unbounded, method == PoolMethod::laplace);
      EXPECT_EQ(describe(posterior).status, Statuses(10, Status::ok));
      EXPECT_EQ(describe(posterior).rejected_rows, Numbers(10, 0));
      EXPECT_LT(typical_miss(predict(posterior, table).mean, table.y), 0.2);
    }
  }
}

TEST(FamilyPoolingSearch, ABadRowCostsOnlyItself) {
  Table table = modest_population(Family::logistic).draw(Integers(20, 12));
  table.y.back() = 2;
  const PooledPrior pooled = pool_logistic(Context::cpu(), 20, table.rows());
  EXPECT_EQ(pooled.models, 20);
  EXPECT_NEAR(pooled.log_evidence, pool_family(Family::logistic, 20, table.slice(0, 239)).pooled.log_evidence, 1e-6);
}

// A slope is then vague at the scale of the whole table, though each model is sure of its own rows.
TEST(FamilyPoolingSearch, FeaturesOfAnotherScaleInSomeGroupsLeaveTheOthersTheirPrior) {
  Table table = Population{{0, 0}, {1, 1}, inf, Family::logistic}.draw(Integers(100, 60));
  for (std::int64_t row = 0; row < table.size(); ++row) table.x[2 * row + 1] *= table.ids[row] < 2 ? 300 : 1;
  const PooledPrior pooled = pool_logistic(Context::cpu(), 100, table.rows());
  EXPECT_TRUE(pooled.converged);
  EXPECT_NEAR(pooled.prior.covariance()[3], 1, 0.4);
}

// Its feature has this value in the first row, which saw nothing, and is only noise in the rest.
Table with_a_rare_value(Family family, double value, double noise = 0) {
  Table table = Population{{1, 0}, {0.3, 0}, inf, family}.draw(Integers(20, 100));
  for (std::int64_t row = 0; row < table.size(); ++row) table.x[2 * row + 1] *= noise;
  table.x[1] = value;
  table.y[0] = 0;
  return table;
}

testing::AssertionResult has_a_modest_effect(const Posterior& posterior, double value) {
  const Numbers means = predict(posterior, {.features = 2, .x = {1, 0, 1, value}, .ids = {19, 19}}).mean;
  if (means[1] > means[0] / 20 && means[1] < 3 * means[0]) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the mean goes from " << means[0] << " to " << means[1];
}

TEST(FamilyPoolingSearch, OneRareValueOfAnySizeSaysLittleOfAnotherKey) {
  for (const Family family : linked_families) {
    for (const auto& [value, noise] : {std::pair{0.3, 0.0}, {-4e6, 0}, {0.3, 2e-3}}) {
      SCOPED_TRACE(testing::Message() << family << ", " << value << ", " << noise);
      Posterior posterior = pool_family(family, 20, with_a_rare_value(family, value, noise)).posterior;
      EXPECT_TRUE(has_a_modest_effect(posterior, value));
      posterior.update_pooled({});
      EXPECT_TRUE(has_a_modest_effect(posterior, value));
    }
  }
}

TEST(FamilyPoolingSearch, ARareValueKeepsItsUnitThroughMergesAndShards) {
  Table table = with_a_rare_value(Family::poisson, 0.3);
  table.x[2 * 1000 + 1] = 0.01;
  const std::array parts = {table.slice(0, 600), table.slice(600, 2000)};
  Posterior merged = pool_family(Family::poisson, 20, parts[1]).posterior;
  merged.merge(pool_family(Family::poisson, 20, parts[0]).posterior);
  merged.update_pooled({});
  EXPECT_TRUE(has_a_modest_effect(merged, 0.3));

  const Prior flat = Prior::flat(2, Family::poisson);
  const Posterior shard(Context::cpu(), 20, flat);
  const auto ask = [&](const Numbers& question) {
    return std::vector{shard.answer_pooling(question, parts[0].rows()),
                       shard.answer_pooling(question, parts[1].rows())};
  };
  EXPECT_TRUE(has_a_modest_effect(fitted(Context::cpu(), 20, pool_shards(2, ask, {.start = flat}).prior, table), 0.3));
}

TEST(FamilyPoolingSearch, AWildValueDoesNotFlattenTheSlopeThatTheOthersShow) {
  for (const Family family : linked_families) {
    for (const std::int64_t models : {1, 20}) {
      Table table = Population{{1, -0.7}, {0, 0}, inf, family}.draw(Integers(models, 2000 / models));
      const Described clean = describe(pool_family(family, models, table).posterior);
      table.x[1] = 40;
      table.y[0] = 0;
      const Described found = describe(pool_family(family, models, table).posterior);
      EXPECT_NEAR(found.mean.back(), clean.mean.back(), clean.standard_error.back()) << family << ", " << models;
    }
  }
}

TEST_P(FamilyPooling, UnderTheWeakPriorACountThatNoRowsBoundIsUnidentified) {
  // The first model has counts, the second has only zeros, and the third has no rows.
  Table table = Population{{1, 0.3}, {0, 0}, inf, Family::poisson}.draw({20, 20, 0});
  std::fill(table.y.begin() + 20, table.y.end(), 0);
  Posterior posterior = pool_family(Family::poisson, 3, table, {}, context()).posterior;
  const Table queries{.features = 2, .x = {1, 0, 1, 0, 1, 0, 1, 0, 1, 100}, .ids = {0, 1, 2, -1, 0}};
  const auto found = predict(posterior, queries);
  using enum Status;
  EXPECT_EQ(found.status, (Statuses{ok, ok, unidentified, unidentified, unidentified}));
  EXPECT_NEAR(found.mean[0], std::exp(1), 1);
  EXPECT_LT(found.mean[1], 0.05);
  EXPECT_TRUE(std::isnan(found.mean[3]));
  posterior.forget(1e-6);
  EXPECT_EQ(predict(posterior, queries).status, Statuses(5, unidentified));
}

TEST_P(FamilyPooling, AStudentTWhoseRowsAreMostlyOutliersHasNotConverged) {
  Table table = Population{{0, 0}, {0, 0}, inf, Family::student_t}.draw({40, 40, 40, 1});
  for (std::int64_t row = 0; row < 40; ++row) {
    table.y[row] *= 100;
    table.y[40 + row] += row % 4 == 0 ? 100 : 0;
  }
  table.y.back() = 1e4;
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  Posterior posterior = fitted(verifying, 4, family_prior(Family::student_t, 2, 4), table);
  using enum Status;
  EXPECT_EQ(describe(posterior).status, (Statuses{not_converged, ok, ok, ok}));
  EXPECT_EQ(describe(posterior.condition(posterior.default_prior())).status, (Statuses{not_converged, ok, ok, ok}));
  EXPECT_TRUE(verified(verifying));
}

// Its two clusters are so far apart that the maximum between them is about to split.
TEST_P(TunedFamilyPooling, AStudentTReachesAMaximumThatIsNearlyFlat) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  Table table{.x = Numbers(10, 1), .y = {}, .ids = {}};
  for (std::int64_t model = 0; model < 5; ++model) {
    table.y.insert(table.y.end(), {0, 1.98 + 0.005 * static_cast<double>(model)});
    table.counts.insert(table.counts.end(), {1000, 1000.1});
    table.ids.insert(table.ids.end(), {model, model});
  }
  EXPECT_EQ(describe(fitted(verifying, 5, family_prior(Family::student_t, 1, 100), table)).status,
            Statuses(5, Status::ok));
  EXPECT_TRUE(verified(verifying));
}

TEST(FamilyPoolingSearch, RowsThatMostlyFitExactlyHaveNoScaleUnlessAllDo) {
  for (const std::int64_t models : {1, 10}) {
    Table table = Population{{5, 0}, {0, 0}, inf, Family::student_t}.draw(Integers(models, 100));
    for (std::int64_t row = 0; row < table.size(); row += 2) table.y[row] = 5;
    EXPECT_GT(pool_family(Family::student_t, models, table).pooled.prior.dispersion(), 0.1);
    for (std::int64_t row = 0; row < table.size(); ++row) table.y[row] = row % 10 == 1 ? table.y[row] : 5;
    EXPECT_THROW(pool_family(Family::student_t, models, table), NothingToPool);
    table.y.assign(table.size(), 5);
    auto [posterior, pooled] = pool_family(Family::student_t, models, table);
    EXPECT_LT(pooled.prior.dispersion(), 1e-9);
    const Table noisy = Population{{6, 0}, {0, 0}, inf, Family::student_t}.draw(Integers(models, 600));
    EXPECT_THROW(posterior.update_pooled(noisy.rows()), NothingToPool);
  }
}

TEST(FamilyPoolingSearch, MisuseIsRefusedAndChangesNothing) {
  Table table = modest_population(Family::logistic).draw({3, 3});
  EXPECT_EQ(misuse_of([&] { pool_logistic(Context::cpu(), 2, table.rows(), {.as_of = 1}); }),
            "pool_logistic: it takes no times; age the rows through their counts");
  Posterior posterior(Context::cpu(), 2, Prior::flat(2, Family::poisson));
  const std::string before = posterior.to_bytes();
  const auto of_pooling = [&](const PoolOptions& options) {
    return misuse_of([&] { posterior.update_pooled(table.rows(), options); }).substr(26);
  };
  EXPECT_EQ(of_pooling({.method = PoolMethod::reml}), "method is 2, but must be PoolMethod::bayes or laplace");
  EXPECT_EQ(of_pooling({.only_dispersion = true}), "only_dispersion was asked for, but poisson models have none");
  EXPECT_THROW(posterior.update_pooled({}), NothingToPool);
  table.y.assign(6, 0.5);
  EXPECT_THROW(posterior.update_pooled(table.rows()), NothingToPool);
  EXPECT_EQ(posterior.to_bytes(), before);
  EXPECT_EQ(misuse_of([&] { Posterior(Context::cpu(), 2, unit_prior(2)).update_pooled(table.rows()); }),
            "Posterior::update_pooled: the models are linear, so keep a Summary of their rows for this");
}

}  // namespace
}  // namespace manybayes::tests
