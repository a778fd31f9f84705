// The search for a pooled prior runs on the host, so one backend is enough for these claims.
#include <algorithm>
#include <array>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

constexpr std::array<PooledNoise, 2> both_noises = {PooledNoise::own, PooledNoise::common};

const Table& forty_groups() {
  static const Table table = Population().draw(Integers(40, 8));
  return table;
}

// Every result here must also be what the posteriors then report.
PooledPrior pooled(const Table& table, const PoolOptions& options = {}, double tolerance = 1e-7,
                   Element state = Element::float64) {
  const Summary summary = summarised(Context::cpu(), table.ids.back() + 1, table, {state});
  const PooledPrior result = summary.pool(options);
  EXPECT_NEAR(total_evidence(summary.condition(result.prior)), result.log_evidence, tolerance);
  return result;
}

/// With the features `change(x)` in place of 1 and x.
template <class Change>
Table recoded(const Table& table, Change change) {
  Table changed = table;
  changed.x.clear();
  for (std::int64_t row = 0; row < table.size(); ++row) {
    const Numbers features = change(table.x[2 * row + 1]);
    changed.features = std::ssize(features);
    changed.x.insert(changed.x.end(), features.begin(), features.end());
  }
  return changed;
}

TEST(PoolingSearch, UnitsAndOriginsDoNotMatter) {
  struct Units {
    double x_origin, x_unit, y_origin, y_unit;
  };
  for (const PooledNoise noise : both_noises) {
    const PooledPrior plain = pooled(forty_groups(), {noise});
    for (const Units units : {Units{2000, 10, 0, 1},
                              {1.7e9, 60, 0, 1},
                              {0, 1e-100, 0, 1e40},
                              {0, 1e100, 0, 1},
                              {0, 1, 0, 1e-100},
                              {0, 1, 1e9, 1}}) {
      Table table = recoded(forty_groups(), [&](double x) { return Numbers{1, units.x_origin + units.x_unit * x}; });
      for (double& y : table.y) y = units.y_origin + units.y_unit * y;
      const PooledPrior changed = pooled(table, {noise}, 1e-4);
      EXPECT_TRUE(changed.converged);
      EXPECT_NEAR(changed.log_evidence + 320 * std::log(units.y_unit), plain.log_evidence, 1e-4);
      EXPECT_NEAR(changed.prior.mean()[1] * units.x_unit / units.y_unit, plain.prior.mean()[1], 1e-4);
    }
  }
}

TEST(PoolingSearch, RedundantColumnsChangeNoEvidenceAndStayUncertain) {
  const Table table = recoded(forty_groups(), [](double x) { return Numbers{0, 1, x, 5, 0.1 * x + 3}; });
  for (const PooledNoise noise : both_noises) {
    const PooledPrior plain = pooled(forty_groups(), {noise});
    const PooledPrior redundant = pooled(table, {noise});
    EXPECT_NEAR(redundant.log_evidence, plain.log_evidence, 1e-7);
    EXPECT_TRUE(near(redundant.prior.mean(), {0, plain.prior.mean()[0], plain.prior.mean()[1], 0, 0}, 1e-5));
    EXPECT_NEAR(redundant.prior.covariance()[0], redundant.prior.noise_variance().value_or(1), 1e-9);
  }
}

// Every group has the same rows, but for a shift of the response.
Table shifted_copies(double shift) {
  Table table{.features = 2};
  for (const std::int64_t model : range(0, 30)) {
    table.x.insert(table.x.end(), {1, -3, 1, -1, 1, 1, 1, 3});
    for (const double y : {-5, -3, 1, 7}) table.y.push_back(y + (model % 2 == 0 ? shift : -shift));
    table.ids.insert(table.ids.end(), 4, model);
  }
  return table;
}

