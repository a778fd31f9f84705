#include <algorithm>
#include <cmath>
#include <random>

#include "tests/library/upkeep_support.hpp"

namespace manybayes::tests {
namespace {

constexpr ModelOptions ten{.half_life = 10};

template <class Models>
void update(Models& models, const Table& table, const Numbers& times, const UpdateOptions& options = {},
            const Layout& layout = {}) {
  const Placed placed(table, layout);
  const Buffer when = place_numbers(times, layout);
  Rows rows = placed.rows();
  rows.times = when;
  models.update(rows, options);
}

// Whole numbers in no order, so that some repeat.
Numbers random_times(std::int64_t rows) {
  std::mt19937_64 random(rows);
  Numbers times(rows);
  for (double& time : times) time = static_cast<double>(random() % 40);
  return times;
}

// By brute force: each row at the count that is left of it at its model's time in `now`.
Posterior refitted(const Table& table, const Numbers& times, const Numbers& now) {
  const auto decay = [&](std::int64_t row, std::int64_t model) {
    return std::pow(0.5, (now[model] - times[row]) / 10);
  };
  return fitted(Context::reference(), std::ssize(now), leaning_prior(table.features), recounted(table, decay));
}

Numbers latest_times(const Table& table, const Numbers& times, std::int64_t models) {
  const Integers ids = table.slice(0, table.size()).ids;
  Numbers latest(models, -inf);
  for (std::size_t row = 0; row < ids.size(); ++row) latest[ids[row]] = std::max(latest[ids[row]], times[row]);
  return latest;
}

class HalfLife : public BackendTest {
 protected:
  [[nodiscard]] Posterior updated() const {
    Posterior posterior(context(), 4, leaning_prior(3), ten);
    update(posterior, table, times);
    return posterior;
  }

