#include <array>
#include <cmath>
#include <random>

#include "manybayes/summary.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

struct Tuned {
  Numbers strength;
  Numbers noise_variance;
  Statuses status;
  Posterior posterior;
};

Tuned tuned(const Context& context, std::int64_t models, const Table& table, const RidgeOptions& options = {},
            Element state = Element::float64, const Layout& layout = {}) {
  Summary summary(context, models, table.features, {.state = state});
  summary.update(table.rows());
  const Buffer strength(layout.real(), {models, 1, 1}, layout);
  const Buffer noise_variance(layout.real(), {models, 1, 1}, layout);
  Statuses status(models);
  Posterior posterior = summary.tune_ridge({strength, noise_variance, status}, options);
  return {strength.values(), noise_variance.values(), status, std::move(posterior)};
}

class Ridge : public BackendTest {
 protected:
  [[nodiscard]] double evidence(const Table& table, double strength, double noise) const {
    const NormalPrior prior{.mean = Numbers(table.features), .precision = {strength / noise}, .noise_variance = noise};
    return describe(fitted(Context::reference(), 1, Prior::normal(prior), table), {.spread = false}).log_evidence[0];
  }
};
MANYBAYES_RUN_ON(Ridge, every_backend());

// The noise is the sample variance, 1, and the prior's variance is the mean's square less its variance, 11/3.
TEST_P(Ridge, OneFeatureHasAClosedForm) {
  const Tuned fit = tuned(context(), 1, {.x = {1, 1, 1}, .y = {1, 2, 3}}, {.plug_in = true});
  EXPECT_TRUE(near({fit.strength[0], fit.noise_variance[0]}, {3.0 / 11, 1}, 1e-11));
  const Described model = describe(fit.posterior);
  EXPECT_TRUE(near({model.mean[0], model.noise_sd[0], model.dof[0]}, {11.0 / 6, 1, inf}, 1e-11));
  EXPECT_EQ(fit.status, Statuses{Status::ok});
}

// Least squares has the slope 1.4 and the noise 0.1, and the centred x has a squared length of 5.
TEST_P(Ridge, AnUnpenalisedInterceptIsIntegratedOut) {
  const Table table{.features = 2, .x = {1, 1, 2, 1, 3, 1, 4, 1}, .y = {101, 102, 104, 105}};
  const Tuned fit = tuned(context(), 1, table, {.unpenalised = {1}, .plug_in = true});
  const double strength = 0.1 / (1.4 * 1.4 - 0.1 / 5);
  const double slope = 7 / (5 + strength);
  EXPECT_TRUE(near({fit.strength[0], fit.noise_variance[0]}, {strength, 0.1}, 1e-10));
  EXPECT_TRUE(near(describe(fit.posterior).mean, {slope, 103 - 2.5 * slope}, 1e-10));
}

// Columns of such different lengths give the evidence a maximum for each, and either may be the higher.
TEST_P(Ridge, NoOtherStrengthOrNoiseHasMoreEvidence) {
  for (const double second : {3.0, 12.0}) {
    const Table table{
        .features = 2, .x = {1e3, 0, 0, 1, 0, 0}, .y = {8, second, 1}, .weights = {1, 1, 1}, .counts = {1, 1, 30}};
    const Tuned fit = tuned(context(), 1, table, {.plug_in = true});
    const double best = describe(fit.posterior).log_evidence[0];
    EXPECT_TRUE(near({best}, {evidence(table, fit.strength[0], fit.noise_variance[0])}));
    EXPECT_EQ(fit.strength[0]<1, second> 3);
    for (const double factor : {1e-6, 1e-3, 0.999, 1.001, 1e3, 1e6}) {
      EXPECT_LT(evidence(table, fit.strength[0] * factor, fit.noise_variance[0]), best);
      EXPECT_LT(evidence(table, fit.strength[0], fit.noise_variance[0] * factor), best);
    }
  }
}

TEST_P(Ridge, AMaximumAtZeroOrInfiniteStrengthStopsAtTheLimit) {
  const Table table{.x = {1, 1, 1, 1, 2}, .y = {1, -0.5, 3, 3, 5}, .offsets = {0, 2, 4, 5}};
  const Tuned fit = tuned(context(), 3, table, {.plug_in = true});
  EXPECT_TRUE(near(fit.strength, {2e8, 2e-20, 4e8}));
  EXPECT_TRUE(near(fit.noise_variance, {0.625, 9e-20, 25}, 1e-7));
  EXPECT_EQ(fit.status, Statuses(3, Status::ok));
  const Numbers mean = describe(fit.posterior).mean;
  EXPECT_TRUE(near(mean, {0, 3, 0}, 1e-7));
}

