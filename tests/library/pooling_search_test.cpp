// The search for a pooled prior runs on the host, so one backend is enough for these claims.
#include <algorithm>
#include <array>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

const PoolOptions maximum_likelihood{.method = PoolMethod::ml};
const std::array<PoolOptions, 3> every_way = {{{}, {PooledNoise::common}, maximum_likelihood}};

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

manybayes::Population population_of(const PooledPrior& result) {
  return result.prior.population().value_or(manybayes::Population());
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
  for (const PoolOptions& options : every_way) {
    const PooledPrior plain = pooled(forty_groups(), options);
    for (const Units units : {Units{2000, 10, 0, 1},
                              {1.7e9, 60, 0, 1},
                              {0, 1e-100, 0, 1e40},
                              {0, 1e100, 0, 1},
                              {0, 1, 0, 1e-100},
                              {0, 1, 1e9, 1}}) {
      Table table = recoded(forty_groups(), [&](double x) { return Numbers{1, units.x_origin + units.x_unit * x}; });
      for (double& y : table.y) y = units.y_origin + units.y_unit * y;
      const PooledPrior changed = pooled(table, options, 1e-4);
      EXPECT_TRUE(changed.converged);
      EXPECT_NEAR(changed.log_evidence + 320 * std::log(units.y_unit), plain.log_evidence, 1e-4);
      EXPECT_NEAR(changed.prior.mean()[1] * units.x_unit / units.y_unit, plain.prior.mean()[1], 1e-4);
    }
  }
}

TEST(PoolingSearch, RedundantColumnsChangeNoEvidenceAndStayUncertain) {
  const Table table = recoded(forty_groups(), [](double x) { return Numbers{0, 1, x, 5, 0.1 * x + 3}; });
  for (const PoolOptions& options : every_way) {
    const PooledPrior plain = pooled(forty_groups(), options);
    const PooledPrior redundant = pooled(table, options);
    EXPECT_NEAR(redundant.log_evidence, plain.log_evidence, 1e-7);
    EXPECT_TRUE(near(redundant.prior.mean(), {0, plain.prior.mean()[0], plain.prior.mean()[1], 0, 0}, 1e-5));
    EXPECT_EQ(redundant.idle_features, (Integers{0, 3, 4}));
    const Numbers errors = population_of(plain).standard_error;
    EXPECT_TRUE(near(population_of(redundant).standard_error, {inf, errors[0], errors[1], inf, inf}, 1e-5));
  }
}

TEST(PoolingSearch, TheInterceptIsFoundWhereverItStands) {
  Table table = forty_groups();
  for (std::int64_t row = 0; row < table.size(); ++row)
    table.y[row] += 3 * (table.x[2 * row + 1] += static_cast<double>(table.ids[row]));
  const PooledPrior first = pooled(table);
  const Table swapped = recoded(table, [](double x) { return Numbers{x, 1}; });
  EXPECT_NEAR(pooled(swapped).log_evidence, first.log_evidence, 0.05);
  EXPECT_EQ(numbers_of(pooled(swapped, {.intercept = 1})), numbers_of(pooled(swapped)));
  EXPECT_NE(numbers_of(pooled(swapped, {.intercept = -1})), numbers_of(pooled(swapped)));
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
  const PooledPrior singular = pooled(shifted_copies(2), maximum_likelihood);
  EXPECT_TRUE(singular.converged && singular.collapsed);
  EXPECT_TRUE(near(singular.prior.covariance(), {4 - 1.0 / 3, 0, 0, 0}, 1e-5));
  EXPECT_NEAR(singular.prior.noise_variance().value_or(0), 4.0 / 3, 1e-5);
  EXPECT_LT(singular.steps, 30);
  const PooledPrior zero = pooled(shifted_copies(0), maximum_likelihood);
  EXPECT_TRUE(zero.converged);
  EXPECT_TRUE(near(zero.prior.covariance(), {1e-8, 0, 0, 1e-8 / 5}, 1e-3));
}

TEST(PoolingSearch, GroupsMayDifferByAMillionTimesTheirNoise) {
  const Table table = recoded(Population{.spread = {1e6, 0.5}, .shape = inf}.draw(Integers(200, 6)), [](double x) {
    return Numbers{x, 1};
  });
  for (const PoolOptions& options : every_way) {
    const PooledPrior result = pooled(table, options, 1e-4);
    EXPECT_TRUE(result.converged);
    EXPECT_TRUE(near(population_of(result).spread, {0.5, 1e6}, 0.2));
    const Posterior posterior = summarised(Context::cpu(), 200, table).condition(result.prior);
    EXPECT_NEAR(describe(posterior).noise_sd[0], 1, 0.2);
  }
}

