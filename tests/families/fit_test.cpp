// One call's fit, by both methods.
#include <cmath>
#include <numbers>
#include <random>

#include "tests/support/draws.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

Table separable() { return line({-2, -1, 1, 2}, {0, 0, 1, 1}); }

// Of a table with one feature.
double log_likelihood_of(Family family, const Table& table, double coefficient) {
  double sum = 0;
  for (std::size_t i = 0; i < table.y.size(); ++i) {
    const double offset = (table.logit_offsets.empty() ? 0 : table.logit_offsets[i]) +
                          (table.exposures.empty() ? 0 : std::log(table.exposures[i]));
    sum += (table.counts.empty() ? 1 : table.counts[i]) *
           log_likelihood(family, table.y[i], table.x[i] * coefficient + offset);
  }
  return sum;
}

// The true posterior of such a table, under N(0, sd^2).
struct ExactPosterior {
  [[nodiscard]] double weighed(const std::function<double(double)>& f) const {
    return normal_average(0, sd, [&](double w) { return f(w) * std::exp(log_likelihood_of(family, table, w)); });
  }
  [[nodiscard]] double evidence() const {
    return weighed([](double /*w*/) { return 1.0; });
  }
  [[nodiscard]] double mean_of(const std::function<double(double)>& f) const { return weighed(f) / evidence(); }

  Family family;
  Table table;
  double sd;
};

class FamilyFit : public BackendTest {
 protected:
  [[nodiscard]] Described fit_one(const Prior& prior, const Table& table, const UpdateOptions& options = {}) const {
    Posterior posterior(context(), 1, prior);
    posterior.fit(table.rows(), options);
    return describe(posterior);
  }
};
MANYBAYES_RUN_ON(FamilyFit, every_backend());

TEST_P(FamilyFit, NoOnesInTenRowsPredictOneInAHundredWhereLaplaceSaysOneInNine) {
  const ExactPosterior exact{Family::logistic, {.x = Numbers(10, 1), .y = Numbers(10, 0)}, 10};
  const double chance = exact.mean_of([](double w) { return 1 / (1 + std::exp(-w)); });
  EXPECT_NEAR(chance, 0.0098, 5e-5);
  Posterior posterior = fitted(context(), 1, family_prior(Family::logistic, 1, 100), exact.table);
  EXPECT_TRUE(near(predict(posterior, {.x = {1}}).mean, {chance}, 0.01));
  EXPECT_LT(describe(posterior).log_evidence[0], std::log(exact.evidence()));
  EXPECT_GT(describe(posterior).log_evidence[0], std::log(exact.evidence()) - 0.25);
  posterior.fit(exact.table.rows(), by_laplace);
  EXPECT_NEAR(predict(posterior, {.x = {1}}).mean[0], 0.116, 5e-4);
}

TEST_P(FamilyFit, NoEventsInTenDaysPredictTheTrueRate) {
  const ExactPosterior exact{Family::poisson, {.x = {1}, .y = {0}, .exposures = {10}}, 10};
  const Posterior posterior = fitted(context(), 1, family_prior(Family::poisson, 1, 100), exact.table);
  EXPECT_TRUE(near(predict(posterior, {.x = {1}}).mean, {exact.mean_of([](double w) { return std::exp(w); })}, 0.05));
}

TEST_P(FamilyFit, NoNormalNearbyHasAHigherBoundAndThatBoundIsTheEvidence) {
  for (const Family family : linked_families) {
    for (const std::int64_t rows : {1, 9}) {
      SCOPED_TRACE(testing::Message() << family << ", " << rows);
      const Table table = outcomes(family, {.lengths = {rows}, .weighted = true});
      const auto bound = [&](double mean, double sd) {
        return normal_average(mean, sd, [&](double w) { return log_likelihood_of(family, table, w); }) -
               (std::log(3 / sd) + (sd * sd + (mean - 1) * (mean - 1)) / 18 - 0.5);
      };
      const Described model = fit_one(family_prior(family, 1, 9, 1), table);
      const double mean = model.mean[0];
      const double sd = model.standard_error[0];
      const double top = bound(mean, sd);
      EXPECT_TRUE(near(model.log_evidence, {top}, 1e-5));
      for (const double step : {-2 * fit_tolerance * sd, 2 * fit_tolerance * sd}) {
        EXPECT_LT(bound(mean + step, sd), top);
        EXPECT_LT(bound(mean, sd + step), top);
      }
    }
  }
}

