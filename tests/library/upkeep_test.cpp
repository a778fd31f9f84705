// Selecting, resetting, copying and forgetting.
#include <algorithm>
#include <cmath>

#include "tests/library/upkeep_support.hpp"

namespace manybayes::tests {
namespace {

PriorTable three_priors() {
  return {.priors = {unit_prior(2), leaning_prior(2)}, .index = {1, 0, 1}, .default_prior = leaning_prior(2, -3)};
}

Table three_models() { return generate({.features = 2, .lengths = {7, 1, 4}, .weighted = true}); }

Posterior fitted_three(const Context& context, const ModelOptions& options = {}) {
  Posterior posterior(context, three_priors(), options);
  posterior.update(three_models().rows());
  return posterior;
}

class Housekeeping : public BackendTest {};
MANYBAYES_RUN_ON(Housekeeping, {"reference", "cpu", "cuda"});

TEST_P(Housekeeping, ASelectionHasTheBitsAndPriorsOfItsModelsAndOutlivesThem) {
  for (const Element state : {Element::float64, Element::float32}) {
    std::optional<Posterior> posterior = fitted_three(context(), {.state = state});
    Described expected = describe(*posterior, {.ids = {2, -1, 1, 2}});
    expected.status[1] = Status::ok;
    Posterior chosen = posterior->select(place_indices({2, -1, 1, 2}, {Width::narrow, Order::reversed, memory()}));
    posterior.reset();
    EXPECT_TRUE(identical(describe(chosen), expected));
    EXPECT_EQ(chosen.add_models(1), 4);
    EXPECT_TRUE(near(describe(chosen, {.ids = {4, -1}}).mean, {-3, -3, -3, -3}, 1e-6));
  }
}

TEST_P(Housekeeping, NoIdsSelectResetAndForgetNothing) {
  Posterior posterior = fitted_three(context());
  const Described before = describe(posterior);
  const Buffer none = place_indices({}, {.memory = memory()});
  EXPECT_EQ(posterior.select(none).models(), 0);
  posterior.reset(none);
  posterior.forget(0.5, {.ids = none});
  EXPECT_TRUE(identical(describe(posterior), before));
}

TEST_P(Housekeeping, ResetReturnsModelsToTheirOwnPriorsAndSparesTheRest) {
  for (const Memory where : {Memory::host, memory()}) {
    Posterior posterior = fitted_three(context());
    posterior.update(Table{.features = 2, .x = {nan, 1}, .y = {1}, .ids = {1}}.rows());
    const Described spared = describe(posterior, {.ids = {2}});
    const Buffer ids = place_indices({1, 0, 1}, {.memory = where});
    posterior.reset(ids);
    const Posterior fresh(context(), three_priors());
    EXPECT_TRUE(identical(describe(posterior, {.ids = {0, 1}}), describe(fresh, {.ids = {0, 1}})));
    EXPECT_TRUE(identical(describe(posterior, {.ids = {2}}), spared));
  }
}

TEST_P(Housekeeping, ACopyComesBackFromAnotherContextWithEveryBit) {
  for (const Element state : {Element::float64, Element::float32}) {
    const Posterior posterior = fitted_three(context(), {.state = state});
    const Posterior abroad = posterior.copy_to(Context::cpu({.threads = 1}));
    EXPECT_EQ(abroad.context().name(), "cpu");
    for (const Posterior* original : {&posterior, &abroad}) {
      const DescribeRequest all{.ids = {-1, 0, 1, 2}};
      EXPECT_TRUE(identical(describe(original->copy_to(context()), all), describe(posterior, all)));
    }
  }
  Summary summary = summarised(context(), 3, three_models());
  const Summary copy = summary.copy_to(context());
  const Described before = describe(summary);
  summary.forget(0);
  EXPECT_TRUE(identical(describe(copy), before));
}

TEST_P(Housekeeping, MisuseIsNamedAndChangesNothing) {
  Posterior posterior = fitted_three(context());
  const Described before = describe(posterior);
  const Integers twice = {2, 0, 2};
  const Integers beyond = {0, 3};
  const Integers fresh = {-1};
  const Numbers factors = {0.5, nan, 1};
  EXPECT_EQ(misuse_of([&] { posterior.forget(1.5); }), "Posterior::forget: factor is 1.5, but must be from 0 to 1");
  EXPECT_EQ(misuse_of([&] { posterior.forget(factors); }),
            "Posterior::forget: factors[1] is nan, but must be from 0 to 1");
  EXPECT_EQ(misuse_of([&] { posterior.forget(0.5, {.ids = twice}); }),
            "Posterior::forget: ids[0] and ids[2] are both 2, but name each model only once");
  EXPECT_EQ(misuse_of([&] { posterior.forget(std::span(factors).first(2)); }),
            "Posterior::forget: factors has 2 models, but there are 3");
  EXPECT_EQ(misuse_of([&] { posterior.forget(View<const Real, 1>()); }),
            "Posterior::forget: factors was left out, but is required");
  EXPECT_EQ(misuse_of([&] { posterior.reset(fresh); }), "Posterior::reset: ids[0] is -1, but must be from 0 to 2");
  EXPECT_EQ(misuse_of([&] { posterior.reset({}); }), "Posterior::reset: ids was left out, but is required");
  EXPECT_EQ(misuse_of([&] { static_cast<void>(posterior.select(place_indices(beyond, {.memory = memory()}))); }),
            "Posterior::select: ids[1] is 3, but must be from -1 to 2");
  EXPECT_TRUE(identical(describe(posterior), before));
}

class Forget : public BackendTest {};
MANYBAYES_RUN_ON(Forget, every_backend());

// The precision is 1 + 4/4, and X'y is 8/4.
TEST_P(Forget, ScalesTheRowsAndNotThePrior) {
  Posterior posterior = fitted(context(), 1, unit_prior(1), {.x = {2}, .y = {4}});
  posterior.forget(0.25);
  const Described model = describe(posterior);
  EXPECT_TRUE(near(model.covariance, {0.5}));
  EXPECT_TRUE(near(model.mean, {1}));
  EXPECT_EQ(model.rows, Numbers{0.25});
}

TEST_P(Forget, EqualsARefitWithSmallerCountsEvidenceIncluded) {
  const Numbers factors = {0.75, 0.125, 0, 1, 0.5};
  for (const std::int64_t features : {1, 5, 12, 34}) {
    const Table table = generate({.features = features, .lengths = {40, 3, 9, 6, 0}, .weighted = true});
    const Table faded = recounted(table, [&](std::int64_t, std::int64_t model) { return 0.5 * factors[model]; });
    const Described expected = describe(fitted(Context::reference(), 5, leaning_prior(features), faded));
    const Buffer each = place_numbers(factors, {Width::narrow, Order::padded, memory()});

    Posterior posterior = fitted(context(), 5, leaning_prior(features), table);
    posterior.forget(each);
    posterior.forget(0.5);
    EXPECT_TRUE(agree(describe(posterior), expected)) << features;
    Summary summary = summarised(context(), 5, table);
    summary.forget(0.5);
    summary.forget(each);
    EXPECT_TRUE(agree(describe(summary), expected)) << features;
  }
}

TEST_P(Forget, OneChangesNoBitAndZeroGivesThePriorExactly) {
  for (const Memory where : {Memory::host, memory()}) {
    Posterior posterior = fitted_three(context());
    const Described before = describe(posterior, {.ids = {1, 2}});
    const Buffer ids = place_indices({2, 0}, {.memory = where});
    const Buffer factors = place_numbers({1, 0}, {.memory = memory()});
    posterior.forget(1);
    posterior.forget(factors, {.ids = ids});
    EXPECT_TRUE(identical(describe(posterior, {.ids = {1, 2}}), before));
    const Posterior fresh(context(), three_priors());
    EXPECT_TRUE(identical(describe(posterior, {.ids = {0}}), describe(fresh, {.ids = {0}})));
  }
}

TEST_P(Forget, AModelWithNoRowsThenUpdatesAsAFreshOneDoes) {
  Posterior posterior(context(), three_priors());
  posterior.forget(0.9);
  posterior.update(three_models().rows());
  EXPECT_TRUE(identical(describe(posterior), describe(fitted_three(context()))));
}

// One step is too few. The precision, and the precision times the mean, go toward the prior's 1 and 0.
TEST_P(Forget, ALogisticModelForgetsItsApproximationAndKeepsItsStatus) {
  Posterior posterior(context(), 1, Prior::logistic({.mean = {0}, .covariance = {1}}));
  posterior.update(Table{.x = {1, 2, 3}, .y = {1, 0, 1}, .counts = {9, 2, 7}}.rows(), {.max_steps = 1});
  const Described before = describe(posterior);
  posterior.forget(0.25);
  const Described after = describe(posterior);
  const double precision = 0.25 / before.covariance[0] + 0.75;
  EXPECT_TRUE(near(after.covariance, {1 / precision}));
  EXPECT_TRUE(near(after.mean, {0.25 * before.mean[0] / before.covariance[0] / precision}));
  EXPECT_TRUE(near(after.log_evidence, {0.25 * before.log_evidence[0]}));
  EXPECT_EQ(after.rows, Numbers{4.5});
  EXPECT_EQ(after.status, Statuses{Status::not_converged});
}

TEST_P(Forget, KeepsTheRecordOfRejections) {
  Posterior posterior = fitted(context(), 1, unit_prior(1), {.x = {2}, .y = {4}});
  posterior.update(Table{.x = {1}, .y = {nan}}.rows());
  posterior.forget(0.5);
  EXPECT_EQ(describe(posterior).rejected_rows, Numbers{1});
  EXPECT_EQ(describe(posterior).status, Statuses{Status::invalid_data});
}

TEST_P(Forget, AModelHasTheSameBitsAloneAndInABatch) {
  const Table table = generate({.features = 3, .lengths = Integers(37, 5)});
  Posterior all = fitted(context(), 37, leaning_prior(3), table);
  const Integers one = {35};
  Posterior alone = all.select(one);
  all.forget(0.7);
  alone.forget(0.7);
  EXPECT_TRUE(identical(describe(all, {.ids = one}), describe(alone)));
}

// Only the first rows have the second feature. Its column passes through every size down to zero.
TEST_P(Forget, ADeadColumnFadesAwayWithoutCostingTheOthersADigit) {
  const Table live{.features = 2, .x = {1, 0, 2, 0}, .y = {3, 5}};
  const Table first{.features = 2, .x = {1, 1, 1, -2}, .y = {1, 2}};
  for (const Element state : {Element::float64, Element::float32}) {
    Summary summary = summarised(context(), 1, first, {.state = state});
    const Described expected = describe(summarised(context(), 1, live));
    for (int step = 0; step < (state == Element::float64 ? 52 : 8); ++step) {
      summary.forget(0x1p-43);
      summary.update(live.rows());
      ASSERT_TRUE(agree(describe(summary), expected, state == Element::float64 ? 1e-10 : 1e-5)) << step;
    }
    Status status = Status::ok;
    summary.maximum_likelihood({.status = {&status, {1}}});
    EXPECT_EQ(status, Status::unidentified);
  }
}

class LongForgetting : public BackendTest {};
MANYBAYES_RUN_ON(LongForgetting, {"reference", "cpu", "cuda"});

// Model 0 gets rows of zeros, and model 1 rows whose two features are equal. The CPU takes the whole million.
TEST_P(LongForgetting, NoVarianceExceedsThePriorsOverALargeRunOfZeroOrCollinearRows) {
  Posterior posterior = fitted(context(), 2, unit_prior(2), generate({.features = 2, .lengths = {5, 5}}));
  const Table rows{.features = 2, .x = {0, 0, 3, 3}, .y = {0, 1}};
  const int steps = GetParam() == "cpu" ? 1'000'000 : 100;
  Numbers mean(4);
  Numbers standard_error(4);
  double largest = 0;
  for (int step = 0; step < steps; ++step) {
    posterior.forget(0.99);
    posterior.update(rows.rows());
    if (step % 97 != 0) continue;
    posterior.describe({.mean = {mean.data(), {2, 2}}, .standard_error = {standard_error.data(), {2, 2}}});
    for (int i = 0; i < 4; ++i) ASSERT_TRUE(std::isfinite(mean[i]) && std::isfinite(standard_error[i])) << step;
    largest = std::max(largest, std::ranges::max(standard_error));
  }
  EXPECT_LE(largest, 1 + 1e-13);
  // In the limit there are 100 rows, so the precision along (1, 1) is 1 + 1800 and X'y is 300.
  if (steps > 100) {
    EXPECT_TRUE(near(mean, {0, 0, 300.0 / 1801, 300.0 / 1801}, 1e-10));
  }
}

}  // namespace
}  // namespace manybayes::tests