TEST(PoolingSearch, ItReachesASingularOrZeroCovariance) {
  // With no variance in the slope, the residual sum of 4 has three degrees of freedom; with none at all, four.
  const PooledPrior singular = pooled(shifted_copies(2), {PooledNoise::common});
  EXPECT_TRUE(singular.converged);
  EXPECT_TRUE(near(singular.prior.covariance(), {4 - 1.0 / 3, 0, 0, 0}, 1e-5));
  EXPECT_NEAR(singular.prior.noise_variance().value_or(0), 4.0 / 3, 1e-5);
  EXPECT_LT(singular.steps, 30);
  const PooledPrior zero = pooled(shifted_copies(0), {PooledNoise::common});
  EXPECT_TRUE(zero.converged);
  EXPECT_TRUE(near(zero.prior.covariance(), {1e-8, 0, 0, 1e-8 / 5}, 1e-3));
}

TEST(PoolingSearch, TheShapeGrowsToItsCapWhenAllGroupsHaveTheSameNoise) {
  const PooledPrior own = pooled(shifted_copies(2));
  EXPECT_TRUE(own.converged);
  EXPECT_TRUE(near({own.prior.shape(), own.prior.scale()}, {1e7, 4e7 / 3}, 1e-3));
}

TEST(PoolingSearch, GroupsMayDifferByAMillionTimesTheirNoise) {
  const Table table = Population{.spread = {1e6, 0.5}, .shape = inf}.draw(Integers(200, 6));
  const PooledPrior result = pooled(recoded(table,
                                            [](double x) {
                                              return Numbers{x, 1};
                                            }),
                                    {PooledNoise::common}, 1e-4);
  EXPECT_TRUE(result.converged);
  const Numbers covariance = result.prior.covariance();
  EXPECT_TRUE(near({covariance[0], covariance[3], result.prior.noise_variance().value_or(0)}, {0.25, 1e12, 1}, 0.4));
}

// With the variance held at 10 times the noise's, the squares between the groups, 84, count for 1 / 21 each.
TEST(PoolingSearch, AFloorGivesTheConstrainedMaximum) {
  const Table table{.x = Numbers(6, 1), .y = {1, 3, 4, 6, 10, 12}, .ids = {0, 0, 1, 1, 2, 2}};
  const Prior prior = pooled(table, {.noise = PooledNoise::common, .variance_floor = 10}).prior;
  EXPECT_TRUE(near({prior.noise_variance().value_or(0), prior.covariance()[0]}, {10.0 / 6, 100.0 / 6}, 1e-5));
}

TEST(PoolingSearch, Float32StateGetsAFloorThatItCanHold) {
  Table slopes = shifted_copies(0);  // All lines cross in the year 2000, which ties the intercept to the slope.
  for (const std::int64_t row : range(0, 60)) slopes.y[row] += 3 * slopes.x[2 * row + 1];
  const Table years = recoded(slopes, [](double x) { return Numbers{1, 2000 + 10 * x}; });
  const PooledPrior result = pooled(years, {}, 0.05, Element::float32);
  EXPECT_GT(result.variance_floor, 1e-8);
  EXPECT_NEAR(result.log_evidence, pooled(years, {.variance_floor = result.variance_floor}).log_evidence, 1e-2);
}

TEST(PoolingSearch, GroupsOfOneRowGiveTheirMeanAndVariance) {
  const Table table{.x = Numbers(4, 1), .y = {1, 3, 5, 11}, .ids = range(0, 4)};
  const Prior prior = pooled(table, {PooledNoise::common}).prior;
  EXPECT_TRUE(near({prior.mean()[0], prior.covariance()[0] + prior.noise_variance().value_or(0)}, {5, 14}, 1e-5));
}

TEST(PoolingSearch, ManyEqualSingleRowsCannotCaptureTheNoise) {
  Table table{.x = Numbers(100, 1), .y = Numbers(100, 0), .ids = range(0, 100)};
  for (const std::int64_t row : range(0, 10)) table.y[row] = 10;
  const PooledPrior result = pooled(table);
  EXPECT_TRUE(result.unbounded && !result.converged);
  const double noise_variance = result.prior.scale() / result.prior.shape();
  EXPECT_TRUE(near({result.prior.mean()[0], noise_variance * (1 + result.prior.covariance()[0])}, {1, 9}, 1e-4));
}