TEST_P(FamilyFit, AStudentTModelIsNearItsTruePosteriorAndIgnoresAGrossOutlier) {
  ExactPosterior exact{Family::student_t, {}, 1};
  std::mt19937_64 random(1);
  for (int row = 0; row < 60; ++row) {
    exact.table.x.push_back(1);
    exact.table.y.push_back(0.7 + usual_dispersion * std::student_t_distribution(4.0)(random));
  }
  exact.table.y[3] = 1e9;
  const double mean = exact.mean_of([](double w) { return w; });
  const double sd = std::sqrt(exact.mean_of([&](double w) { return (w - mean) * (w - mean); }));
  const Described model = fit_one(family_prior(Family::student_t, 1), exact.table);
  EXPECT_EQ(model.status, Statuses{Status::ok});
  EXPECT_NEAR(model.mean[0], mean, 0.1 * sd);
  EXPECT_NEAR(model.standard_error[0], sd, 0.15 * sd);
  EXPECT_NEAR(model.log_evidence[0], std::log(exact.evidence()), 0.3);
}

// The rate is then Gamma(y, exposure), and the evidence the prior's density over y.
TEST_P(FamilyFit, ABillionEventsGiveTheirRateAndItsError) {
  for (const double exposure : {1e-3, 1.0, 1e15}) {
    const Described model =
        fit_one(family_prior(Family::poisson, 1, 100), {.x = {1}, .y = {1e9}, .exposures = {exposure}});
    const double log_rate = std::log(1e9 / exposure);
    EXPECT_EQ(model.status, Statuses{Status::ok});
    EXPECT_NEAR(model.mean[0], log_rate, fit_tolerance / std::sqrt(1e9));
    EXPECT_TRUE(near(model.standard_error, {1 / std::sqrt(1e9)}, fit_tolerance));
    EXPECT_NEAR(model.log_evidence[0], -log_rate * log_rate / 200 - std::log(1e10 * std::sqrt(2 * std::numbers::pi)),
                1e-4);
  }
}

TEST_P(FamilyFit, ByLaplaceOneOfEachOutcomeLeavesTheModeAtZeroAndAddsAHalfToThePrecision) {
  const Described model = fit_one(family_prior(Family::logistic, 1), {.x = {1, 1}, .y = {1, 0}}, by_laplace);
  EXPECT_TRUE(near(model.mean, {0}));
  EXPECT_TRUE(near(model.covariance, {1 / 1.5}));
  EXPECT_TRUE(near(model.log_evidence, {-std::log(4) - std::log(1.5) / 2}));
  EXPECT_TRUE(near(model.noise_sd, {nan}));
  EXPECT_TRUE(near(model.dof, {nan}));
  EXPECT_EQ(model.rows, Numbers{2});
  EXPECT_EQ(model.status, Statuses{Status::ok});
}

TEST_P(FamilyFit, ByLaplaceAFlatPriorGivesTheLogOddsRatioAndWoolfsStandardErrorAtAnyScaleOfCounts) {
  for (const double scale : {1.0, 1e-30, 1e14}) {
    SCOPED_TRACE(scale);
    Table table = line({0, 1}, {0.25, 0.8});
    table.counts = {40 * scale, 10 * scale};
    const Described model = fit_one(Prior::flat(2, Family::logistic), table, by_laplace);
    EXPECT_TRUE(near(model.mean, {-std::log(3), std::log(12)}, mode_tolerance));
    const double first = (1.0 / 10 + 1.0 / 30) / scale;
    EXPECT_TRUE(
        near(model.standard_error, {std::sqrt(first), std::sqrt(first + (1.0 / 8 + 1.0 / 2) / scale)}, mode_tolerance));
    EXPECT_TRUE(near(model.log_evidence, {nan}));
  }
}

