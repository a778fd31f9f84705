#include <cmath>
#include <random>
#include <utility>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

Prior prior_of(std::int64_t features, double variance = 1, double mean = 0) {
  return Prior::logistic({.mean = Numbers(features, mean), .covariance = {variance}});
}

Prior flat_prior(std::int64_t features) { return Prior::logistic({.mean = Numbers(features), .precision = {0}}); }

// With weights in the recipe, rows have counts and a y in quarters. The weights become the offsets of `with_offsets`.
Table outcomes(const Recipe& recipe) {
  Table table = generate(recipe);
  std::mt19937_64 random(recipe.seed);
  for (double& y : table.y) {
    const std::uint64_t lean = y > 0 ? 1 : 0;
    y = recipe.weighted ? static_cast<double>(random() % 4 + lean) / 4 : static_cast<double>(random() % 3 <= lean);
  }
  return table;
}

Rows with_offsets(Rows rows) {
  std::swap(rows.weights, rows.logit_offsets);
  return rows;
}

// An intercept and one input.
Table line(const Numbers& inputs, const Numbers& y) {
  Table table{.features = 2, .y = y};
  for (const double input : inputs) table.x.insert(table.x.end(), {1, input});
  return table;
}

Table separable() { return line({-2, -1, 1, 2}, {0, 0, 1, 1}); }

class LogisticFit : public BackendTest {
 protected:
  [[nodiscard]] Described fit_one(const Prior& prior, const Table& table, const UpdateOptions& options = {}) const {
    Posterior posterior(context(), 1, prior);
    posterior.fit(with_offsets(table.rows()), options);
    return describe(posterior);
  }
};
MANYBAYES_RUN_ON(LogisticFit, every_backend());

TEST_P(LogisticFit, OneOfEachOutcomeLeavesTheModeAtZeroAndAddsAHalfToThePrecision) {
  const Described model = fit_one(prior_of(1), {.x = {1, 1}, .y = {1, 0}});
  EXPECT_TRUE(near(model.mean, {0}));
  EXPECT_TRUE(near(model.covariance, {1 / 1.5}));
  EXPECT_TRUE(near(model.log_evidence, {-std::log(4) - std::log(1.5) / 2}));
  EXPECT_TRUE(near(model.noise_sd, {nan}));
  EXPECT_TRUE(near(model.dof, {nan}));
  EXPECT_EQ(model.rows, Numbers{2});
  EXPECT_EQ(model.status, Statuses{Status::ok});
}

TEST_P(LogisticFit, AFlatPriorGivesTheLogOddsRatioAndWoolfsStandardErrorAtAnyScaleOfCounts) {
  for (const double scale : {1.0, 1e-30, 1e14}) {
    Table table = line({0, 1}, {0.25, 0.8});
    table.counts = {40 * scale, 10 * scale};
    const Described model = fit_one(flat_prior(2), table);
    EXPECT_TRUE(near(model.mean, {-std::log(3), std::log(12)}, 1e-10));
    const double first = (1.0 / 10 + 1.0 / 30) / scale;
    EXPECT_TRUE(near(model.standard_error, {std::sqrt(first), std::sqrt(first + (1.0 / 8 + 1.0 / 2) / scale)}, 1e-9));
    EXPECT_TRUE(near(model.log_evidence, {nan}));
  }
}

TEST_P(LogisticFit, AShareOfCountedTrialsIsThoseTrialsOneByOne) {
  Table counted = line({1, 3}, {2.0 / 3, 0});
  counted.counts = {3, 2};
  EXPECT_TRUE(agree(fit_one(prior_of(2), counted), fit_one(prior_of(2), line({1, 1, 1, 3, 3}, {1, 0, 1, 0, 0}))));
}

