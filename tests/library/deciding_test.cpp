#include <cmath>
#include <numbers>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using std::numbers::pi;

struct Tails {
  Numbers quantile;
  Numbers exceedance;
};

// The table's y are the thresholds.
Tails tails(const Posterior& posterior, const Table& table, const PredictOptions& options = {},
            const Layout& layout = {}) {
  const Placed placed(table, layout);
  Queries queries = placed.queries();
  std::swap(queries.y, queries.thresholds);
  const Buffer quantile(layout.real(), {table.size(), 1, 1}, layout);
  const Buffer exceedance(layout.real(), {table.size(), 1, 1}, layout);
  posterior.predict(queries, {.quantile = quantile, .exceedance = exceedance}, options);
  posterior.context().wait();
  return {quantile.values(), exceedance.values()};
}

struct Decided {
  Numbers value;
  Numbers expected_cost;
  Statuses status;
};

Decided decide(const Posterior& posterior, Table table, const Loss& loss, const Layout& layout = {}) {
  table.y.clear();
  const Buffer value(layout.real(), {table.size(), 1, 1}, layout);
  const Buffer cost(layout.real(), {table.size(), 1, 1}, layout);
  Statuses status(table.size());
  posterior.decide(Placed(table, layout).queries(), loss, {value, cost, status});
  return {value.values(), cost.values(), status};
}

Loss absolute(double too_much = 1, double too_little = 1) { return {Loss::Kind::absolute, too_much, too_little}; }

class Deciding : public BackendTest {
 protected:
  // At x = 0 its prediction is Student-t about 0 with unit scale.
  [[nodiscard]] Posterior standard_t(double dof) const {
    return {context(), 1, dof == inf ? unit_prior(1) : unknown_noise_prior(1, dof / 2, dof / 2)};
  }

  [[nodiscard]] Tails standard_tails(double dof, double probability, double threshold) const {
    return tails(standard_t(dof), {.x = {0}, .y = {threshold}}, {.quantile = probability});
  }

  // At x = 2 its prediction is Student-t about 3, with 7 degrees of freedom and a squared scale of 2.
  [[nodiscard]] Posterior three_rows() const {
    return fitted(context(), 1, unknown_noise_prior(1), {.x = {1, 1, 1}, .y = {1, 2, 3}});
  }
};
MANYBAYES_RUN_ON(Deciding, every_backend());

TEST_P(Deciding, TailsMatchTheClosedFormsForOneAndTwoDegreesOfFreedom) {
  for (const double p : {1e-300, 1e-40, 1e-9, 0.03, 0.3, 0.49}) {
    const double cauchy = 1 / std::tan(pi * p);
    const double two = (1 - 2 * p) / std::sqrt(2 * p * (1 - p));
    for (const auto& [dof, t] : {std::pair{1.0, cauchy}, {2.0, two}}) {
      const Tails at = standard_tails(dof, p, t);
      EXPECT_TRUE(near({at.quantile[0], at.exceedance[0]}, {-t, p})) << dof << " " << p;
      EXPECT_TRUE(near(standard_tails(dof, p, -t).exceedance, {1 - p})) << dof << " " << p;
    }
  }
}

TEST_P(Deciding, TailsMatchTheNormalTables) {
  const Tails at = standard_tails(inf, 0.975, 10);
  EXPECT_TRUE(near({at.quantile[0], at.exceedance[0]}, {1.95996398454005, 7.619853024160527e-24}));
}

TEST_P(Deciding, TheExceedanceUndoesTheQuantileForAnyDof) {
  for (const double dof : {0.3, 3.0, 17.5, 99.0, 1e3, 5e4, 3e6, 2e7, 1e12, 1e30, inf}) {
    for (const double p : {1e-80, 1e-12, 0.01, 0.04, 0.05, 0.4, 0.5, 0.8}) {
      const double quantile = standard_tails(dof, p, 0).quantile[0];
      EXPECT_TRUE(near(standard_tails(dof, p, -quantile).exceedance, {p}, 1e-11)) << dof << " " << p;
    }
  }
}

TEST_P(Deciding, PlugInTailsKnowOnlyTheNoise) {
  const Tails at = tails(three_rows(), {.x = {2}, .y = {3 + 2.36462425159278}}, {.plug_in = true, .quantile = 0.025});
  EXPECT_TRUE(near({at.quantile[0], at.exceedance[0]}, {3 - 2.36462425159278, 0.025}));
}

