#include <thread>
#include <vector>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// Short and long, easy and hard, side by side.
Table mixed_batch(std::int64_t features, std::int64_t longest) {
  const std::int64_t some = 2 * features + 9;
  return generate({.features = features,
                   .lengths = {some, some, 1, 0, longest, features, 3, longest, some + 1, 2, some},
                   .data = {Data::easy, Data::year_column, Data::easy, Data::collinear, Data::easy},
                   .weighted = features % 2 == 1});
}

std::int64_t models_of(const Table& table) { return std::ssize(table.offsets) - 1; }

class Determinism : public BackendTest {};
MANYBAYES_RUN_ON(Determinism, every_backend());

// The CPU has a path of its own for about one query a model, which it takes once it has judged those models.
TEST_P(Determinism, AQueryHasTheSameResultAloneAndAmongMany) {
  for (const std::int64_t features : {1, 4, 8, 11, 16, 35}) {
    SCOPED_TRACE(features);
    Integers lengths(19, 2 * features + 3);
    lengths[7] = 1;
    const Posterior posterior =
        fitted(context(), 19, Prior::flat(features), generate({.features = features, .lengths = lengths}));
    Table many = generate({.features = features, .lengths = Integers(19, 3), .seed = 2});
    many.x[features * 3 * 12] = nan;
    const Predicted all = predict(posterior, many);

    Integers firsts;
    Predicted expected;
    for (std::int64_t row = 0; row < many.size(); row += 3) {
      firsts.push_back(row);
      expected.mean.push_back(all.mean[row]);
      expected.variance.push_back(all.variance[row]);
      expected.upper.push_back(all.upper[row]);
      expected.status.push_back(all.status[row]);
    }
    const Table by_id = many.pick(firsts);
    for (const Table& queries : {by_id, Table{.features = features, .x = by_id.x}}) {
      const Predicted found = predict(posterior, queries);
      EXPECT_TRUE(near(found.upper, expected.upper, 0));
      EXPECT_EQ(found.status, expected.status);
      Numbers mean(19, -1);
      Numbers variance(19, -1);
      posterior.predict(queries.queries(), {.mean = mean, .variance = variance});
      EXPECT_TRUE(near(mean, expected.mean, 0));
      EXPECT_TRUE(near(variance, expected.variance, 0));
    }
  }
}

TEST_P(Determinism, AnEarlierQueryLeavesNoMarkOnALaterStatus) {
  const Table good{.features = 2, .x = {1, 0, 0, 1, 1, 1, 1, 2}, .y = {1, 2, 3, 4}};
  Posterior posterior = fitted(context(), 1, Prior::flat(2), good);
  EXPECT_EQ(describe(posterior).status[0], Status::ok);
  posterior.update(Table{.features = 2, .x = {1e15, 1e15}, .y = {0}}.rows());  // Now the columns are all but parallel.
  EXPECT_EQ(describe(posterior).status[0], Status::unidentified);
  posterior.fit(good.rows());
  EXPECT_EQ(describe(posterior).status[0], Status::ok);
}

TEST_P(Determinism, AModelHasTheSameBitsAloneAndInABatch) {
  for (const auto& [features, longest] : {std::pair{2, 9000}, {7, 600}, {13, 60}, {20, 60}, {35, 60}}) {
    const Table table = mixed_batch(features, longest);
    const Table queries = generate({.features = features, .lengths = Integers(models_of(table), 2), .seed = 2});
    const Prior prior = unknown_noise_prior(features);
    const Posterior batch = fitted(context(), models_of(table), prior, table);
    const Predicted in_batch = predict(batch, queries);
    for (const std::int64_t model : {0, 1, 2, 4, 6, 8}) {
      SCOPED_TRACE(testing::Message() << features << " features, model " << model);
      Table own = table.of_model(model);
      own.ids.clear();
      const Posterior alone = fitted(context(), 1, prior, own);
      EXPECT_TRUE(identical(describe(batch, {.ids = {model}}), describe(alone)));

      Table own_queries = queries.of_model(model);
      own_queries.ids.clear();
      const Predicted at = predict(alone, own_queries);
      EXPECT_EQ(at.upper, (Numbers{in_batch.upper[2 * model], in_batch.upper[2 * model + 1]}));
    }
  }
}

TEST_P(Determinism, OtherModelsRowsMayComeBetweenAModelsOwn) {
  for (const std::int64_t features : {3, 12}) {
    const Table table = mixed_batch(features, 300).shuffled(1);
    const Posterior batch = fitted(context(), 11, unit_prior(features), table);
    for (const std::int64_t model : {0, 1, 2, 4, 6}) {
      const Posterior alone = fitted(context(), 1, unit_prior(features), table.of_model(model));
      EXPECT_TRUE(identical(describe(batch, {.ids = {model}}), describe(alone))) << features << ", model " << model;
    }
  }
}

TEST_P(Determinism, ConstCallsMayRunAtOnce) {
  const Table table = mixed_batch(4, 20);
  const Context verifying = context().verifying({.sample = 2});
  const Posterior posterior = fitted(verifying, models_of(table), unknown_noise_prior(4), table);
  const Described described = describe(posterior);
  const Predicted predicted = predict(posterior, table);
  const std::int64_t calls = verifying.verification().calls;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        EXPECT_TRUE(identical(predict(posterior, table), predicted));
        EXPECT_TRUE(identical(describe(posterior), described));
      });
    }
  }
  EXPECT_TRUE(verified(verifying));
  EXPECT_EQ(verifying.verification().calls, calls + 8);
}

