#include <cmath>
#include <numbers>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

const double log_two_pi = std::log(2 * std::numbers::pi);

class Update : public BackendTest {};
MANYBAYES_RUN_ON(Update, every_backend());

TEST_P(Update, OneRowHalvesTheVarianceOfTheFeatureItSaw) {
  const Described model = describe(fitted(context(), 1, unit_prior(3), {.features = 3, .x = {1, 0, 0}, .y = {4}}));
  EXPECT_TRUE(near(model.mean, {2, 0, 0}));
  EXPECT_TRUE(near(model.covariance, {0.5, 0, 0, 0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(near(model.standard_error, {std::sqrt(0.5), 1, 1}));
  // Before the row, y was N(0, 2).
  EXPECT_TRUE(near(model.log_evidence, {-(log_two_pi + std::log(2) + 16.0 / 2) / 2}));
  EXPECT_EQ(model.noise_sd, Numbers{1});
  EXPECT_EQ(model.dof, Numbers{inf});
  EXPECT_EQ(model.status, Statuses{Status::ok});
}

// The precision is I + X'X = [3 3; 3 6], and X'y = (5, 6).
TEST_P(Update, AddsTheCrossProductsToThePrecision) {
  Posterior posterior = fitted(context(), 1, unit_prior(2), {.features = 2, .x = {1, 1}, .y = {4}});
  posterior.update(Table{.features = 2, .x = {1, 2}, .y = {1}}.rows());
  const Described model = describe(posterior);
  EXPECT_TRUE(near(model.covariance, {6.0 / 9, -3.0 / 9, -3.0 / 9, 3.0 / 9}));
  EXPECT_TRUE(near(model.mean, {12.0 / 9, 3.0 / 9}));
  EXPECT_EQ(model.rows, Numbers{2});
}

// The precision is 1 + 3 and the mean 6 / 4, so a = 2 + 3/2 and b = 1 + (14 - 9) / 2.
TEST_P(Update, LearnsUnknownNoise) {
  const Described model = describe(fitted(context(), 1, unknown_noise_prior(1), {.x = {1, 1, 1}, .y = {1, 2, 3}}));
  EXPECT_TRUE(near(model.mean, {1.5}));
  EXPECT_TRUE(near(model.dof, {7}));
  EXPECT_TRUE(near(model.noise_sd, {1}));
  EXPECT_TRUE(near(model.scale_matrix, {0.25}));
  EXPECT_TRUE(near(model.covariance, {0.25 * 7 / 5}));
  EXPECT_TRUE(near(model.log_evidence, {-1.5 * log_two_pi - std::log(2) - 3.5 * std::log(3.5) + std::lgamma(3.5)}));
}

// The line through (0, 1), (1, 3), (2, 2), (3, 6) leaves the residuals 0.1, 0.7, -1.7 and 0.9.
TEST_P(Update, AFlatPriorGivesLeastSquares) {
  const Table line{.features = 2, .x = {1, 0, 1, 1, 1, 2, 1, 3}, .y = {1, 3, 2, 6}};
  const Described model = describe(fitted(context(), 1, Prior::flat(2), line));
  EXPECT_TRUE(near(model.mean, {0.9, 1.4}));
  EXPECT_TRUE(near(model.noise_sd, {std::sqrt(4.2 / 2)}));
  EXPECT_TRUE(near(model.scale_matrix, {2.1 * 0.7, 2.1 * -0.3, 2.1 * -0.3, 2.1 * 0.2}));
  EXPECT_TRUE(near(model.dof, {2}));
  EXPECT_TRUE(near(model.covariance, {inf, nan, nan, inf}));
  EXPECT_TRUE(near(model.log_evidence, {nan}));
}

TEST_P(Update, FitForgetsEarlierRowsEvenOfModelsThatGetNone) {
  const Table later{.x = {2}, .y = {1}, .ids = {1}};
  Posterior posterior = fitted(context(), 3, unit_prior(1), {.x = {1, 1, 1}, .y = {5, 6, nan}});
  posterior.fit(later.rows());
  EXPECT_TRUE(identical(describe(posterior), describe(fitted(context(), 3, unit_prior(1), later))));
  EXPECT_TRUE(near(describe(posterior).mean, {0, 0.4, 0}));
}

TEST_P(Update, CountTwoIsARepeatedRow) {
  const Table counted{.features = 2, .x = {1, 2, 3, 1}, .y = {1, 2}, .weights = {3, 1}, .counts = {2, 1}};
  const Table repeated{.features = 2, .x = {1, 2, 1, 2, 3, 1}, .y = {1, 1, 2}, .weights = {3, 3, 1}};
  for (const Prior& prior : {unit_prior(2), unknown_noise_prior(2), Prior::flat(2)}) {
    const Described expected = describe(fitted(context(), 1, prior, repeated));
    const Described actual = describe(fitted(context(), 1, prior, counted));
    EXPECT_TRUE(near(actual.mean, expected.mean));
    EXPECT_TRUE(near(actual.log_evidence, expected.log_evidence));
    EXPECT_EQ(actual.dof, expected.dof);
    EXPECT_EQ(actual.rows, Numbers{3});
  }
}

TEST_P(Update, WeightTwoHalvesTheNoiseAndCountsOnce) {
  const Described model = describe(fitted(context(), 1, unit_prior(1), {.x = {1}, .y = {3}, .weights = {2}}));
  EXPECT_TRUE(near(model.mean, {2}));
  EXPECT_TRUE(near(model.covariance, {1.0 / 3}));
  EXPECT_EQ(model.rows, Numbers{1});
  // Before the row, y was N(0, 1 + 1/2).
  EXPECT_TRUE(near(model.log_evidence, {-(log_two_pi + std::log(1.5) + 9 / 1.5) / 2}));
}

TEST_P(Update, CountsNeedNotBeWhole) {
  const Described model =
      describe(fitted(context(), 1, unknown_noise_prior(1), {.x = {2}, .y = {3}, .counts = {0.25}}));
  EXPECT_TRUE(near(model.mean, {0.75}));
  EXPECT_TRUE(near(model.dof, {4.25}));
  EXPECT_EQ(model.rows, Numbers{0.25});
}

TEST_P(Update, AZeroWeightOrCountOmitsARowWhateverItHolds) {
  const Table table{.x = {nan, 1, inf, 1}, .y = {1, 4, 1, nan}, .weights = {0, 1, 1, 0}, .counts = {1, 1, 0, 0}};
  EXPECT_TRUE(agree(describe(fitted(context(), 1, unit_prior(1), table)),
                    describe(fitted(context(), 1, unit_prior(1), {.x = {1}, .y = {4}}))));
}

TEST_P(Update, AllTheRowsOfARepeatedIdCount) {
  const Table table{.x = Numbers(99, 1), .y = Numbers(99, 2), .ids = Integers(99, 1)};
  Posterior posterior(context(), 3, unit_prior(1));
  posterior.update(table.rows());
  const Described models = describe(posterior);
  EXPECT_EQ(models.rows, (Numbers{0, 99, 0}));
  EXPECT_TRUE(near(models.covariance, {1, 0.01, 1}));
  EXPECT_TRUE(near(models.mean, {0, 1.98, 0}));
}

TEST_P(Update, NoRowsChangeNothing) {
  Posterior posterior = fitted(context(), 2, unit_prior(1), {.x = {1, 1}, .y = {1, nan}});
  const Described before = describe(posterior);
  const Integers no_ids;
  Rows by_ids = Table{}.rows();
  by_ids.groups = Groups::ids(no_ids);
  posterior.update(Table{}.rows());
  posterior.update(Table{.offsets = {0, 0, 0}}.rows());
  posterior.update(by_ids);
  EXPECT_TRUE(identical(describe(posterior), before));
  posterior.fit(by_ids);
  EXPECT_TRUE(identical(describe(posterior), describe(Posterior(context(), 2, unit_prior(1)))));
}

TEST_P(Update, ThereMayBeNoModelsYet) {
  Posterior posterior(context(), 0, unit_prior(1));
  posterior.fit(Table{}.rows());
  posterior.update(Table{.offsets = {0}}.rows());
  posterior.update_shared(Table{.x = {1}}.shared(0));
  EXPECT_TRUE(describe(posterior).status.empty());
  EXPECT_TRUE(predict(posterior, {}).status.empty());
  EXPECT_TRUE(near(predict(posterior, {.x = {1}, .ids = {-1}}).variance, {2}));
}

// With a0 = b0 that large the noise variance is 1 for all purposes, and the textbook formula cancels to nothing.
TEST_P(Update, TheEvidenceKeepsItsDigitsUnderAHugeShape) {
  const Table table = generate({.features = 2, .lengths = {5}});
  const Numbers known = describe(fitted(context(), 1, unit_prior(2), table)).log_evidence;
  for (const double shape : {1e13, 1e18, 1e100}) {
    const Prior prior = unknown_noise_prior(2, shape, shape);
    EXPECT_TRUE(near(describe(fitted(context(), 1, prior, table)).log_evidence, known, 1e-11)) << shape;
  }
}

TEST_P(Update, TheUnitsOfAFeatureDoNotMatter) {
  const Table table = generate({.features = 3, .lengths = {4, 30}});
  const Described plain = describe(fitted(context(), 2, Prior::flat(3), table));
  for (const double unit : {1e-100, 1e100}) {
    Table scaled = table;
    for (std::int64_t row = 0; row < table.size(); ++row) scaled.x[3 * row] *= unit;
    Described models = describe(fitted(context(), 2, Prior::flat(3), scaled));
    models.mean[0] *= unit;
    models.mean[3] *= unit;
    EXPECT_TRUE(near(models.mean, plain.mean, 1e-10)) << unit;
    EXPECT_TRUE(near(models.noise_sd, plain.noise_sd, 1e-10)) << unit;
  }
}

// In units of 1e200, the rows (1, 1) and (1, 3) give a slope of 2 with a standard error of 1, whose square would
// overflow here.
TEST_P(Update, AStandardErrorMayBeTooLargeToSquare) {
  const Table table{.features = 1, .x = {1e-100, 1e-100}, .y = {1e100, 3e100}};
  EXPECT_NEAR(describe(fitted(context(), 1, Prior::flat(1), table)).standard_error[0] / 1e200, 1, 1e-10);
}

TEST_P(Update, AnOutputForNoModelsMayHaveAnyStrides) {
  double* const nowhere = nullptr;
  EXPECT_NO_THROW(Posterior(context(), 0, unit_prior(3)).describe({.mean = {nowhere, {0, 3}, {1, 0}}}));
}

}  // namespace
}  // namespace manybayes::tests