TEST(PoolingSearch, ForgettingIsPoolingWithSmallerCounts) {
  Table table = forty_groups();
  const Numbers times(table.size(), 0);
  Rows timed = table.rows();
  timed.times = times;
  Summary summary(Context::cpu(), 40, 2, {.half_life = 1});
  summary.update(timed);
  table.counts.assign(table.size(), 0.5);
  const PooledPrior aged = summary.pool({.as_of = 1});
  EXPECT_TRUE(near(numbers_of(aged), numbers_of(pooled(table)), 1e-6));
  const AskShards ask = [&](const Numbers& question) { return std::vector<Numbers>{summary.answer_pooling(question)}; };
  EXPECT_EQ(numbers_of(pool_shards(2, ask, {.as_of = 1})), numbers_of(aged));
}

TEST(PoolingSearch, ShardsGiveTheResultOfOneSummary) {
  const Summary whole = summarised(Context::cpu(), 40, forty_groups());
  std::vector<Summary> shards;
  for (const Integers& ids : {range(0, 7), Integers{-1}, range(7, 40)}) shards.push_back(whole.select(ids));
  shards[0] = shards[0].copy_to(Context::reference());
  const AskShards ask = [&](const Numbers& question) {
    std::vector<Numbers> answers;
    answers.reserve(shards.size());
    for (const Summary& shard : shards) answers.push_back(shard.answer_pooling(question));
    return answers;
  };
  EXPECT_TRUE(near(numbers_of(pool_shards(2, ask)), numbers_of(whole.pool()), 1e-7));
}

TEST(PoolingSearch, NinetyPercentIntervalsCoverInEverySizeBucket) {
  const Integers bucket_starts = {0, 1, 2, 5, 20};
  constexpr std::int64_t models = 60'000;
  Integers lengths;  // A long tail, and one row more to hold out.
  for (const std::int64_t model : range(0, models)) {
    const double tail = std::min(std::pow(static_cast<double>(model + 1) / models, -1.3), 200.0);
    lengths.push_back(std::llround(tail) + model % 2);
  }
  Table table = Population{.mean = {1, -2, 0}, .spread = {1, 0.5, 0}}.draw(lengths);
  Integers last_rows(models);
  std::inclusive_scan(lengths.begin(), lengths.end(), last_rows.begin(), std::plus(), std::int64_t{-1});
  const Table held_out = table.pick(last_rows);
  table.counts.assign(table.size(), 1);
  for (const std::int64_t row : last_rows) table.counts[row] = 0;

  const Summary summary = summarised(Context::cpu(), models, table);
  const Predicted predicted = predict(summary.condition(summary.pool().prior), held_out, {.level = 0.9});
  Numbers tried(bucket_starts.size());
  Numbers covered = tried;
  for (const std::int64_t model : range(0, models)) {
    const auto bucket = std::ranges::upper_bound(bucket_starts, lengths[model] - 1) - bucket_starts.begin() - 1;
    tried[bucket] += 1;
    covered[bucket] += predicted.lower[model] < held_out.y[model] && held_out.y[model] < predicted.upper[model] ? 1 : 0;
  }
  for (std::size_t bucket = 0; bucket < tried.size(); ++bucket) {
    EXPECT_GT(tried[bucket], 3000) << bucket;
    EXPECT_NEAR(covered[bucket] / tried[bucket], 0.9, 0.02) << bucket;
  }
}