TEST_P(Determinism, ThreadsMayFitTheirOwnModelsOnOneContext) {
  const Table table = mixed_batch(4, 300).shuffled(1);
  const auto fit = [&] { return describe(fitted(context(), 11, unit_prior(4), table)); };
  const Described expected = fit();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread([&] { EXPECT_TRUE(identical(fit(), expected)); });
}

class ManyQueries : public BackendTest {};
MANYBAYES_RUN_ON(ManyQueries, cpu_backends());

// Means and variances alone have paths of their own: for runs of queries, and for one query each under a known noise.
TEST_P(ManyQueries, TheUsualRequestHasTheBitsOfTheFullOne) {
  for (const std::int64_t features : {1, 3, 4, 8, 9, 16, 35}) {
    Integers runs = {0, 1, 3, 4, 5, 8, 15, 16, 17, 33, 40, 40, 40, 2500, 7, 9, 31, 32};
    runs.resize(35, 2);  // So that the widest vectors hold some groups of models with nothing unusual.
    const std::int64_t models = std::ssize(runs);
    Integers lengths(models, 2 * features + 5);
    lengths[10] = features + 1;
    lengths[11] = 0;
    const Table table = generate({.features = features, .lengths = lengths});
    Table in_runs = generate({.features = features, .lengths = runs, .seed = 2});
    in_runs.x[features * (in_runs.offsets[12] + 21)] = inf;
    Table one_each{.features = features, .x = in_runs.slice(0, models).x};
    one_each.x[0] = nan;
    Table by_id = one_each;
    for (std::int64_t row = 0; row < models; ++row) by_id.ids.push_back(row * 3 % models);
    for (const Prior& prior : {Prior::flat(features), unit_prior(features)}) {
      const Posterior posterior = fitted(context(), models, prior, table);
      for (const Table& queries : {in_runs, one_each, by_id}) {
        SCOPED_TRACE(testing::Message() << features << " features, " << queries.size() << " queries");
        const Predicted expected = predict(posterior, queries);
        const Queries asked{.x = queries.queries().x, .groups = queries.queries().groups};
        Numbers mean(queries.size(), -7);
        Numbers variance(queries.size(), -7);
        posterior.predict(asked, {.mean = mean, .variance = variance});
        EXPECT_TRUE(near(mean, expected.mean, 0));
        EXPECT_TRUE(near(variance, expected.variance, 0));
        Statuses status(queries.size(), Status::new_key);
        posterior.predict(asked, {.status = status});
        EXPECT_EQ(status, expected.status);
      }
    }
  }
}

class Threads : public BackendTest {};
MANYBAYES_RUN_ON(Threads, cpu_backends());

// Large calls with few rows a model sort their ids in the cache, unless a few neighbouring ids have most of the rows.
TEST_P(Threads, ManyRowsByIdKeepTheirOrderWithinAModel) {
  for (const std::int64_t longest : {14, 60000}) {
    Integers lengths(5000, 14);
    lengths[1234] = longest;
    const Table table = generate({.features = 1, .lengths = lengths});
    Integers dealt;
    for (std::int64_t row = 0; row < 14; ++row) {
      for (std::int64_t i = 0; i < 5000; ++i) dealt.push_back(table.offsets[(i * 1237 + row) % 5000] + row);
    }
    for (std::int64_t row = 14; row < longest; ++row) dealt.push_back(table.offsets[1234] + row);
    const Described expected = describe(fitted(context(), 5000, unit_prior(1), table.slice(0, table.size())));
    EXPECT_TRUE(agree(expected, describe(fitted(context(), 5000, unit_prior(1), table))));
    for (const int threads : {1, 3}) {
      const Context cpu = Context::cpu({.threads = threads});
      const Posterior by_id = fitted(cpu, table.size() / 3, unit_prior(1), table.pick(dealt));
      EXPECT_TRUE(identical(describe(by_id, {.ids = range(0, 5000)}), expected))
          << longest << " rows, " << threads << " threads";
    }
  }
}

TEST_P(Threads, TheirNumberChangesNoBit) {
  for (const auto& [features, longest] : {std::pair{3, 70000}, {16, 20000}, {40, 9000}}) {
    Recipe recipe{.features = features, .data = {Data::easy, Data::year_column, Data::easy}};
    for (const std::int64_t model : range(0, 4000 / features)) recipe.lengths.push_back(model % (2 * features));
    recipe.lengths[6] = recipe.lengths[7] = longest;
    const Table table = generate(recipe);
    const Table shuffled = table.shuffled(1);
    const auto run = [&, features = features](int threads) {
      Posterior posterior = fitted(Context::cpu({.threads = threads}), models_of(table), unit_prior(features), table);
      posterior.update(shuffled.rows());
      return std::pair{describe(posterior, {.spread = false}), predict(posterior, shuffled.slice(0, 3000))};
    };
    const auto [described, predicted] = run(1);
    for (const int threads : {2, 5}) {
      const auto result = run(threads);
      EXPECT_TRUE(identical(result.first, described)) << features << " features, " << threads << " threads";
      EXPECT_TRUE(identical(result.second, predicted)) << features << " features, " << threads << " threads";
    }
  }
}

}  // namespace
}  // namespace manybayes::tests
