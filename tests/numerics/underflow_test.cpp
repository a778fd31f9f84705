// Columns so short that their squares leave the range of the state get a status, and never a wrong answer.
#include <tuple>

#include "tests/library/upkeep_support.hpp"
#include "tests/support/draws.hpp"
#include "tests/support/hard_cases.hpp"

namespace manybayes::tests {
namespace {

class Underflow : public BackendTest {
 protected:
  // Enough models, and rows of each, for every shortcut that the backends take on ordinary ones.
  static constexpr std::int64_t models = 17;

  void expect_everywhere(Status expected, const HardCase& hard, const Prior& prior, const ModelOptions& options) const {
    const Table table = table_of(std::vector(models, hard));
    const Statuses of_models(models, expected);
    const Statuses of_rows(table.size(), expected);
    const Context verifying = context().verifying({.sample = 2});
    Posterior posterior(verifying, models, prior, options);
    posterior.fit(table.rows());
    EXPECT_EQ(describe(posterior).status, of_models);
    EXPECT_EQ(sample(posterior).status, of_models);
    EXPECT_EQ(predict(posterior, table).status, of_rows);
    Statuses statuses(table.size());
    posterior.leave_one_out(table.rows(), {.status = statuses});
    EXPECT_EQ(statuses, of_rows);
    posterior.forget(0.9);
    posterior.backtest(table.rows(), {.status = statuses});
    EXPECT_EQ(statuses, of_rows);
    EXPECT_TRUE(verified(verifying));

    Numbers means(models * table.features);
    statuses.resize(models);
    Posterior(context(), models, prior, options)
        .fit_and_describe(table.rows(), {.mean = {means.data(), {models, table.features}}, .status = statuses});
    EXPECT_EQ(statuses, of_models);
  }
};
MANYBAYES_RUN_ON(Underflow, every_backend());

// 2^-450 is 3e-136, 2^-490 is 3e-148 and 2^-560 is 3e-169. For float32 state, 2^-40 is 1e-12 and 2^-70 is 8e-22.
TEST_P(Underflow, AShortFeatureOrResponseLeavesAFlatModelUnidentified) {
  for (const auto& [state, exponent, status] : {std::tuple{Element::float64, -450, Status::ok},
                                                {Element::float64, -490, Status::unidentified},
                                                {Element::float64, -560, Status::unidentified},
                                                {Element::float32, -40, Status::ok},
                                                {Element::float32, -70, Status::unidentified}}) {
    for (const Units units : {Units{.odd_features = exponent}, Units{.response = exponent}}) {
      SCOPED_TRACE(testing::Message() << "2^" << exponent << (units.response == 0 ? " in x" : " in y"));
      const HardCase hard(Hardship::none, 2, units);
      expect_everywhere(status, hard, Prior::flat(2), {.state = state});
      Statuses of_likelihood(1);
      summarised(context(), 1, hard.table(), {.state = state}).maximum_likelihood({.status = of_likelihood});
      EXPECT_EQ(of_likelihood[0], status);
    }
  }
}

TEST_P(Underflow, TheyAreHarmlessBesideAPriorInOrdinaryUnits) {
  expect_everywhere(Status::ok, HardCase(Hardship::none, 2, {.odd_features = -560, .response = -560}),
                    unknown_noise_prior(2), {});
}

TEST_P(Underflow, ResponsesThatAreAllZeroAreAnExactFit) {
  const Described model = describe(fitted(context(), 1, Prior::flat(1), {.x = {1, 2, 3}, .y = {0, 0, 0}}));
  EXPECT_EQ(model.status[0], Status::ok);
  EXPECT_EQ(model.noise_sd[0], 0);
}

TEST_P(Underflow, ForgettingKeepsAShortFeatureThatLaterRowsLengthen) {
  for (const auto& [state, unit] : {std::pair{Element::float64, 4e-141}, {Element::float32, 1e-14}}) {
    const Table line = {.features = 2, .x = {1, unit, 1, -unit, 1, unit}, .y = {6, -4, 6}};
    for (const bool by_backtest : {false, true}) {
      Posterior posterior(context(), 1, Prior::flat(2), {.state = state, .half_life = 100});
      for (const double time : {0, 1, 2, 3, 4, 5, 6, 7}) {
        const Numbers times(3, time);
        Rows rows = line.rows();
        rows.times = times;
        by_backtest ? posterior.backtest(rows, {}) : posterior.update(rows);
      }
      const Described model = describe(posterior);
      EXPECT_EQ(model.status[0], Status::ok);
      EXPECT_NEAR(model.mean[0], 1, 1e-4);
      EXPECT_NEAR(model.mean[1] * unit, 5, 1e-4);
    }
  }
}

TEST_P(Underflow, ADecisionStaysFiniteWhereItsVarianceOverflows) {
  const Posterior posterior(context(), 1, Prior::normal({.mean = {0}, .covariance = {1e200}, .noise_variance = 1e200}));
  const Numbers x = {1e100};
  Numbers value(1);
  posterior.decide({.x = {x.data(), {1, 1}}}, {Loss::Kind::absolute, 1, 3}, {value});
  EXPECT_NEAR(std::abs(value[0]) / 1e200, 0.6744897501960817, 1e-10);
}

TEST_P(Underflow, PoolingDoesNotTakeAShortFeatureForAColumnOfZeros) {
  const Summary summary =
      summarised(context(), 3, table_of(std::vector(3, HardCase(Hardship::none, 2, {.odd_features = -600}))));
  EXPECT_EQ(misuse_of([&] { std::ignore = summary.pool(); }),
            "Summary::pool: feature 1 is so small that its squares underflow; change the units of the data");
}

TEST_P(Underflow, AShortResponseCannotCaptureThePooledPrior) {
  std::vector<HardCase> cases;
  for (const int exponent : {0, 0, 0, -490, -560})
    cases.emplace_back(Hardship::none, 2, Units{.response = exponent}, cases.size());
  const PooledPrior pooled = summarised(context(), 5, table_of(cases)).pool({.max_steps = 1});
  EXPECT_EQ(pooled.models, 5);
  EXPECT_EQ(pooled.exact_fits, 2);
}

}  // namespace
}  // namespace manybayes::tests