TEST_P(LogisticFit, OffsetsOfAnySizeMoveAFlatInterceptAndNothingElse) {
  Table table = line({-1, 0, 1, 2, 3}, {0, 1, 0, 1, 1});
  const Described plain = fit_one(flat_prior(2), table);
  for (const double offset : {2.0, -40.0, 800.0, -1e6}) {
    table.weights = Numbers(5, offset);
    const Described moved = fit_one(flat_prior(2), table);
    EXPECT_EQ(moved.status, Statuses{Status::ok}) << offset;
    EXPECT_TRUE(near(moved.mean, {plain.mean[0] - offset, plain.mean[1]}, 1e-8));
    EXPECT_TRUE(near(moved.standard_error, plain.standard_error, 1e-8));
  }
}

TEST_P(LogisticFit, APriorMeanThatPutsTheLogitsInTheThousandsIsOvercome) {
  const Table table = line({2001, 2002, 2003, 2004, 2005, 2006}, {0, 1, 0, 0, 1, 1});
  const Described far = fit_one(prior_of(2, 1e20, 3), table);
  EXPECT_EQ(far.status, Statuses{Status::ok});
  EXPECT_TRUE(near(far.mean, fit_one(flat_prior(2), table).mean, 1e-9));
}

TEST_P(LogisticFit, AHugeLogitCostsItsSizeIfWrongAndNothingIfRight) {
  const Described wrong = fit_one(prior_of(1), {.x = {1}, .y = {1}, .weights = {-1e5}});
  EXPECT_TRUE(near(wrong.mean, {1}));
  EXPECT_TRUE(near(wrong.log_evidence, {-1e5 + 0.5}));
  const Described right = fit_one(prior_of(1), {.x = {1}, .y = {1}, .weights = {1e300}});
  EXPECT_TRUE(near(right.mean, {0}));
  EXPECT_TRUE(near(right.log_evidence, {0}));
  EXPECT_TRUE(near(right.standard_error, {1}));
}

// The mode solves w / variance = 1 - p, and there the precision is 1 / variance + p (1 - p).
TEST_P(LogisticFit, OneClassHasAModeHoweverWeakTheProperPrior) {
  for (const double mode : {0.5, 10.0, 40.0}) {
    const double miss = 1 / (1 + std::exp(mode));
    const Described model = fit_one(prior_of(1, mode / miss), {.x = {1}, .y = {1}});
    EXPECT_EQ(model.status, Statuses{Status::ok});
    EXPECT_TRUE(near(model.mean, {mode}, 1e-10));
    EXPECT_TRUE(near(model.covariance, {1 / (miss / mode + miss * (1 - miss))}, 1e-8));
  }
}

TEST_P(LogisticFit, AModelWithNoRowsIsItsPrior) {
  Posterior posterior(context(), 3, prior_of(1, 4, 2));
  posterior.fit(Table{.x = {1, 1, 1}, .y = {1, 1, 1}}.rows());
  posterior.fit(Table{.x = {1, nan}, .y = {0, 1}, .counts = {1, 0}, .ids = {0, 1}}.rows());
  const Described idle = describe(posterior, {.ids = {1, 2}});
  EXPECT_EQ(idle.mean, (Numbers{2, 2}));
  EXPECT_EQ(idle.standard_error, (Numbers{2, 2}));
  EXPECT_EQ(idle.log_evidence, (Numbers{0, 0}));
  EXPECT_EQ(idle.status, Statuses(2, Status::ok));
}

TEST_P(LogisticFit, RowsWithNoModeAreUnidentifiedUnderAFlatPriorAndFiniteUnderAProperOne) {
  Table heavy = line({1, 2, 2, 3}, {0, 0, 1, 1});
  heavy.counts = {1, 1e9, 3e9, 1};
  for (const Table& table : {separable(), line({1, 2, 3}, {1, 1, 1}), line({1, 2, 2, 3}, {0, 0, 1, 1}), heavy,
                             line({2001, 2002, 2002, 2003}, {0, 0, 1, 1}), line({0, 0, 1}, {0, 1, 1}),
                             line({2, 2, 2}, {0, 1, 1}), line({5}, {0.5})}) {
    const Described flat = fit_one(flat_prior(2), table);
    EXPECT_EQ(flat.status, Statuses{Status::unidentified}) << testing::PrintToString(table.x);
    EXPECT_EQ(flat.rejected_rows, Numbers{static_cast<double>(table.size())});
    const Described proper = fit_one(prior_of(2, 100), table);
    EXPECT_EQ(proper.status, Statuses{Status::ok});
    EXPECT_TRUE(std::isfinite(proper.mean[1] + proper.standard_error[1] + proper.log_evidence[0]));
  }
}