TEST_P(FamilyFit, ByLaplaceAFlatPriorGivesTheLogRateRatio) {
  Table table = line({0, 1}, {12, 50});
  table.exposures = {4, 2};
  for (const Family family : {Family::poisson, Family::negative_binomial}) {
    const double extra = family == Family::poisson ? 0 : usual_dispersion;
    const Described model = fit_one(family_prior(family, 2, inf), table, by_laplace);
    EXPECT_TRUE(near(model.mean, {std::log(3), std::log(25.0 / 3)}, mode_tolerance));
    EXPECT_TRUE(near(model.standard_error, {std::sqrt(1.0 / 12 + extra), std::sqrt(1.0 / 12 + 1.0 / 50 + 2 * extra)},
                     mode_tolerance));
  }
}

// The mode solves w / variance = 1 - p, and there the precision is 1 / variance + p (1 - p).
TEST_P(FamilyFit, ByLaplaceOneClassHasAModeHoweverWeakTheProperPrior) {
  for (const double mode : {0.5, 10.0, 40.0}) {
    const double miss = 1 / (1 + std::exp(mode));
    const Described model = fit_one(family_prior(Family::logistic, 1, mode / miss), {.x = {1}, .y = {1}}, by_laplace);
    EXPECT_EQ(model.status, Statuses{Status::ok});
    EXPECT_TRUE(near(model.mean, {mode}, mode_tolerance));
    EXPECT_TRUE(near(model.covariance, {1 / (miss / mode + miss * (1 - miss))}, 2 * mode_tolerance));
  }
}

TEST_P(FamilyFit, ACountRepeatsItsRowAndAShareOfTrialsIsThoseTrialsOneByOne) {
  const auto expect_alike = [&](Family family, Table counted, const Table& one_by_one) {
    counted.counts = {3, 2};
    const Described found = fit_one(family_prior(family, 2), counted);
    const Described expected = fit_one(family_prior(family, 2), one_by_one);
    EXPECT_TRUE(within_errors(found, expected, fit_tolerance)) << family;
    EXPECT_TRUE(near(found.log_evidence, expected.log_evidence, 1e-6)) << family;
  };
  for (const Family family : iterated_families) {
    expect_alike(family, line({1, 3}, {1, 0}), line({1, 1, 1, 3, 3}, {1, 1, 1, 0, 0}));
  }
  expect_alike(Family::logistic, line({1, 3}, {2.0 / 3, 0}), line({1, 1, 1, 3, 3}, {1, 0, 1, 0, 0}));
}

TEST_P(FamilyFit, AWeightDividesTheSquareOfAStudentTRowsScale) {
  Table table = line({-1, 0, 1, 2}, {0, 1, 1, 9});
  const Described narrow = fit_one(family_prior(Family::student_t, 2, 1, 0, usual_dispersion / 3), table);
  table.weights = Numbers(4, 9);
  EXPECT_TRUE(agree(fit_one(family_prior(Family::student_t, 2), table), narrow, fit_tolerance));
}

TEST_P(FamilyFit, OffsetsOfAnySizeMoveAFlatInterceptAndNothingElse) {
  for (const Family family : iterated_families) {
    Table table = line({-1, 0, 1, 2, 3, 4}, {0, 1, 0, 1, 1, 0});
    const Described plain = fit_one(family_prior(family, 2, inf), table);
    for (const double offset : {-40.0, 800.0, -1e6}) {
      table.logit_offsets = Numbers(6, offset);
      Described moved = fit_one(family_prior(family, 2, inf), table);
      moved.mean[0] += offset;
      EXPECT_TRUE(within_errors(moved, plain, fit_tolerance)) << family << ", " << offset;
    }
  }
}