// With the variance held at 10 times the noise's, the squares between the groups, 84, count for 1 / 21 each.
TEST(PoolingSearch, AFloorGivesTheConstrainedMaximum) {
  const Table table{.x = Numbers(6, 1), .y = {1, 3, 4, 6, 10, 12}, .ids = {0, 0, 1, 1, 2, 2}};
  const Prior prior = pooled(table, {.variance_floor = 10, .method = PoolMethod::ml}).prior;
  EXPECT_TRUE(near({prior.noise_variance().value_or(0), prior.covariance()[0]}, {10.0 / 6, 100.0 / 6}, 1e-5));
  const PooledPrior floored = pooled(shifted_copies(0), {.variance_floor = 0.25});
  EXPECT_TRUE(floored.converged);
  EXPECT_NEAR(population_of(floored).spread[0], 0.5, 0.05);
}

TEST(PoolingSearch, Float32StateGetsAFloorThatItCanHold) {
  Table slopes = shifted_copies(0);  // All lines cross in the year 2000, which ties the intercept to the slope.
  for (const std::int64_t row : range(0, 60)) slopes.y[row] += 3 * slopes.x[2 * row + 1];
  const Table years = recoded(slopes, [](double x) { return Numbers{1, 2000 + 10 * x}; });
  const PooledPrior result = pooled(years, maximum_likelihood, 0.05, Element::float32);
  EXPECT_GT(result.variance_floor, 1e-8);
  EXPECT_NEAR(result.log_evidence,
              pooled(years, {.variance_floor = result.variance_floor, .method = PoolMethod::ml}).log_evidence, 1e-2);
  EXPECT_NEAR(pooled(years, {}, 0.05, Element::float32).prior.mean()[1], pooled(years).prior.mean()[1], 1e-3);
}

TEST(PoolingSearch, GroupsOfOneRowGiveTheirMeanAndVariance) {
  const Table table{.x = Numbers(4, 1), .y = {1, 3, 5, 11}, .ids = range(0, 4)};
  const Prior prior = pooled(table, maximum_likelihood).prior;
  EXPECT_TRUE(near({prior.mean()[0], prior.covariance()[0] + prior.noise_variance().value_or(0)}, {5, 14}, 1e-5));
}

TEST(PoolingSearch, ManyEqualSingleRowsCannotCaptureTheNoise) {
  Table table{.x = Numbers(100, 1), .y = Numbers(100, 0), .ids = range(0, 100)};
  for (const std::int64_t row : range(0, 10)) table.y[row] = 10;
  const PooledPrior result = pooled(table);
  EXPECT_TRUE(result.converged);
  const Predicted fresh = predict(Posterior(Context::cpu(), 1, result.prior), {.x = {1}});
  EXPECT_TRUE(near({fresh.mean[0], fresh.variance[0]}, {1, 9}, 0.1));
  EXPECT_GT(fresh.aleatoric_variance[0], 1);
}

Summary with_a_half_life(const Table& table, const Numbers& times) {
  Rows timed = table.rows();
  timed.times = times;
  Summary summary(Context::cpu(), 40, 2, {.half_life = 1});
  summary.update(timed);
  return summary;
}

AskShards asking(const Summary& summary) {
  return [&](const Numbers& question) { return std::vector<Numbers>{summary.answer_pooling(question)}; };
}

TEST(PoolingSearch, ToMaximumLikelihoodAgedRowsHaveSmallerCounts) {
  Table table = forty_groups();
  const Summary summary = with_a_half_life(table, Numbers(table.size(), 0));
  table.counts.assign(table.size(), 0.5);
  const PoolOptions later{.as_of = 1, .method = PoolMethod::ml};
  EXPECT_TRUE(near(numbers_of(summary.pool(later)), numbers_of(pooled(table, maximum_likelihood)), 1e-6));
  EXPECT_EQ(numbers_of(pool_shards(2, asking(summary), later)), numbers_of(summary.pool(later)));
}

TEST(PoolingSearch, HoweverRowsHaveAgedAndArrivedThePopulationIsTheSame) {
  const Table& table = forty_groups();
  const Numbers times(table.x.begin(), table.x.begin() + table.size());
  const Summary whole = with_a_half_life(table, times);
  const PooledPrior expected = whole.pool();
  EXPECT_NEAR(total_evidence(whole.condition(expected.prior)), expected.log_evidence, 1e-8);
  EXPECT_EQ(numbers_of(pool_shards(2, asking(whole))), numbers_of(expected));

  Summary pieces = with_a_half_life(table.slice(0, 99), {times.begin(), times.begin() + 99});
  pieces.advance(5);
  pieces.merge(with_a_half_life(table.slice(99, 320), {times.begin() + 99, times.end()}));
  pieces.advance(30);
  const Integers ids = range(0, 40);
  const Prior prior = Summary::from_bytes(Context::cpu(), pieces.select(ids).to_bytes()).pool().prior;
  EXPECT_TRUE(near(prior.covariance(), expected.prior.covariance(), 1e-5));
}