TEST_P(Deciding, AZeroScaleIsASpikeAndAnInfiniteOneStillHasAMedian) {
  const Posterior exact = fitted(context(), 1, Prior::flat(1), {.x = {1, 1, 1}, .y = {0, 0, 0}});
  const Table queries{.x = Numbers(7, 1), .y = {-1, 0, 1, 5, inf, -inf, nan}, .weights = {1, 1, 1, 0, 0, 0, 1}};
  const Tails at = tails(exact, queries, {.quantile = 0.1});
  EXPECT_TRUE(near(at.exceedance, {1, 0, 0, 0.5, 0, 1, nan}));
  EXPECT_TRUE(near(at.quantile, {0, 0, 0, -inf, -inf, -inf, 0}));
  EXPECT_EQ(tails(exact, queries).quantile, Numbers(7, 0));
  EXPECT_TRUE(near(decide(exact, {.x = {1, 1}, .weights = {1, 0}}, absolute()).expected_cost, {0, inf}));
}

TEST_P(Deciding, SquaredLossTakesTheMeanAndCostsTheVariance) {
  const Decided best = decide(three_rows(), {.x = {2}}, {});
  EXPECT_TRUE(near({best.value[0], best.expected_cost[0]}, {3, 2.8}));
}

TEST_P(Deciding, AbsoluteLossCostsTheMeanDeviationWhereThereIsOne) {
  for (const auto& [dof, cost] : {std::pair{inf, std::sqrt(2 / pi)}, {4, 1}, {2, std::sqrt(2)}, {1, inf}, {0.5, inf}}) {
    const Decided best = decide(standard_t(dof), {.x = {0}}, absolute());
    EXPECT_TRUE(near({best.value[0], best.expected_cost[0]}, {0, cost})) << dof;
  }
}

TEST_P(Deciding, UnequalCostsTakeTheQuantileAndCostWhatIntegrationGives) {
  const Decided best = decide(three_rows(), {.x = {2}}, absolute(0.5, 19.5));
  EXPECT_TRUE(near(best.value, {3 + std::sqrt(2) * 2.36462425159278}));

  // The midpoint rule, in an angle that has the decision at zero and both infinities in reach.
  constexpr int steps = 20'000;
  double cost = 0;
  for (int step = 0; step < steps; ++step) {
    const double excess = std::tan(pi * ((step + 0.5) / steps - 0.5));
    const double t = (best.value[0] + excess - 3) / std::sqrt(2);
    const double density = 16 / (5 * pi * std::sqrt(14)) * std::pow(1 + t * t / 7, -4);
    cost += std::max(19.5 * excess, -0.5 * excess) * density * (1 + excess * excess) * pi / steps;
  }
  EXPECT_TRUE(near(best.expected_cost, {cost}, 1e-7));
}

TEST_P(Deciding, CostsFarApartLoseNoDigits) {
  const Decided best = decide(standard_t(2), {.x = {0}}, absolute(1, 1e40));
  EXPECT_TRUE(near({best.value[0], best.expected_cost[0]}, {std::sqrt(0.5) * 1e20, std::sqrt(2) * 1e20}));
}

TEST_P(Deciding, ARowWithoutAForecastHasNoDecision) {
  const Posterior posterior(context(), 1, Prior::flat(1));
  const Table queries{.x = {1, nan, 1}, .y = {0, 0, 0}, .ids = {0, 0, -1}};
  const Decided none = decide(posterior, queries, absolute());
  EXPECT_EQ(none.status, (Statuses{Status::unidentified, Status::invalid_data, Status::new_key}));
  const Tails at = tails(posterior, queries);
  for (const Numbers& each : {none.value, none.expected_cost, at.quantile, at.exceedance}) {
    EXPECT_TRUE(near(each, Numbers(3, nan)));
  }
}

TEST_P(Deciding, EveryLayoutAgreesWithTheReference) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  const Table table = generate({.features = 3, .lengths = {0, 2, 11}, .weighted = true});
  const Posterior posterior = fitted(verifying, 3, unknown_noise_prior(3), table);
  for (const Layout& layout : layouts()) {
    const Table queries = layout.order == Order::padded ? table.shuffled(1) : table;
    tails(posterior, queries, {.quantile = 0.2}, layout);
    decide(posterior, queries, absolute(3, 1), layout);
  }
  EXPECT_TRUE(verified(verifying));
}