TEST_P(FamilyFit, APriorMeanThatPutsThePredictorsInTheThousandsIsOvercome) {
  const Table table = line({2001, 2002, 2003, 2004, 2005, 2006}, {0, 1, 0, 0, 1, 1});
  for (const Family family : iterated_families) {
    EXPECT_TRUE(within_errors(fit_one(family_prior(family, 2, 1e20, 3), table),
                              fit_one(family_prior(family, 2, inf), table), fit_tolerance))
        << family;
  }
}

TEST_P(FamilyFit, AHugeLogitCostsItsSizeIfWrongAndNothingIfRight) {
  const Prior prior = family_prior(Family::logistic, 1);
  const Described wrong = fit_one(prior, {.x = {1}, .y = {1}, .logit_offsets = {-1e5}});
  EXPECT_TRUE(near(wrong.mean, {1}, fit_tolerance));
  EXPECT_TRUE(near(wrong.log_evidence, {-1e5 + 0.5}, 1e-10));
  const Described right = fit_one(prior, {.x = {1}, .y = {1}, .logit_offsets = {1e100}});
  EXPECT_TRUE(near({right.mean[0], right.standard_error[0]}, {0, 1}, fit_tolerance));
  EXPECT_TRUE(near(right.log_evidence, {0}, 1e-6));
}

TEST_P(FamilyFit, AModelWithNoRowsIsItsPrior) {
  Posterior posterior(context(), 3, family_prior(Family::poisson, 1, 4, 2));
  posterior.fit(Table{.x = {1, 1, 1}, .y = {1, 1, 1}}.rows());
  posterior.fit(
      Table{.x = {1, nan, 1}, .y = {0, 1, -5}, .counts = {1, 0, 1}, .ids = {0, 1, 1}, .exposures = {1, 1, 0}}.rows());
  const Described idle = describe(posterior, {.ids = {1, 2}});
  EXPECT_EQ(idle.mean, (Numbers{2, 2}));
  EXPECT_EQ(idle.standard_error, (Numbers{2, 2}));
  EXPECT_EQ(idle.log_evidence, (Numbers{0, 0}));
  EXPECT_EQ(idle.status, Statuses(2, Status::ok));
}

TEST_P(FamilyFit, RowsWithNoModeAreUnidentifiedUnderAFlatPriorAndFiniteUnderAProperOne) {
  const auto expect_no_mode = [&](Family family, const Table& table) {
    SCOPED_TRACE(testing::Message() << family << testing::PrintToString(table.x) << table.counts.size());
    const Described flat = fit_one(family_prior(family, 2, inf), table);
    EXPECT_EQ(flat.status, Statuses{Status::unidentified});
    EXPECT_EQ(flat.rejected_rows, Numbers{static_cast<double>(table.size())});
    const Described proper = fit_one(family_prior(family, 2, 100), table);
    EXPECT_EQ(proper.status, Statuses{Status::ok});
    EXPECT_TRUE(std::isfinite(proper.mean[1] + proper.standard_error[1] + proper.log_evidence[0]));
  };
  Table heavy = line({1, 2, 2, 3}, {0, 0, 1, 1});
  heavy.counts = {1, 1e9, 3e9, 1};
  for (const Table& table :
       {separable(), line({1, 2, 3}, {1, 1, 1}), line({1, 2, 2, 3}, {0, 0, 1, 1}), heavy,
        line({2001, 2002, 2002, 2003}, {0, 0, 1, 1}), line({0, 0, 1}, {0, 1, 1}), line({5}, {0.5})}) {
    expect_no_mode(Family::logistic, table);
  }
  for (const Family family : iterated_families) expect_no_mode(family, line({2, 2, 2}, {0, 1, 1}));
  for (const Family family : {Family::poisson, Family::negative_binomial}) {
    expect_no_mode(family, line({1, 2, 3}, {0, 0, 0}));
    expect_no_mode(family, line({0, 0, 1}, {3, 5, 0}));
  }
}