TEST_P(LogisticFit, AFlatInterceptNeedsOnlyBothOutcomes) {
  const Prior prior = Prior::logistic({.mean = {0, 0}, .precision = {0, 0.25}});
  EXPECT_EQ(fit_one(prior, separable()).status, Statuses{Status::ok});
  Posterior posterior = fitted(context(), 1, prior, line({1, 2}, {0, 0}));
  EXPECT_EQ(describe(posterior).status, Statuses{Status::unidentified});
  posterior.update(separable().rows());
  EXPECT_EQ(describe(posterior).mean, fit_one(prior, separable()).mean);
}

TEST_P(LogisticFit, TooFewStepsAreReportedUntilAnUpdateConverges) {
  Posterior posterior(context(), 1, prior_of(1));
  const Table one{.x = {1}, .y = {1}};
  posterior.fit(one.rows(), {.max_steps = 1});
  EXPECT_EQ(describe(posterior).status, Statuses{Status::not_converged});
  EXPECT_TRUE(near(describe(posterior).mean, {0.5 / 1.25}));
  posterior.update(one.rows());
  EXPECT_EQ(describe(posterior).status, Statuses{Status::ok});
}

TEST_P(LogisticFit, AnUpdateTakesThePosteriorAsItsPriorAndAddsToTheEvidence) {
  Posterior posterior = fitted(context(), 1, prior_of(2, 4), separable());
  const Described first = describe(posterior);
  const Table more = line({0.5, 3, -1}, {0, 1, 1});
  posterior.update(more.rows());
  Described expected = fit_one(Prior::logistic({.mean = first.mean, .covariance = first.covariance}), more);
  expected.log_evidence[0] += first.log_evidence[0];
  expected.rows[0] += 4;
  EXPECT_TRUE(agree(describe(posterior), expected));
}

TEST_P(LogisticFit, UnderAllOrNothingABadRowRejectsItsModelAloneAndOnlyANaNCanBeSkipped) {
  // Each model has a good row, and then the one below. The offsets are in `weights`.
  const Table bad{.x = {nan, 1, 1, 1, inf, 1, 1, 1, 1, 1e200, nan},
                  .y = {2, nan, 1, 1, 1, 1.5, -0.1, 1, 1, 1, 7},
                  .weights = {0, 0, nan, 0, 0, 0, 0, inf, 0, 0, nan},
                  .counts = {1, 1, 1, nan, 1, 1, 1, 1, -1, 1, 0}};
  Table table;
  for (std::int64_t i = 0; i < bad.size(); ++i) {
    table.x.insert(table.x.end(), {1, bad.x[i]});
    table.y.insert(table.y.end(), {1, bad.y[i]});
    table.weights.insert(table.weights.end(), {0, bad.weights[i]});
    table.counts.insert(table.counts.end(), {1, bad.counts[i]});
  }
  const double learned = fit_one(prior_of(1), {.x = {1}, .y = {1}}).mean[0];
  for (const bool skip : {false, true}) {
    Posterior posterior(context(), bad.size(), prior_of(1));
    posterior.update(with_offsets(table.rows()), {.skip_nan_rows = skip, .all_or_nothing = true});
    const Described models = describe(posterior);
    for (std::int64_t i = 0; i < bad.size(); ++i) {
      const bool omitted = i == 10;
      const bool accepted = omitted || (skip && i < 4);
      EXPECT_EQ(models.status[i], accepted ? Status::ok : Status::invalid_data) << i;
      EXPECT_EQ(models.rejected_rows[i], omitted ? 0 : accepted ? 1 : 2) << i;
      EXPECT_NEAR(models.mean[i], accepted ? learned : 0, 1e-12) << i;
    }
  }
}