TEST_P(Ridge, AModelWithNothingToTuneGetsTheFlatPriorAsNewModelsDo) {
  // No rows; one row; a constant y; a feature of zeros; an intercept of zeros; a NaN.
  const Table table{.features = 2,
                    .x = {1, 1, 1, 1, 1, 2, 1, 4, 1, 0, 1, 0, 0, 1, 0, 2, 1, 1},
                    .y = {1, 0.1, 0.1, 0.1, 1, 2, 1, 3, nan},
                    .offsets = {0, 0, 1, 4, 6, 8, 9}};
  const Tuned fit = tuned(context(), 6, table, {.unpenalised = {0}});
  EXPECT_EQ(fit.status, Statuses(6, Status::unidentified));
  EXPECT_TRUE(near(fit.strength, Numbers(6, nan)));
  EXPECT_TRUE(near(fit.noise_variance, Numbers(6, nan)));
  const Predicted at = predict(fit.posterior, {.features = 2, .x = {1, 9, 1, 9, 1, 9}, .ids = {0, 2, -1}});
  EXPECT_TRUE(near(at.mean, {nan, 0.1, nan}));
  EXPECT_EQ(at.status, (Statuses{Status::unidentified, Status::ok, Status::new_key}));
}

// With y orthogonal to x, S is 6 at any strength t. The rest, 2.5 log u - 3 log(1 + u) - log(1 + 3 u) / 2 with u = 1 /
// t, is greatest where 6 u^2 - 11 u - 5 = 0.
TEST_P(Ridge, NoSignalStillLeavesTheCoefficientInDoubt) {
  const Tuned fit = tuned(context(), 1, {.x = {1, 1, 1}, .y = {1, 1, -2}});
  const double strength = 12 / (11 + std::sqrt(241.0));
  EXPECT_TRUE(near({fit.strength[0], fit.noise_variance[0]}, {strength, 2}, 1e-11));
  const Described model = describe(fit.posterior);
  EXPECT_TRUE(
      near({model.dof[0], model.noise_sd[0], model.standard_error[0]}, {3, 2, 2 / std::sqrt(3 + strength)}, 1e-11));
}

TEST_P(Ridge, AFeatureThatNeverVariedHasNoMadeUpError) {
  const Context checked = context().verifying();
  const Table table{.features = 2, .x = {1, 3, 1, 3, 1, 3, 1, 3}, .y = {1, 2, 4, 5}};
  const Tuned fit = tuned(checked, 1, table, {.unpenalised = {0}});
  EXPECT_GT(describe(fit.posterior).standard_error[1], 1e6);
  EXPECT_TRUE(near(predict(fit.posterior, {.features = 2, .x = {1, 3}}).mean, {3}, 1e-6));
  EXPECT_TRUE(verified(checked));
}

// The shares of 90% intervals that hold a new outcome, and the true coefficient of the last feature.
std::array<double, 2> ridge_coverage(std::int64_t rows, std::int64_t features, double spread,
                                     const RidgeOptions& options) {
  constexpr std::int64_t models = 2000;
  std::mt19937_64 bits(rows + features);
  std::normal_distribution<double> normal;
  Table train{.features = features};
  Table next = train;
  Numbers truth;
  for (std::int64_t model = 0; model < models; ++model) {
    Numbers w(features);
    for (double& value : w) value = spread * normal(bits);
    truth.push_back(w.back());
    for (std::int64_t row = 0; row <= rows; ++row) {
      Table& table = row < rows ? train : next;
      table.y.push_back(normal(bits));
      for (const double value : w) table.y.back() += value * table.x.emplace_back(normal(bits));
    }
  }
  const Posterior posterior = tuned(Context::cpu(), models, train, options).posterior;
  const Predicted outcomes = predict(posterior, next, {.level = 0.9});
  for (std::int64_t i = 0; i < std::ssize(next.x); ++i) next.x[i] = i % features == features - 1 ? 1 : 0;
  next.weights.assign(models, 1e100);
  const Predicted slopes = predict(posterior, next, {.level = 0.9});
  std::array<double, 2> shares = {};
  for (std::int64_t i = 0; i < models; ++i) {
    shares[0] += outcomes.lower[i] < next.y[i] && next.y[i] < outcomes.upper[i] ? 1.0 / models : 0;
    shares[1] += slopes.lower[i] < truth[i] && truth[i] < slopes.upper[i] ? 1.0 / models : 0;
  }
  return shares;
}

TEST(RidgeCalibration, NinetyPercentIntervalsCoverEightyFiveFromFiveRowsUp) {
  for (const std::int64_t rows : {5, 20}) {
    for (const std::int64_t features : {1, 4, 10}) {
      for (const double spread : {0.15, 1.0, 20.0}) {
        const auto [outcomes, slopes] = ridge_coverage(rows, features, spread, {});
        EXPECT_GE(std::min(outcomes, slopes), 0.85) << rows << " rows, " << features << " features, spread " << spread;
        EXPECT_LE(outcomes, rows == 5 ? 0.99 : 0.96) << rows << " rows, " << features << " features, spread " << spread;
      }
    }
  }
  EXPECT_LT(ridge_coverage(5, 4, 0.15, {.plug_in = true})[1], 0.6);
}