TEST_P(FamilyFit, AFlatInterceptNeedsOnlyBothOutcomes) {
  const Prior prior = Prior::logistic({.mean = {0, 0}, .precision = {0, 0.25}});
  Posterior posterior = fitted(context(), 1, prior, line({1, 2}, {0, 0}));
  EXPECT_EQ(describe(posterior).status, Statuses{Status::unidentified});
  posterior.update(separable().rows());
  EXPECT_EQ(describe(posterior).status, Statuses{Status::ok});
  EXPECT_TRUE(near(describe(posterior).standard_error, fit_one(prior, separable()).standard_error, fit_tolerance));
}

TEST_P(FamilyFit, NothingFromAnUnconvergedModelIsOkUntilAnUpdateConverges) {
  const Table rows{.x = {1, 3, -2}, .y = {1, 1, 0}};
  const Table query{.x = {1}};
  for (const Family family : iterated_families) {
    Posterior posterior(context(), 1, family_prior(family, 1, 100));
    const auto statuses = [&] {
      return Statuses{describe(posterior).status[0], predict(posterior, query).status[0], sample(posterior).status[0],
                      sample_predictions(posterior, query).status[0], choose(posterior, query).status[0]};
    };
    posterior.fit(rows.rows(), {.max_steps = 1});
    EXPECT_EQ(statuses(), Statuses(5, Status::not_converged)) << family;
    EXPECT_TRUE(std::isfinite(predict(posterior, query).mean[0])) << family;
    posterior.update(rows.rows());
    EXPECT_EQ(statuses(), Statuses(5, Status::ok)) << family;
  }
}

TEST_P(FamilyFit, ARowThatNoCountCanHaveCostsOnlyItself) {
  const Table good{.x = {1, 2}, .y = {3, 1}, .exposures = {1, 2}};
  const Table bad{.x = {1, 1, 1, 1, 1, 1, 1, 1, 2},
                  .y = {3, -1, 0.5, 1e17, inf, 1, 1, 1, 1},
                  .exposures = {1, 1, 1, 1, 1, -1, nan, inf, 2}};
  for (const Family family : {Family::poisson, Family::negative_binomial}) {
    Described expected = fit_one(family_prior(family, 1), good);
    expected.status = {Status::invalid_data};
    expected.rejected_rows = {7};
    EXPECT_TRUE(agree(fit_one(family_prior(family, 1), bad), expected)) << family;
  }
}

TEST_P(FamilyFit, UnderAllOrNothingABadRowRejectsItsModelAloneAndOnlyANaNCanBeSkipped) {
  // Each model has a good row, and then the one below.
  const Table bad{.x = {nan, 1, 1, 1, inf, 1, 1, 1, 1, 1e200, nan},
                  .y = {2, nan, 1, 1, 1, inf, -inf, 1, 1, 1, 7},
                  .counts = {1, 1, 1, nan, 1, 1, 1, 1, -1, 1, 0},
                  .logit_offsets = {0, 0, nan, 0, 0, 0, 0, inf, 0, 0, nan}};
  Table table;
  for (std::int64_t i = 0; i < bad.size(); ++i) {
    table.x.insert(table.x.end(), {1, bad.x[i]});
    table.y.insert(table.y.end(), {1, bad.y[i]});
    table.logit_offsets.insert(table.logit_offsets.end(), {0, bad.logit_offsets[i]});
    table.counts.insert(table.counts.end(), {1, bad.counts[i]});
  }
  for (const Family family : {Family::logistic, Family::student_t}) {
    const double learned = fit_one(family_prior(family, 1), {.x = {1}, .y = {1}}).mean[0];
    for (const bool skip : {false, true}) {
      Posterior posterior(context(), bad.size(), family_prior(family, 1));
      posterior.update(table.rows(), {.skip_nan_rows = skip, .all_or_nothing = true});
      const Described models = describe(posterior);
      for (std::int64_t i = 0; i < bad.size(); ++i) {
        SCOPED_TRACE(testing::Message() << family << ", model " << i);
        const bool omitted = i == 10;
        const bool accepted = omitted || (skip && i < 4);
        EXPECT_EQ(models.status[i], accepted ? Status::ok : Status::invalid_data);
        EXPECT_EQ(models.rejected_rows[i], omitted ? 0 : accepted ? 1 : 2);
        EXPECT_NEAR(models.mean[i], accepted ? learned : 0, 1e-12);
      }
    }
  }
}