TEST_P(LogisticFit, ARawTimestampKeepsItsDigits) {
  Numbers seconds;
  Numbers y;
  for (int i = 0; i < 40; ++i) {
    seconds.push_back(25 * i);
    y.push_back(i * 7 % 40 < i ? 1 : 0);
  }
  const Described centred = fit_one(flat_prior(2), line(seconds, y));
  for (double& second : seconds) second += 1.7e9;
  const Described raw = fit_one(flat_prior(2), line(seconds, y));
  EXPECT_TRUE(near({raw.mean[1], raw.standard_error[1]}, {centred.mean[1], centred.standard_error[1]}, 2e-8));
}

TEST_P(LogisticFit, AnObjectiveThatRoundingBlursStillLetsEveryModelConverge) {
  constexpr std::int64_t models = 40;
  std::mt19937_64 random(1);
  Numbers seconds;
  Numbers y;
  for (std::int64_t row = 0; row < models * 32; ++row) {
    seconds.push_back(1.7e9 + static_cast<double>(row % 32) / 8);
    y.push_back(static_cast<std::int64_t>(random() % 48) < 8 + row % 32 ? 1 : 0);
  }
  EXPECT_EQ(describe(fitted(context(), models, flat_prior(2), line(seconds, y))).status, Statuses(models, Status::ok));
}

TEST_P(LogisticFit, ForgettingDecaysTheCurvatureTowardThePriorsAndAHalfLifeHalvesCounts) {
  const Table both{.x = {1, 1}, .y = {1, 0}};
  Posterior posterior = fitted(context(), 1, prior_of(1), both);
  posterior.forget(0.5);
  EXPECT_TRUE(near(describe(posterior).covariance, {1 / 1.25}));
  const Integers first = {0};
  EXPECT_TRUE(identical(describe(posterior.select(first)), describe(posterior)));

  Posterior timed(context(), 1, prior_of(1), {.half_life = 10});
  const Numbers times = {0, 10};
  Rows rows = both.rows();
  rows.times = times;
  timed.update(rows);
  EXPECT_TRUE(agree(describe(timed), fit_one(prior_of(1), {.x = {1, 1}, .y = {1, 0}, .counts = {0.5, 1}})));
}

TEST_P(LogisticFit, MisuseNamesWhatWouldWork) {
  Posterior logistic(context(), 1, prior_of(1));
  Posterior linear(context(), 1, unit_prior(1));
  const Table plain{.x = {1}, .y = {1}};
  const Table weighted{.x = {1}, .y = {1}, .weights = {1}};
  EXPECT_EQ(misuse_of([&] { logistic.fit(weighted.rows()); }),
            "Posterior::fit: weights were given, but logistic models have no noise to weigh; repeat rows with counts");
  EXPECT_EQ(
      misuse_of([&] { linear.update(with_offsets(weighted.rows())); }),
      "Posterior::update: logit_offsets were given, but the models are linear; subtract an offset from y instead");
  EXPECT_EQ(misuse_of([&] {
              logistic.fit(with_offsets(Table{.x = {1}, .y = {1}, .weights = {1, 2}}.rows()));
            }),
            "Posterior::fit: logit_offsets has 2 rows, but x has 1");
  EXPECT_EQ(misuse_of([&] { logistic.fit(plain.rows(), {.max_steps = 0}); }),
            "Posterior::fit: max_steps is 0, but must be 1 or more");
  EXPECT_EQ(misuse_of([&] { logistic.fit_shared(plain.shared(1)); }),
            "Posterior::fit_shared: logistic models cannot share a design, as each weighs its rows differently; "
            "repeat x for each");
}