TEST_P(Ridge, TooFewStepsAreReported) {
  const Table table = generate({.features = 3, .lengths = {20}});
  EXPECT_EQ(tuned(context(), 1, table, {.max_steps = 1}).status, Statuses{Status::not_converged});
}

TEST_P(Ridge, EveryKindOfModelAgreesWithTheReferenceAndAnswers) {
  const Context checked = context().verifying({.sample = VerifyOptions::all});
  const std::vector<Data> data = {Data::easy, Data::year_column, Data::close_fit, Data::collinear};
  const Table table =
      generate({.features = 4, .lengths = {30, 30, 30, 30, 2, 3, 4, 5, 5, 4, 3, 2}, .data = data, .weighted = true});
  const Layout device{.width = Width::narrow, .order = Order::reversed, .memory = memory()};
  for (const Element state : {Element::float64, Element::float32}) {
    const Tuned fit = tuned(checked, 12, table, {}, state, device);
    EXPECT_EQ(describe(fit.posterior, {.spread = false}).status, Statuses(12, Status::ok));
    tuned(checked, 12, table, {.unpenalised = {2, 0}}, state);
    tuned(checked, 12, table, {.plug_in = true}, state);
    tuned(checked, 12, table, {.unpenalised = {2, 0}, .plug_in = true}, state);
  }
  EXPECT_TRUE(verified(checked));
}

TEST_P(Ridge, AModelHasTheSameBitsAloneAsInABatch) {
  const std::vector<Data> data = {Data::easy, Data::year_column, Data::close_fit, Data::collinear};
  const Table table = generate({.features = 3, .lengths = {20, 20, 20, 20, 0, 2, 3, 4, 9}, .data = data});
  for (const bool plug_in : {false, true}) {
    const Tuned all = tuned(context(), 9, table.slice(0, table.size()), {.plug_in = plug_in});  // By id, as below.
    for (const std::int64_t model : {0, 1, 2, 3, 5, 8}) {
      const Tuned one = tuned(context(), 1, table.of_model(model), {.plug_in = plug_in});
      EXPECT_TRUE(near({one.strength[0], one.noise_variance[0]}, {all.strength[model], all.noise_variance[model]}, 0));
    }
  }
}

// A file holds each prior in full, and its reader makes the table of priors anew.
TEST_P(Ridge, TheTunedPriorsAreThoseThatAreSaved) {
  const Table table = generate({.features = 3, .lengths = {9, 0, 6}});
  for (const RidgeOptions& options : {RidgeOptions{.unpenalised = {1}}, RidgeOptions{.plug_in = true}}) {
    Posterior posterior = tuned(context(), 3, table, options).posterior;
    Posterior loaded = Posterior::from_bytes(context(), posterior.to_bytes());
    posterior.fit(table.rows());
    loaded.fit(table.rows());
    EXPECT_TRUE(identical(describe(posterior), describe(loaded)));
  }
}

TEST_P(Ridge, LargeModelsAgreeWithTheReference) {
  const Context checked = context().verifying({.sample = VerifyOptions::all});
  for (const std::int64_t features : {8, 9, 32, 33, 78}) {
    const Table table = generate({.features = features, .lengths = features > 33 ? Integers{9} : Integers{40, 5}});
    tuned(checked, std::ssize(table.offsets) - 1, table, {.unpenalised = {1}});
  }
  EXPECT_TRUE(verified(checked));
}

TEST_P(Ridge, MisuseIsRefused) {
  const Summary summary(context(), 1, 2);
  const auto refusal = [&](const RidgeOptions& options) {
    return misuse_of([&] { static_cast<void>(summary.tune_ridge({}, options)); });
  };
  EXPECT_EQ(refusal({.unpenalised = {2}}),
            "Summary::tune_ridge: unpenalised holds 2, but the features are from 0 to 1");
  EXPECT_EQ(refusal({.unpenalised = {1, 1}}), "Summary::tune_ridge: unpenalised holds 1 twice");
  EXPECT_EQ(refusal({.unpenalised = {1, 0}}),
            "Summary::tune_ridge: every feature is unpenalised, which leaves nothing to tune; condition on Prior::flat "
            "instead");
  EXPECT_EQ(refusal({.max_steps = 0}), "Summary::tune_ridge: max_steps is 0, but must be 1 or more");
  EXPECT_EQ(Summary(context(), 0, 2).tune_ridge().models(), 0);
}

}  // namespace
}  // namespace manybayes::tests