TEST_P(FamilyFit, ARawYearOrTimestampKeepsItsDigits) {
  const auto from = [](double start, double stride) {
    Table table{.features = 2};
    for (int i = 0; i < 30; ++i) {
      table.x.insert(table.x.end(), {1, start + stride * i});
      table.y.push_back(i * 7 % 30 < i ? 1 : 0);
    }
    return table;
  };
  for (const Family family : iterated_families) {
    for (const auto& [start, stride] : {std::pair{2000.0, 1.0}, {1.7e9, 25.0}}) {
      const bool laplace = start > 1e9 && family != Family::logistic;
      const Described centred = fit_one(family_prior(family, 2, inf), from(0, stride), {.laplace = laplace});
      const Described raw = fit_one(family_prior(family, 2, inf), from(start, stride), {.laplace = laplace});
      EXPECT_TRUE(near({raw.mean[1], raw.standard_error[1]}, {centred.mean[1], centred.standard_error[1]},
                       laplace ? mode_tolerance : fit_tolerance))
          << family << ", " << start;
    }
  }
}

TEST_P(FamilyFit, AnObjectiveThatRoundingBlursStillLetsEveryModelConverge) {
  constexpr std::int64_t models = 8;
  std::mt19937_64 random(1);
  Numbers seconds;
  Numbers y;
  for (std::int64_t row = 0; row < models * 32; ++row) {
    seconds.push_back(1.7e9 + static_cast<double>(row % 32) / 8);
    y.push_back(static_cast<std::int64_t>(random() % 48) < 8 + row % 32 ? 1 : 0);
  }
  Posterior posterior(context(), models, Prior::flat(2, Family::logistic));
  for (const bool laplace : {false, true}) {
    posterior.fit(line(seconds, y).rows(), {.laplace = laplace});
    EXPECT_EQ(describe(posterior).status, Statuses(models, Status::ok)) << laplace;
  }
}

TEST(FamilyMisuse, NamesWhatWouldWork) {
  const Context cpu = Context::cpu();
  Posterior logistic(cpu, 1, family_prior(Family::logistic, 1));
  Posterior poisson(cpu, 1, family_prior(Family::poisson, 1));
  Posterior linear(cpu, 1, unit_prior(1));
  const Table plain{.x = {1}, .y = {1}};
  const auto of_fit = [](Posterior& posterior, const Table& table, const UpdateOptions& options = {}) {
    return misuse_of([&] { posterior.fit(table.rows(), options); }).substr(16);
  };
  EXPECT_EQ(of_fit(poisson, {.x = {1}, .y = {1}, .weights = {1}}),
            "weights were given, but poisson models have no noise to weigh; repeat rows with counts");
  EXPECT_EQ(of_fit(logistic, {.x = {1}, .y = {1}, .exposures = {1}}),
            "exposures were given, but logistic models are not of counts");
  EXPECT_EQ(of_fit(linear, {.x = {1}, .y = {1}, .logit_offsets = {1}}),
            "logit_offsets were given, but the models are linear; subtract an offset from y instead");
  EXPECT_EQ(of_fit(logistic, {.x = {1}, .y = {1}, .logit_offsets = {1, 2}}), "logit_offsets has 2 rows, but x has 1");
  EXPECT_EQ(of_fit(poisson, {.x = {1}, .y = {1}, .exposures = {1, 2}}), "exposures has 2 rows, but x has 1");
  EXPECT_EQ(of_fit(logistic, plain, {.max_steps = 0}), "max_steps is 0, but must be 1 or more");
  EXPECT_EQ(of_fit(linear, plain, by_laplace), "laplace was asked for, but linear models are exact");
  Posterior unknown(cpu, 1, Prior::flat(1, Family::student_t));
  EXPECT_EQ(of_fit(unknown, plain), "the prior's dispersion is unknown; give it one, or learn it by update_pooled");
  EXPECT_THROW(predict(unknown, plain), std::invalid_argument);
  EXPECT_THROW(sample_predictions(unknown, {.x = {1}}), std::invalid_argument);
  EXPECT_EQ(misuse_of([&] { logistic.fit_shared(plain.shared(1)); }),
            "Posterior::fit_shared: logistic models cannot share a design, as each weighs its rows differently; "
            "repeat x for each");
}