// The logit is N(2 x, 25 x^2). At x = 1 the mean alone gives 0.88, but averaged over the posterior it is 0.65.
TEST_P(Deciding, TheActionIsTheCheapestUnderTheAveragedProbability) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  const Posterior posterior(verifying, 1, Prior::logistic({.mean = {2}, .covariance = {25}}));
  const Table queries{.x = {1, -1, 0, nan}, .ids = {0, -1, 0, 0}};
  const double p = predict(posterior, queries).mean[0];
  EXPECT_NEAR(p, 0.65, 0.01);
  for (const Layout& layout : layouts()) {
    const Buffer action(layout.index(), {4, 1, 1}, layout);
    const Buffer cost(layout.real(), {4, 1, 1}, layout);
    Statuses status(4);
    posterior.decide_action(Placed(queries, layout).queries(), {{0, 5}, {2, 2}, {7, 0}, {2, 2}},
                            {action, cost, status});
    EXPECT_EQ(action.values(), (Numbers{1, 0, 1, -1}));
    EXPECT_TRUE(near(cost.values(), {2, 5 * (1 - p), 2, nan}, 1e-6));
    EXPECT_EQ(status, (Statuses{Status::ok, Status::new_key, Status::ok, Status::invalid_data}));
  }
  EXPECT_TRUE(verified(verifying));
}

TEST_P(Deciding, ARareOutcomeThatCostsDearlyDecidesTheAction) {
  const Posterior posterior(context(), 1, Prior::logistic({.mean = {50}, .covariance = {1e-12}}));
  Integers action(1);
  Numbers cost(1);
  posterior.decide_action(Table{.x = {1}}.queries(), {{1e23, 0}, {0, 1}}, {action, cost});
  EXPECT_EQ(action[0], 1);
  posterior.decide_action(Table{.x = {1}}.queries(), {{1e21, 0}, {0, 1}}, {action, cost});
  EXPECT_EQ(action[0], 0);
  EXPECT_TRUE(near(cost, {1e21 * std::exp(-50)}, 1e-6));
}

TEST_P(Deciding, EachFamilyHasItsOwnCall) {
  const Table one{.x = {1}};
  const Posterior logistic(context(), 1, Prior::logistic({.mean = {0}, .covariance = {1}}));
  EXPECT_EQ(misuse_of([&] { decide(logistic, one, {}); }),
            "Posterior::decide: the models are logistic; use decide_action");
  EXPECT_EQ(misuse_of([&] {
              three_rows().decide_action(one.queries(), {{0, 1}}, {});
            }),
            "Posterior::decide_action: the models are not logistic; use decide");
  EXPECT_EQ(misuse_of([&] { logistic.decide_action(one.queries(), {}, {}); }),
            "Posterior::decide_action: costs is empty, but needs an entry for each action");
  EXPECT_EQ(misuse_of([&] {
              logistic.decide_action(one.queries(), {{0, 1}, {inf, 0}}, {});
            }),
            "Posterior::decide_action: costs[1] holds inf and 0, but both must be finite");
}

// After a half-life, the row counts for a half.
TEST_P(Deciding, ADecisionCanBeAsOfALaterTime) {
  Posterior posterior(context(), 1, unit_prior(1), {.half_life = 10});
  const Table row{.x = {1}, .y = {3}};
  Rows timed = row.rows();
  const Numbers times = {0};
  timed.times = times;
  posterior.update(timed);
  Numbers value(1);
  posterior.decide({.x = timed.x}, absolute(), {.value = value}, {.as_of = 10});
  EXPECT_TRUE(near(value, {1}));
}

TEST_P(Deciding, MisuseIsRefused) {
  const Posterior posterior = three_rows();
  const Table one{.x = {1}};
  Numbers out(1);
  const auto refusal = [&](const Loss& loss) { return misuse_of([&] { decide(posterior, one, loss); }); };
  EXPECT_EQ(refusal(absolute(0, 1)), "Posterior::decide: too_much is 0, but must be positive and finite");
  EXPECT_EQ(refusal({.too_little = 2}),
            "Posterior::decide: too_much or too_little was given, but they belong to Loss::Kind::absolute");
  EXPECT_EQ(misuse_of([&] { posterior.predict(one.queries(), {.exceedance = out}); }),
            "Posterior::predict: exceedance needs thresholds, which were left out");
  EXPECT_EQ(misuse_of([&] { posterior.predict(one.queries(), {.quantile = out}, {.quantile = 1}); }),
            "Posterior::predict: quantile is 1, but must be strictly between 0 and 1");
}

}  // namespace
}  // namespace manybayes::tests
