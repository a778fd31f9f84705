#include <cmath>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

Prior centred_at(double mean) { return Prior::normal({.mean = {mean}, .covariance = {1}, .noise_variance = 1}); }

// Each has the precision [4 2; 2 10].
TEST(PriorForms, AllGiveTheSameFactor) {
  for (NormalPrior form :
       {NormalPrior{.precision = {4, 2, 2, 10}}, NormalPrior{.covariance = {10.0 / 36, -2.0 / 36, -2.0 / 36, 4.0 / 36}},
        NormalPrior{.precision_factor = {2, 1, 0, 3}}, NormalPrior{.precision_factor = {0, -3, -2, -1}}}) {
    form.mean = {0, 0};
    form.noise_variance = 1;
    EXPECT_TRUE(near(Prior::normal(form).precision_factor(), {2, 1, 0, 3}));
  }
}

TEST(PriorForms, ANumberOrADiagonalStandsForAMatrix) {
  const auto factor_of = [](const NormalPrior& form) { return Prior::normal(form).precision_factor(); };
  EXPECT_EQ(factor_of({.mean = {0, 0}, .covariance = {4}, .noise_variance = 1}), (Numbers{0.5, 0, 0, 0.5}));
  EXPECT_EQ(factor_of({.mean = {0, 0}, .precision = {4, 9}, .noise_variance = 1}), (Numbers{2, 0, 0, 3}));
  EXPECT_EQ(factor_of({.mean = {0, 0}, .precision_factor = {-2, 0}, .noise_variance = 1}), (Numbers{2, 0, 0, 0}));
}

TEST(PriorForms, WhatAPriorReportsMakesExactlyThatPriorAgain) {
  const Prior first = Prior::normal_inverse_gamma(
      {.mean = {1, 2, 3}, .precision = {3, 0, 1, 0, 0, 0, 1, 0, 7}, .shape = 1.5, .scale = 2.5});
  const Prior second = Prior::normal_inverse_gamma(
      {.mean = first.mean(), .precision_factor = first.precision_factor(), .shape = 1.5, .scale = 2.5});
  EXPECT_EQ(second.precision_factor(), first.precision_factor());
  EXPECT_EQ(second.mean(), (Numbers{1, 2, 3}));
  EXPECT_EQ((Numbers{second.shape(), second.scale()}), (Numbers{1.5, 2.5}));
  EXPECT_FALSE(second.noise_variance());
}

class Priors : public BackendTest {};
MANYBAYES_RUN_ON(Priors, every_backend());

TEST_P(Priors, AModelWithNoRowsIsItsPrior) {
  const Numbers covariance = {2, 1, 1, 3};
  const Prior known = Prior::normal({.mean = {5, -7}, .covariance = covariance, .noise_variance = 9});
  const Prior unknown =
      Prior::normal_inverse_gamma({.mean = {5, -7}, .covariance = covariance, .shape = 3, .scale = 4});
  const Described models = describe(Posterior(context(), {.priors = {known, unknown}}));
  EXPECT_TRUE(near(models.mean, {5, -7, 5, -7}));
  // The expected noise variance is 4 / (3 - 1).
  EXPECT_TRUE(near(models.covariance, {2, 1, 1, 3, 4, 2, 2, 6}));
  EXPECT_TRUE(near(models.noise_sd, {3, std::sqrt(4.0 / 3)}));
  EXPECT_TRUE(near(models.log_evidence, {0, 0}));
  EXPECT_EQ(models.status, Statuses(2, Status::ok));
}

// The precision is 1/2 + 1/4, and the mean weighs 10 against 4 as 2 to 1.
TEST_P(Priors, KnownNoiseSetsHowMuchARowCounts) {
  const Prior prior = Prior::normal({.mean = {10}, .covariance = {2}, .noise_variance = 4});
  const Described model = describe(fitted(context(), 1, prior, {.x = {1}, .y = {4}}));
  EXPECT_TRUE(near(model.mean, {8}));
  EXPECT_TRUE(near(model.covariance, {4.0 / 3}));
  // Before the row, y was N(10, 6).
  EXPECT_TRUE(near(model.log_evidence, {-(std::log(2 * std::acos(-1) * 6) + 6) / 2}));
}

// The slope is shrunk from 4/2 to 4/3, and the intercept's prior mean of 99 counts for nothing.
TEST_P(Priors, AFlatInterceptIsNotShrunkAndCostsADegreeOfFreedom) {
  const Prior prior = Prior::normal_inverse_gamma({.mean = {99, 0}, .precision = {0, 1}, .shape = 1, .scale = 1});
  Posterior posterior(context(), 1, prior);
  EXPECT_EQ(describe(posterior).status, Statuses{Status::unidentified});
  posterior.update(Table{.features = 2, .x = {1, -1, 1, 1}, .y = {8, 12}}.rows());
  const Described model = describe(posterior);
  EXPECT_TRUE(near(model.mean, {10, 4.0 / 3}));
  EXPECT_TRUE(near(model.dof, {3}));
  EXPECT_TRUE(near(model.noise_sd, {std::sqrt((2 + 8.0 / 3) / 3)}));
  EXPECT_TRUE(near(model.log_evidence, {nan}));
}

TEST_P(Priors, WithKnownNoiseAFlatModelNeedsOnlyAsManyRowsAsFeatures) {
  const Prior prior = Prior::normal({.mean = {0}, .precision = {0}, .noise_variance = 4});
  const Described model = describe(fitted(context(), 1, prior, {.x = {2}, .y = {6}}));
  EXPECT_TRUE(near(model.mean, {3}));
  EXPECT_TRUE(near(model.covariance, {1}));
  EXPECT_TRUE(near(model.log_evidence, {nan}));
}