TEST(FamilyMisuse, APriorHasADispersionOnlyIfItsFamilyDoes) {
  const auto of_prior = [](Family family, double dispersion, double error = 0) {
    return misuse_of([&] { Prior::of_family({family, {0}, {1}, {}, {}, dispersion, error}); }).substr(18);
  };
  EXPECT_EQ(of_prior(Family::poisson, 1), "dispersion was given, but poisson models have none");
  EXPECT_EQ(of_prior(Family::negative_binomial, 0), "dispersion is 0, but must be from 1e-10 to 1e10");
  EXPECT_EQ(of_prior(Family::student_t, -1), "dispersion is -1, but must be from 1e-150 to 1e150");
  EXPECT_EQ(of_prior(Family::student_t, nan, 1),
            "dispersion_error is 1, but must be from 0 to 1e200, and needs a dispersion");
  EXPECT_EQ(of_prior(Family::gaussian, nan), "the family is gaussian, whose priors have factories of their own");
  const PriorTable mixed{{family_prior(Family::student_t, 1), family_prior(Family::student_t, 1, 1, 0, 2)}};
  EXPECT_EQ(misuse_of([&] { Posterior(Context::cpu(), mixed); }),
            "Posterior: priors[1] has another dispersion than priors[0]");
}

class TunedFamilyFit : public BackendTest {
 protected:
  void expect_verified(Family family, const Recipe& recipe, const UpdateOptions& how = {},
                       const ModelOptions& options = {}) const {
    const Context verifying = context().verifying({.sample = VerifyOptions::all});
    Table table = outcomes(family, recipe);
    // With an intercept, the update revives the sites.
    for (std::int64_t row = 0; row < table.size(); ++row) table.x[row * table.features] = 1;
    Posterior posterior(verifying, std::ssize(recipe.lengths),
                        family_prior(family, recipe.features, 4.0 / static_cast<double>(recipe.features)), options);
    posterior.fit(table.rows(), how);
    posterior.update(table.slice(0, 3).rows(), how);
    EXPECT_EQ(describe(posterior, {.spread = false}).status, Statuses(recipe.lengths.size(), Status::ok)) << family;
    EXPECT_TRUE(verified(verifying)) << family << ", " << recipe.features << " features";
  }
};
MANYBAYES_RUN_ON(TunedFamilyFit, tuned_backends());

TEST_P(TunedFamilyFit, NarrowModelsMatchTheReference) {
  for (const Family family : iterated_families) {
    const std::vector data = {Data::easy, Data::collinear, Data::year_column};
    expect_verified(family, {.features = 1, .lengths = {2, 0, 9}});
    expect_verified(family, {.features = 3, .lengths = {1, 9, 37, 66}, .data = data, .weighted = true});
    expect_verified(family, {.features = 4, .lengths = {5, 9, 20}, .data = data, .weighted = true}, by_laplace);
    expect_verified(family, {.features = 5, .lengths = {20, 3}}, {}, {.state = Element::float32});
  }
  expect_verified(Family::logistic, {.features = 9, .lengths = {20}});
  expect_verified(Family::poisson, {.features = 17, .lengths = {25}});
}

TEST_P(TunedFamilyFit, LargeModelsMatchTheReference) {
  expect_verified(Family::negative_binomial, {.features = 33, .lengths = {40, 0}, .weighted = true});
  expect_verified(Family::student_t, {.features = 65, .lengths = {9}}, by_laplace, {.state = Element::float32});
  expect_verified(Family::logistic,
                  {.features = 3, .lengths = {1025, 7, 257}, .data = {Data::year_column, Data::easy}});
  expect_verified(Family::poisson, {.features = 9, .lengths = {1030}, .weighted = true});
}