TEST(PoolingSearch, AWarmStartIsShortAndEndsWhereAColdOneDoes) {
  const Table table = Population{.mean = {1, -2, 0, 3}, .spread = {1, 0.5, 0.2, 0.1}}.draw(Integers(300, 8));
  for (const PoolOptions& options : every_way) {
    Summary summary = summarised(Context::cpu(), 300, table.slice(0, 2390));
    PoolOptions warmly = options;
    warmly.start = summary.pool(options).prior;
    summary.update(table.slice(2390, 2400).rows());
    const PooledPrior cold = summary.pool(options);
    const PooledPrior warm = summary.pool(warmly);
    EXPECT_LT(warm.steps, options.method == PoolMethod::bayes ? cold.steps / 2 + 1 : cold.steps);
    const manybayes::Population expected = population_of(cold);
    for (std::size_t j = 0; j < 4; ++j) {
      EXPECT_NEAR(population_of(warm).mean[j], expected.mean[j], 0.02 * expected.standard_error[j]);
      EXPECT_NEAR(population_of(warm).spread[j], expected.spread[j], 0.05 * expected.standard_error[j]);
    }
    for (const Prior& unsuitable : {unit_prior(4), pooled(forty_groups()).prior, pooled(table.slice(0, 800)).prior}) {
      warmly.start = unsuitable;
      EXPECT_EQ(numbers_of(summary.pool(warmly)), numbers_of(cold));
    }
  }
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
      summary.pool({.max_steps = 2,
                    .progress = [&](int, double evidence) { highest = std::max(highest, evidence); },
                    .method = PoolMethod::ml});
  EXPECT_TRUE(cut_short.steps == 2 && !cut_short.converged && !cut_short.unbounded);
  EXPECT_NEAR(highest, cut_short.log_evidence, 1e-9);
  EXPECT_THROW(static_cast<void>(summary.pool({.progress = [](int, double) { throw std::range_error("stop"); }})),
               std::range_error);
}

TEST(PoolingSearch, RowsThatLeaveNoResidualAreNothingToPool) {
  const auto complaint = [](const Table& table) -> std::string {
    try {
      static_cast<void>(summarised(Context::cpu(), 3, table).pool(maximum_likelihood));
    } catch (const NothingToPool& error) {
      return error.what() + std::string("; ") + std::to_string(error.exact_fits);
    }
    return "";
  };
  EXPECT_EQ(complaint({.x = {1}, .y = {nan}, .ids = {0}}),
            "Summary::pool: no model has any rows, so no prior can be learned; 0");
  EXPECT_EQ(complaint({.x = Numbers(6, 1), .y = {1, 1, 2, 2, 5, 5}}),
            "Summary::pool: every model is fitted exactly, so the likelihood has no maximum; 3");
  EXPECT_EQ(complaint({.x = {1, 2, 3}, .y = {0.1, 0.2, 0.3}}),
            "Summary::pool: one regression fits all the rows exactly, so no prior can be learned; 0");
}

TEST(PoolingSearch, MisuseIsRefused) {
  const Summary summary = summarised(Context::cpu(), 40, forty_groups());
  EXPECT_EQ(misuse_of([&] { static_cast<void>(summary.pool({.variance_floor = 0})); }),
            "Summary::pool: variance_floor is 0, but must be from 1e-16 to 1e16");
  EXPECT_EQ(misuse_of([&] { static_cast<void>(summary.pool({.max_steps = 0})); }),
            "Summary::pool: max_steps is 0, but must be 1 or more");
  EXPECT_EQ(misuse_of([&] { static_cast<void>(summary.pool({.intercept = 2})); }),
            "Summary::pool: intercept is 2, but must be from -1 to 1");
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
            "Summary::answer_pooling: the question has 12 numbers, but needs 13");
  EXPECT_EQ(refusal(2, [](Numbers question) { return question; }),
            "pool_shards: answer 0 was not made by this version's answer_pooling");
  const Integers some = range(0, 30);
  int asked = 0;
  EXPECT_EQ(
      refusal(2, [&](const Numbers& q) { return ++asked < 16 ? honest(q) : summary.select(some).answer_pooling(q); }),
      "pool_shards: the answers cover 30 models, but at first covered 40; the shards must not change meanwhile");
}

TEST(PriorCovariance, IsTheInverseOfThePrecisionAndInfiniteForAFlatFeature) {
  const Prior prior = Prior::normal({.mean = {0, 0, 0}, .precision = {2, 0, 1, 0, 0, 0, 1, 0, 1}, .noise_variance = 9});
  EXPECT_TRUE(near(prior.covariance(), {1, 0, -1, 0, inf, 0, -1, 0, 2}));
}

}  // namespace
}  // namespace manybayes::tests