TEST_P(Priors, AZeroShapeOrScaleLeavesTheEvidenceUndefined) {
  const PriorTable table{.priors = {unknown_noise_prior(1, 0, 1), unknown_noise_prior(1, 1, 0)}};
  Posterior posterior(context(), table);
  EXPECT_EQ(describe(posterior).status, (Statuses{Status::unidentified, Status::ok}));
  posterior.update(Table{.x = {1, 1}, .y = {2, 2}}.rows());
  EXPECT_TRUE(near(describe(posterior).dof, {1, 3}));
  EXPECT_TRUE(near(describe(posterior).log_evidence, {nan, nan}));
}

TEST_P(Priors, EachModelReturnsToItsOwnEntryOfATable) {
  Posterior posterior(context(), {.priors = {centred_at(10), centred_at(20)}, .index = {1, 0, 1}});
  posterior.update(Table{.x = {1, 1, 1}, .y = {0, 0, 2}}.rows());
  EXPECT_TRUE(near(describe(posterior).mean, {10, 5, 11}));
  posterior.fit(Table{.x = {1}, .y = {4}, .ids = {2}}.rows());
  EXPECT_TRUE(near(describe(posterior, {.ids = {0, 1, 2, -1}}).mean, {20, 10, 12, 10}));
}

TEST_P(Priors, ModelsOfDifferentKindsShareABatch) {
  const PriorTable kinds{.priors = {unit_prior(3), unknown_noise_prior(3), Prior::flat(3)},
                         .index = {0, 1, 2, 2, 1, 0, 1, 2, 0}};
  const Table table = generate({.features = 3, .lengths = {9, 9, 9, 2, 2, 2, 0, 20, 20}});
  Posterior together(context(), kinds);
  together.fit(table.rows());
  for (const std::int64_t model : range(0, together.models())) {
    const Posterior alone = fitted(context(), 1, kinds.priors[kinds.index[model]], table.of_model(model));
    EXPECT_TRUE(agree(describe(together, {.ids = {model}}), describe(alone))) << model;
    EXPECT_TRUE(agree(predict(together, {.features = 3, .x = {1, 2, 3}, .y = {4}, .ids = {model}}),
                      predict(alone, {.features = 3, .x = {1, 2, 3}, .y = {4}})));
  }
}

TEST_P(Priors, AddedModelsStartAtTheDefaultAndLeaveTheOthersAlone) {
  Posterior posterior(context(), {.priors = {centred_at(10)}, .default_prior = centred_at(30)});
  posterior.update(Table{.x = {1}, .y = {0}}.rows());
  Numbers means = {5};
  for (const std::int64_t count : {1, 0, 2, 70}) {
    EXPECT_EQ(posterior.add_models(count), std::ssize(means));
    means.resize(means.size() + count, 30);
    if (count == 0) continue;
    posterior.update(Table{.x = {1}, .y = {2}, .ids = {posterior.models() - 1}}.rows());
    means.back() = 16;
  }
  EXPECT_TRUE(near(describe(posterior).mean, means));
  EXPECT_TRUE(near(predict(posterior, {.x = {1}, .ids = {-1}}).mean, {30}));
}

class Summaries : public BackendTest {};
MANYBAYES_RUN_ON(Summaries, every_backend());

TEST_P(Summaries, OneServesManyPriors) {
  Summary summary(context(), 2, 1);
  summary.update(Table{.x = {1}, .y = {4}, .ids = {1}}.rows());
  Posterior first = summary.condition(centred_at(10));
  const Posterior second =
      summary.condition({.priors = {centred_at(2), centred_at(6)}, .default_prior = centred_at(8)});
  EXPECT_TRUE(near(describe(first).mean, {10, 7}));
  EXPECT_TRUE(near(describe(second, {.ids = {0, 1, -1}}).mean, {2, 5, 8}));

  first.update(Table{.x = {1}, .y = {1}, .ids = {1}}.rows());
  EXPECT_TRUE(near(describe(first).mean, {10, 5}));
  EXPECT_TRUE(near(describe(summary.condition(centred_at(10))).mean, {10, 7}));
  first.fit(Table{}.rows());
  EXPECT_TRUE(near(describe(first).mean, {10, 10}));
}

TEST_P(Summaries, StatusesAndCountsCarryOver) {
  Summary summary(context(), 1, 1);
  EXPECT_EQ(summary.add_models(2), 1);
  summary.update(Table{.x = {1, 1, 1, 1}, .y = {2, nan, inf, 2}, .ids = {0, 0, 1, 1}}.rows(), {.skip_nan_rows = true});
  const Described models = describe(summary.condition(unit_prior(1)));
  EXPECT_EQ(models.status, (Statuses{Status::ok, Status::invalid_data, Status::ok}));
  EXPECT_EQ(models.rejected_rows, (Numbers{1, 1, 0}));
  EXPECT_EQ(models.rows, (Numbers{1, 1, 0}));
}

TEST_P(Summaries, AModelThatWouldOverflowIsLeftAtItsPrior) {
  Summary summary(context(), 2, 1);
  summary.update(Table{.x = {1e154, 1}, .y = {1, 1}}.rows());
  const Described models =
      describe(summary.condition(Prior::normal({.mean = {0.5}, .precision = {1e308}, .noise_variance = 1})));
  EXPECT_EQ(models.status, (Statuses{Status::invalid_data, Status::ok}));
  EXPECT_EQ(models.rows, (Numbers{0, 1}));
  EXPECT_TRUE(near(models.mean, {0.5, 0.5}));
}

}  // namespace
}  // namespace manybayes::tests