TEST_P(TunedFamilyFit, AModelsBitsDependOnNeitherItsNeighboursNorTheLayout) {
  std::size_t turn = 0;
  for (const Layout& layout : layouts()) {
    const Family family = iterated_families.at((turn + turn / 4) % 4);
    const auto model = static_cast<std::int64_t>(turn++ % 4);
    const int width = turn % 5 == 0 ? 6 : 3;
    const std::vector data = {Data::easy, Data::year_column};
    const Table table =
        outcomes(family, {.features = width, .lengths = {33, 2, 12, 1}, .data = data, .weighted = true}).shuffled(2);
    const Prior prior = family_prior(family, width, 25);
    Posterior together(context(), 4, prior);
    Posterior alone(context(), 1, prior);
    const Placed placed(table, layout);
    for (int call = 0; call < 2; ++call) {
      together.update(placed.rows());
      alone.update(table.of_model(model).rows());
    }
    EXPECT_TRUE(identical(describe(together, {.ids = {model}}), describe(alone))) << family << ", " << layout;
  }
}

TEST(FamilyThreads, ChangeNoBit) {
  Integers lengths(300, 6);
  lengths[1] = 400;
  lengths[7] = 33'000;
  for (const Family family : iterated_families) {
    const Table table = outcomes(family, {.features = 2, .lengths = lengths, .weighted = true}).shuffled(1);
    const auto on = [&](int threads) {
      Posterior posterior = fitted(Context::cpu({.threads = threads}), 300, family_prior(family, 2), table);
      posterior.merge(posterior.copy_to(posterior.context()));
      return describe(posterior);
    };
    EXPECT_TRUE(identical(on(3), on(1))) << family;
  }
}

TEST(FamilyThreads, AModelThatTheyShareMatchesTheReference) {
  const Context verifying = Context::cpu({.threads = 3}).verifying();
  const Table table = outcomes(Family::poisson, {.features = 2, .lengths = {33'000}, .weighted = true});
  fitted(verifying, 1, family_prior(Family::poisson, 2), table);
  EXPECT_TRUE(verified(verifying));
}

class StagedFamilyFit : public BackendTest {};
MANYBAYES_RUN_ON(StagedFamilyFit, {"cuda"});

TEST_P(StagedFamilyFit, AModelThatIsLongerThanAPieceIsStillSolvedOnce) {
  const Table table = outcomes(Family::poisson, {.features = 2, .lengths = {10, 150, 0, 30, 30}, .weighted = true});
  const Prior prior = family_prior(Family::poisson, 2);
  for (const Table& rows : {table, table.shuffled(1)}) {
    const Described whole = describe(fitted(context(), 5, prior, rows));
    for (const std::int64_t bytes : {1, 1024}) {  // Ids are grouped on the host, and on the device.
      EXPECT_TRUE(identical(describe(fitted(Context::cuda({.staging_bytes = bytes}), 5, prior, rows)), whole));
    }
  }
}

TEST_P(StagedFamilyFit, ItsPredictionsAndDrawsComeBackInPieces) {
  for (const Family family : {Family::logistic, Family::negative_binomial}) {
    Table table = outcomes(family, {.features = 2, .lengths = {10, 50, 0, 3}, .weighted = true});
    const Posterior whole = fitted(context(), 4, family_prior(family, 2), table);
    const Posterior in_pieces = whole.copy_to(Context::cuda({.staging_bytes = 1024}));
    const PredictOptions options{.draws = family == Family::logistic ? 3 : 0, .seed = 0};
    for (const Table& queries : {table, table.shuffled(1)}) {
      EXPECT_TRUE(identical(predict(in_pieces, queries, options), predict(whole, queries, options)));
      EXPECT_EQ(sample_predictions(in_pieces, queries, {.width = 2}).y,
                sample_predictions(whole, queries, {.width = 2}).y);
    }
  }
}

}  // namespace
}  // namespace manybayes::tests