TEST(PoolingSearch, ItReportsItsStepsAndCanBeStopped) {
  const Summary summary = summarised(Context::cpu(), 40, forty_groups());
  double highest = -inf;
  const PooledPrior cut_short =
      summary.pool({.max_steps = 2, .progress = [&](int, double evidence) { highest = std::max(highest, evidence); }});
  EXPECT_TRUE(cut_short.steps == 2 && !cut_short.converged && !cut_short.unbounded);
  EXPECT_NEAR(highest, cut_short.log_evidence, 1e-9);
  EXPECT_THROW(static_cast<void>(summary.pool({.progress = [](int, double) { throw std::range_error("stop"); }})),
               std::range_error);
}

TEST(PoolingSearch, RowsThatLeaveNoResidualAreNothingToPool) {
  const auto complaint = [](const Table& table) -> std::string {
    try {
      static_cast<void>(summarised(Context::cpu(), 3, table).pool());
    } catch (const NothingToPool& error) {
      return error.what() + std::string("; ") + std::to_string(error.exact_fits);
    }
    return "";
  };
  EXPECT_EQ(complaint({.x = {1}, .y = {nan}, .ids = {0}}),
            "Summary::pool: no model has any rows, so no prior can be learned; 0");
  EXPECT_EQ(complaint({.x = Numbers(6, 1), .y = {1, 1, 2, 2, 5, 5}}),
            "Summary::pool: every model with rows is fitted exactly, so no prior can be learned; 3");
  EXPECT_EQ(complaint({.x = {1, 2, 3}, .y = {0.1, 0.2, 0.3}}),
            "Summary::pool: one regression fits all the rows exactly, so no prior can be learned; 0");
}

TEST(PoolingSearch, MisuseIsRefused) {
  const Summary summary = summarised(Context::cpu(), 40, forty_groups());
  EXPECT_EQ(misuse_of([&] { static_cast<void>(summary.pool({.variance_floor = 0})); }),
            "Summary::pool: variance_floor is 0, but must be from 1e-16 to 1e16");
  EXPECT_EQ(misuse_of([&] { static_cast<void>(summary.pool({.max_steps = 0})); }),
            "Summary::pool: max_steps is 0, but must be 1 or more");
  const Integers negative(40, -1);
  EXPECT_EQ(misuse_of([&] { static_cast<void>(summary.pool_segments(negative)); }),
            "Summary::pool_segments: segments[0] is -1, but must be from 0 to 65535");

  const auto refusal = [&](std::int64_t features, const std::function<Numbers(Numbers)>& answer) {
    return misuse_of(
        [&] { pool_shards(features, [&](const Numbers& asked) { return std::vector<Numbers>{answer(asked)}; }); });
  };
  const auto honest = [&](const Numbers& question) { return summary.answer_pooling(question); };
  const auto shortened = [](Numbers numbers) { return Numbers(numbers.begin(), numbers.end() - 1); };
  EXPECT_EQ(refusal(3, honest), "Summary::answer_pooling: the question is for 3 features, but there are 2");
  EXPECT_EQ(refusal(2, [&](const Numbers& question) { return honest(shortened(question)); }),
            "Summary::answer_pooling: the question has 17 numbers, but needs 18");
  EXPECT_EQ(refusal(2, [](Numbers question) { return question; }),
            "pool_shards: answer 0 was not made by this version's answer_pooling");
  const Integers some = range(0, 30);
  int asked = 0;
  EXPECT_EQ(
      refusal(2, [&](const Numbers& q) { return ++asked < 4 ? honest(q) : summary.select(some).answer_pooling(q); }),
      "pool_shards: the answers cover 30 models, but at first covered 40; the shards must not change meanwhile");
}

TEST(PriorCovariance, IsTheInverseOfThePrecisionAndInfiniteForAFlatFeature) {
  const Prior prior = Prior::normal({.mean = {0, 0, 0}, .precision = {2, 0, 1, 0, 0, 0, 1, 0, 1}, .noise_variance = 9});
  EXPECT_TRUE(near(prior.covariance(), {1, 0, -1, 0, inf, 0, -1, 0, 2}));
}

}  // namespace
}  // namespace manybayes::tests