class TunedLogisticFit : public BackendTest {
 protected:
  void expect_verified(const Recipe& recipe, const ModelOptions& options = {}) const {
    const Context verifying = context().verifying({.sample = VerifyOptions::all});
    const Table table = outcomes(recipe);
    Posterior posterior(verifying, std::ssize(recipe.lengths), prior_of(recipe.features, 25), options);
    posterior.fit(with_offsets(table.rows()));
    posterior.update(with_offsets(table.slice(0, 3).rows()));
    EXPECT_EQ(describe(posterior, {.spread = false}).rejected_rows, Numbers(recipe.lengths.size()));
    EXPECT_TRUE(verified(verifying)) << recipe.features << " features";
  }
};
MANYBAYES_RUN_ON(TunedLogisticFit, tuned_backends());

TEST_P(TunedLogisticFit, NarrowModelsMatchTheReference) {
  for (const std::int64_t features : {1, 3, 8, 9, 17, 32}) {
    expect_verified({.features = features,
                     .lengths = {1, 0, 37, 70, 5},
                     .data = {Data::easy, Data::collinear, Data::year_column},
                     .weighted = features % 2 == 1});
  }
  expect_verified({.features = 4, .lengths = {20, 3}}, {.state = Element::float32});
}

TEST_P(TunedLogisticFit, LargeModelsMatchTheReference) {
  expect_verified({.features = 33, .lengths = {50, 0, 40}, .data = {Data::easy, Data::year_column}, .weighted = true});
  expect_verified({.features = 70, .lengths = {80}}, {.state = Element::float32});
  expect_verified({.features = 129, .lengths = {9}});
  expect_verified({.features = 3, .lengths = {4200, 7, 1025}, .data = {Data::year_column, Data::easy}});
  expect_verified({.features = 9, .lengths = {4100}, .weighted = true});
}

TEST_P(TunedLogisticFit, AModelsBitsDependOnNeitherItsNeighboursNorTheLayout) {
  const Table table =
      outcomes(
          {.features = 3, .lengths = {33, 2, 40, 9, 35}, .data = {Data::easy, Data::year_column}, .weighted = true})
          .shuffled(2);
  const Prior prior = prior_of(3, 1e4);
  Posterior alone(context(), 1, prior);
  for (const Layout& layout : layouts()) {
    Posterior together(context(), 5, prior);
    const Placed placed(table, layout);
    together.fit(with_offsets(placed.rows()));
    const auto model = static_cast<std::int64_t>(layout.order);
    alone.fit(with_offsets(table.of_model(model).rows()));
    EXPECT_TRUE(identical(describe(together, {.ids = {model}}), describe(alone))) << layout;
  }
}

class StagedLogisticFit : public BackendTest {};
MANYBAYES_RUN_ON(StagedLogisticFit, {"cuda"});

TEST_P(StagedLogisticFit, AModelThatIsLongerThanAPieceIsStillSolvedOnce) {
  const Table table = outcomes({.features = 2, .lengths = {10, 150, 0, 30, 30}});
  for (const std::int64_t bytes : {1, 1024}) {  // Ids are grouped on the host, and on the device.
    const Context in_pieces = Context::cuda({.staging_bytes = bytes});
    for (const Table& rows : {table, table.shuffled(1)}) {
      EXPECT_TRUE(identical(describe(fitted(in_pieces, 5, prior_of(2), rows)),
                            describe(fitted(context(), 5, prior_of(2), rows))));
    }
  }
}

TEST_P(StagedLogisticFit, ItsPredictionsComeBackInPieces) {
  const Table table = outcomes({.features = 2, .lengths = {10, 50, 0, 3}});
  const Posterior in_pieces = fitted(Context::cuda({.staging_bytes = 1024}), 4, prior_of(2), table);
  const Posterior whole = fitted(context(), 4, prior_of(2), table);
  for (const Table& queries : {table, table.shuffled(1)}) {
    EXPECT_TRUE(identical(predict(in_pieces, queries, {.draws = 3, .seed = 0}),
                          predict(whole, queries, {.draws = 3, .seed = 0})));
  }
}

}  // namespace
}  // namespace manybayes::tests