  Table table = generate({.features = 3, .lengths = {25, 2, 0, 9}, .weighted = true});
  Numbers times = random_times(36);
  Numbers latest = latest_times(table, times, 4);
};
MANYBAYES_RUN_ON(HalfLife, {"reference", "cpu", "cuda"});

// The precision is 1 + 0.5 + 1, and X'y is 0.5 * 6 + 2.
TEST_P(HalfLife, ARowOneHalfLifeOldWeighsHalfHoweverTheRowsWereSplit) {
  const Table both{.x = {1, 1}, .y = {6, 2}, .ids = {0, 0}};
  for (const std::vector<Integers>& calls : {std::vector<Integers>{{0, 1}}, {{1, 0}}, {{0}, {1}}, {{1}, {0}}}) {
    Posterior posterior(context(), 1, unit_prior(1), ten);
    for (const Integers& rows : calls) {
      Numbers when;
      for (const std::int64_t row : rows) when.push_back(row == 0 ? 0 : 10);
      update(posterior, both.pick(rows), when);
    }
    const Described model = describe(posterior);
    EXPECT_EQ(model.rows, Numbers{1.5});
    EXPECT_TRUE(near(model.mean, {2}));
    EXPECT_TRUE(near(model.covariance, {0.4}));
    EXPECT_EQ(posterior.times(), Numbers{10});
  }
}

TEST_P(HalfLife, OnePassInAnyLayoutEqualsARefitWithDecayedCounts) {
  for (const Layout& layout : layouts()) {
    Posterior posterior(context(), 4, leaning_prior(3), ten);
    update(posterior, table, times, {}, layout);
    EXPECT_EQ(posterior.times(), latest) << layout;
    EXPECT_TRUE(agree(describe(posterior), describe(refitted(table, times, latest)))) << layout;
  }
}

TEST(HalfLifeOnThreads, EveryRowIsDecayedAndTheBitsAreThoseOfOneThread) {
  const Table table = generate({.features = 2, .lengths = {30'001, 7, 20'000}, .weighted = true}).shuffled(1);
  const Numbers times = random_times(table.size());
  const auto on = [&](int threads) {
    Posterior posterior(Context::cpu({.threads = threads}), 3, leaning_prior(2), ten);
    update(posterior, table, times);
    return describe(posterior);
  };
  const Described shared = on(3);
  EXPECT_TRUE(agree(shared, describe(refitted(table, times, latest_times(table, times, 3)))));
  EXPECT_EQ(shared.mean, on(1).mean);
}

TEST_P(HalfLife, SuccessiveUpdatesAndMergedShardsGiveTheOnePassResult) {
  const Table mixed = table.shuffled(3);
  const Numbers now = latest_times(mixed, times, 4);
  const Described expected = describe(refitted(mixed, times, now));
  for (const std::int64_t piece : {2, 13}) {
    Posterior posterior(context(), 4, leaning_prior(3), ten);
    Summary merged(context(), 4, 3, ten);
    for (std::int64_t first = 0; first < 36; first += piece) {
      const std::int64_t end = std::min<std::int64_t>(first + piece, 36);
      const Numbers when(times.begin() + first, times.begin() + end);
      update(posterior, mixed.slice(first, end), when, {}, {.memory = memory()});
      Summary shard(first % 2 == 0 ? context() : Context::reference(), 4, 3, ten);
      update(shard, mixed.slice(first, end), when);
      merged.merge(shard);
    }
    EXPECT_TRUE(agree(describe(posterior), expected));
    EXPECT_TRUE(agree(describe(merged), expected));
    EXPECT_EQ(posterior.times(), now);
    EXPECT_EQ(merged.condition(unit_prior(3)).times(), now);
  }
}

TEST_P(HalfLife, AFewModelsAmongManyAreAgedAndNoOthers) {
  Summary summary(context(), 300, 1, ten);
  const Table rows{.x = Numbers(12, 1), .y = Numbers(12, 1), .ids = {0, 32, 64, 96, 128, 299, 299, 128, 96, 64, 32, 0}};
  update(summary, rows, {0, 0, 0, 0, 0, 0, 10, 10, 10, 10, 10, 10});
  update(summary, rows.pick({1}), {20});
  const Integers ids = {0, 32, 33, 299};
  const Summary chosen = summary.select(ids);
  EXPECT_EQ(describe(chosen).rows, (Numbers{1.5, 1.75, 0, 1.5}));
  EXPECT_EQ(chosen.times(), (Numbers{10, 20, -inf, 10}));
}

TEST_P(HalfLife, ARejectedUpdateLeavesTheModelAndItsTimeAsTheyWere) {
  struct Bad {
    double x, weight, time;
  };
  for (const Bad bad :
       {Bad{nan, 1, 50}, {1e200, 1, 50}, {1, -1, 50}, {1, 1, nan}, {1, 1, inf}, {1, 1, -inf}, {nan, 1, -1e5}}) {
    for (const Element state : {Element::float64, Element::float32}) {
      Posterior posterior(context().verifying(), 2, leaning_prior(1), {state, 10});
      update(posterior, {.x = {1, 2}, .y = {3, 4}}, {0, 0});
      const Described before = describe(posterior, {.ids = {1}});
      update(posterior, {.x = {1, bad.x, 1}, .y = {1, 1, 1}, .weights = {1, bad.weight, 1}, .ids = {0, 1, 1}},
             {10, bad.time, 30}, {.all_or_nothing = true});
      const Described after = describe(posterior);
      EXPECT_TRUE(unchanged(describe(posterior, {.ids = {1}}), before));
      EXPECT_EQ(posterior.times(), (Numbers{10, 0}));
      EXPECT_EQ(after.rows, (Numbers{1.5, 1}));
      EXPECT_EQ(after.rejected_rows, (Numbers{0, 2}));
      EXPECT_EQ(after.status, (Statuses{Status::ok, Status::invalid_data}));
      EXPECT_TRUE(verified(posterior.context()));
    }
  }
}

TEST_P(HalfLife, OmittedAndSkippedRowsDoNotMoveTheClock) {
  Summary summary(context(), 2, 1, ten);
  update(summary, {.x = {1, 1}, .y = {1, 1}}, {0, 0});
  const Table rows{.x = {1, nan, 1, 1, 1, 1, 1, nan},
                   .y = {1, 1, nan, 1, 1, 1, 1, 1},
                   .weights = {1, 1, 1, 0, nan, 1, 0, 1},
                   .ids = {0, 0, 0, 0, 0, 0, 1, 1}};
  update(summary, rows, {10, 1e6, 60, 70, 80, nan, nan, 90}, {.skip_nan_rows = true}, {.memory = memory()});
  EXPECT_EQ(summary.times(), (Numbers{10, 0}));
  EXPECT_EQ(describe(summary).rows, (Numbers{1.5, 1}));
  EXPECT_EQ(describe(summary).rejected_rows, (Numbers{4, 1}));
}

TEST_P(HalfLife, AGapOfThousandsOfHalfLivesLeavesOnlyTheNewRows) {
  const Table old{.x = {5, 1}, .y = {-7, 2}};
  const Table recent{.x = {1}, .y = {2}};
  const Described expected = describe(fitted(context(), 1, leaning_prior(1), recent));
  for (const double gap : {9e3, 1.03e4, 1.07e4, 2.1e4, 1e300}) {
    const Context verifying = context().verifying();
    Posterior in_turn(verifying, 1, leaning_prior(1), ten);
    update(in_turn, old, {0, 1});
    update(in_turn, recent, {gap});
    update(in_turn, old, {0, 1});
    EXPECT_TRUE(agree(describe(in_turn), expected, 1e-14)) << gap;
    EXPECT_TRUE(verified(verifying)) << gap;
  }
}

TEST_P(HalfLife, AdvanceAgesEveryModelThatIsBehindAndMakesEarlierRowsLate) {
  Summary summary(context(), 3, 1, ten);
  update(summary, {.x = {1, 1}, .y = {1, 1}, .ids = {0, 1}}, {0, 50});
  summary.advance(20);
  EXPECT_EQ(summary.times(), (Numbers{20, 50, 20}));
  update(summary, {.x = {1}, .y = {1}, .ids = {2}}, {10});
  EXPECT_EQ(describe(summary).rows, (Numbers{0.25, 1, 0.5}));
}

TEST_P(HalfLife, ConstCallsAnswerAsOfATimeAndChangeNothing) {
  const Posterior posterior = updated();
  const Described before = describe(posterior);
  Numbers now = latest;
  for (double& time : now) time = std::max(time, 37.0);
  const Posterior expected = refitted(table, times, now);

  Numbers mean(12);
  posterior.describe({.mean = {mean.data(), {4, 3}}}, {.as_of = 37});
  EXPECT_TRUE(near(mean, describe(expected).mean, 1e-10));
  Statuses status(4);
  const Buffer ids = place_indices({1, -1, 3, 1}, {.memory = memory()});
  posterior.describe({.mean = {mean.data(), {4, 3}}, .status = status}, {.ids = ids, .as_of = 37});
  EXPECT_TRUE(near(mean, describe(expected, {.ids = {1, -1, 3, 1}}).mean, 1e-10));
  EXPECT_EQ(status[1], Status::new_key);
  EXPECT_TRUE(agree(predict(posterior, table, {.as_of = 37}, {.memory = memory()}), predict(expected, table)));
  EXPECT_TRUE(identical(predict(posterior, table, {.as_of = -5}), predict(posterior, table)));
  EXPECT_TRUE(identical(describe(posterior), before));
  EXPECT_EQ(posterior.times(), latest);
}

// A row (1, 6) that counts for c gives the mean 6c / (1 + c).
TEST_P(HalfLife, EachQueryMayHaveItsOwnTime) {
  Posterior posterior(context(), 1, unit_prior(1), ten);
  update(posterior, {.x = {1}, .y = {6}}, {0});
  const Placed placed({.x = Numbers(7, 1), .ids = {0, 0, 0, -1, 0, 0, 0}}, {.memory = memory()});
  const Buffer when = place_numbers({10, 10, -3, 10, 20, nan, inf}, {.memory = memory()});
  Queries queries = placed.queries();
  queries.times = when;
  Numbers mean(7);
  Statuses status(7);
  posterior.predict(queries, {.mean = mean, .status = status});
  EXPECT_TRUE(near(mean, {2, 2, 3, 0, 1.2, nan, nan}));
  EXPECT_EQ(status, (Statuses{Status::ok, Status::ok, Status::ok, Status::new_key, Status::ok, Status::invalid_data,
                              Status::invalid_data}));
}

TEST_P(HalfLife, TheClockFollowsItsModels) {
  Posterior posterior = updated();
  const Integers ids = {3, -1};
  EXPECT_EQ(posterior.select(ids).times(), (Numbers{latest[3], -inf}));
  EXPECT_EQ(posterior.copy_to(Context::reference()).times(), latest);
  EXPECT_EQ(posterior.copy_to(context()).half_life(), 10);
  posterior.add_models(1);
  posterior.reset(place_indices({0}, {.memory = memory()}));
  posterior.forget(0.5);
  EXPECT_EQ(posterior.times(), (Numbers{-inf, latest[1], -inf, latest[3], -inf}));

  const Table again{.features = 3, .x = {1, 2, 3, 1, 2, nan}, .y = {1, 1}, .ids = {1, 4}};
  const Numbers early = {-100, -100};
  Rows rows = again.rows();
  rows.times = early;
  Numbers counted(5);
  posterior.fit_and_describe(rows, {.rows = counted});
  EXPECT_EQ(posterior.times(), (Numbers{-inf, -100, -inf, -inf, -inf}));
  EXPECT_EQ(counted, (Numbers{0, 1, 0, 0, 0}));
}

TEST_P(HalfLife, AMergeAgesAllThatMeetToTheLatestUnlessItOverflows) {
  Summary ours(context(), 3, 1, ten);
  update(ours, {.x = {1, 1e154, 1}, .y = {1, 1, 1}}, {0, 0, 0});
  Summary theirs(context(), 4, 1, ten);
  update(theirs, {.x = {1, 1, 1.3e154, 1}, .y = {1, 1, 1, 1}}, {10, 20, 1, 10});
  update(theirs, {.x = {nan}, .y = {1}, .ids = {3}}, {10});
  const Integers into = {0, 0, 1, 2};
  ours.merge(theirs, {into});
  EXPECT_EQ(ours.times(), (Numbers{20, 0, 10}));
  EXPECT_EQ(describe(ours).rows, (Numbers{1.75, 1, 1.5}));
  EXPECT_EQ(describe(ours).status, (Statuses{Status::ok, Status::invalid_data, Status::invalid_data}));
  EXPECT_EQ(describe(theirs).rows, (Numbers{1, 1, 1, 1}));
}

// Only the old row has the first feature. At 296 half-lives a float32 would keep one bit of it.
TEST_P(HalfLife, ALateRowRunsOutWhereAnAgedModelDoes) {
  const Table both{.features = 2, .x = {1, 0, 0, 1}, .y = {1.3, 1}, .ids = {0, 0}};
  const Prior flat = Prior::normal({.mean = {0, 0}, .precision = {0}, .noise_variance = 1});
  const ModelOptions narrow{.state = Element::float32, .half_life = 1};
  for (const double age : {70, 100, 296}) {
    Posterior at_once(context(), 1, flat, narrow);
    update(at_once, both, {0, age});
    Posterior in_turn(context(), 1, flat, narrow);
    update(in_turn, both.slice(0, 1), {0});
    update(in_turn, both.slice(1, 2), {age});
    for (const Described& model : {describe(at_once), describe(in_turn)}) {
      EXPECT_EQ(model.status[0], age < 80 ? Status::ok : Status::unidentified) << age;
      EXPECT_TRUE(near(model.mean, age < 80 ? both.y : Numbers{nan, nan}, 1e-6)) << age;
    }

    update(at_once, {.features = 2, .x = {1, 1}, .y = {nan}}, {-2000});
    EXPECT_EQ(describe(at_once).rejected_rows[0], 1);
  }
}

TEST_P(HalfLife, ASharedDesignEqualsTheSameRowsRepeated) {
  Table design = generate_shared({.features = 2, .lengths = {6}, .weighted = true}, 3);
  Posterior shared(context(), 3, leaning_prior(2), ten);
  Posterior repeated(context(), 3, leaning_prior(2), ten);
  const auto expect_same = [&](const Numbers& when, bool skip_nan_rows, const Numbers& expected_times) {
    const Placed placed(design, {.memory = memory()}, 3);
    SharedRows rows = placed.shared();
    rows.times = when;
    const UpdateOptions options{.skip_nan_rows = skip_nan_rows, .all_or_nothing = true};
    shared.update_shared(rows, options);
    Numbers thrice;
    for (int model = 0; model < 3; ++model) thrice.insert(thrice.end(), when.begin(), when.end());
    update(repeated, unshared(design, 3), thrice, options);
    EXPECT_TRUE(agree(describe(shared), describe(repeated)));
    EXPECT_EQ(shared.times(), expected_times);
  };
  expect_same({3, 9, 1, 4, 4, 0}, false, {9, 9, 9});
  design.y[1 * 3 + 2] = nan;
  expect_same({5, 20, 11, 12, 0, 0}, false, {20, 20, 9});
  expect_same({5, 30, 11, 22, 0, 0}, true, {30, 30, 22});
  expect_same({25, -1e5, 11, 22, 0, 0}, true, {30, 30, 25});
  expect_same({35, -1e5, 11, 22, 0, 0}, true, {35, 35, 35});

  const Numbers early = {1, 5, 2, 0, 0, 0};
  SharedRows rows = design.shared(3);
  rows.times = early;
  shared.fit_shared(rows, {.skip_nan_rows = true});
  EXPECT_EQ(shared.times(), (Numbers{5, 5, 2}));
  Table all = unshared(design, 3);
  all.ids.assign(18, 0);
  const Table each = all.pick({12, 14, 15, 16, 17});
  EXPECT_TRUE(near(describe(shared, {.ids = {2}}).mean, describe(refitted(each, {1, 2, 0, 0, 0}, {2})).mean, 1e-10));
}

TEST_P(HalfLife, ALogisticModelForgetsAndThenSolvesWithDecayedCounts) {
  const Prior prior = Prior::logistic({.mean = {0.5}, .covariance = {2}});
  Table clicks{.x = {1, -2, 3}, .y = {1, 0, 0}};
  Posterior timed(context(), 1, prior, ten);
  update(timed, clicks, {0, 10, 10});
  update(timed, clicks, {30, 20, 0});
  Posterior by_hand(context(), 1, prior);
  clicks.counts = {0.5, 1, 1};
  by_hand.update(clicks.rows());
  by_hand.forget(0.25);
  clicks.counts = {1, 0.5, 0.125};
  by_hand.update(clicks.rows());
  const Described before = describe(timed);
  EXPECT_TRUE(identical(before, describe(by_hand)));

  update(timed, {.x = {1, 1}, .y = {1, 2}}, {40, -1e5}, {.all_or_nothing = true});
  EXPECT_TRUE(unchanged(describe(timed), before));
  EXPECT_EQ(timed.times(), Numbers{30});

  const Table twice{.x = {1, 1}};
  const Numbers when = {50, nan};
  Queries queries = twice.queries();
  queries.times = when;
  Numbers mean(2);
  timed.predict(queries, {.mean = mean});
  by_hand.forget(0.25);
  EXPECT_TRUE(near(mean, {predict(by_hand, twice).mean[0], nan}));
}

TEST_P(HalfLife, MisuseIsNamed) {
  Posterior timed = updated();
  Posterior plain(context(), 4, leaning_prior(3));
  Queries queries = table.queries();
  queries.times = times;
  const std::string no_half_life = "was given, but the models have no half-life; set ModelOptions::half_life";
  EXPECT_EQ(misuse_of([&] { Summary(context(), 1, 1, {.half_life = 0}); }),
            "Summary: half_life is 0, but must be positive and finite, or left out");
  EXPECT_EQ(misuse_of([&] { timed.update(table.rows()); }),
            "Posterior::update: times was left out, but models with a half-life need it");
  EXPECT_EQ(misuse_of([&] { update(timed, table, {1}); }), "Posterior::update: times has 1 rows, but x has 36");
  EXPECT_EQ(misuse_of([&] {
              update(timed, {.features = 3, .x = {1, 1, 1}, .y = {1}, .ids = {4}}, {1}, {}, {.memory = memory()});
            }),
            "Posterior::update: ids[0] is 4, but must be from 0 to 3");
  EXPECT_EQ(misuse_of([&] { timed.advance(nan); }), "Posterior::advance: time is nan, but must be finite");
  EXPECT_EQ(misuse_of([&] { timed.predict(queries, {}, {.as_of = 1}); }),
            "Posterior::predict: both as_of and times were given; give one of them");
  EXPECT_EQ(misuse_of([&] { update(plain, table, times); }), "Posterior::update: times " + no_half_life);
  EXPECT_EQ(misuse_of([&] { plain.predict(queries, {}); }), "Posterior::predict: times " + no_half_life);
  EXPECT_EQ(misuse_of([&] { plain.advance(1); }), "Posterior::advance: a time " + no_half_life);
  EXPECT_EQ(misuse_of([&] { plain.describe({}, {.as_of = 1}); }), "Posterior::describe: a time " + no_half_life);
}

}  // namespace
}  // namespace manybayes::tests
