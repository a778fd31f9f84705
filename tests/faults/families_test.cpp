// A verifying context must notice a fit, a merge or a prediction of a family that iterates that is slightly wrong.
#include <string>

#include "tests/faults/faulty_backend.hpp"
#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

using kernels::Tally;
using FamilyCall = std::function<void(Posterior&)>;

Table three_outcomes() { return {.x = {1, 1, 1}, .y = {0, 1, 1}, .logit_offsets = {-3, -2, -1}}; }

// The call and the quantity at fault when a fitted model meets these faults, or "nothing".
std::string caught_in(Family family, const Faults& planted, const FamilyCall& call) {
  const Context context = Context::cuda().verifying();
  Posterior posterior = fitted(context, 1, family_prior(family, 1), three_outcomes());
  faults() = planted;
  call(posterior);
  faults() = {};
  const Verification report = context.verification();
  return report.passed() ? "nothing" : report.failures.front().call + " " + report.failures.front().quantity;
}

void expect_wrong_states_caught(Family family, const std::string& name, double factor, const FamilyCall& call) {
  SCOPED_TRACE(family);
  // Only the result, which has more rows than the copies that a merge makes.
  const auto caught = [&](const std::function<void(Tally&, std::span<double>)>& tamper) {
    const auto in_state = [&](std::int64_t /*model*/, Tally& tally, std::span<double> r) {
      if (tally.rows > 3 || name == "fit") tamper(tally, r);
    };
    return caught_in(family, {.in_state = in_state}, call);
  };
  EXPECT_EQ(caught([](Tally&, auto) {}), "nothing");
  EXPECT_EQ(caught([&](Tally&, auto r) { r[1] *= factor; }), name + " mean");
  const auto same_mean = [&](Tally&, std::span<double> r) {
    for (double& entry : r) entry *= factor;
  };
  EXPECT_NE(caught(same_mean), "nothing");
  EXPECT_EQ(caught([&](Tally& tally, auto) { tally.log_weights *= factor; }), name + " log_evidence");
  EXPECT_EQ(caught([](Tally& tally, auto) { tally.not_converged = 1; }), name + " status");
  EXPECT_EQ(caught([](Tally& tally, auto) { tally.rows *= slightly; }), name + " rows");
  EXPECT_EQ(caught([](Tally& tally, auto) { tally.extra_dof += 1e-4; }), name + " exposure");
  EXPECT_EQ(caught([](Tally& tally, auto) { tally.site ^= kernels::site_lacks_intercept; }), name + " site");
}

TEST(VerifyingFamilies, NoticesAWrongFitUpdateOrMerge) {
  const Table rows = three_outcomes();
  for (const Family family : iterated_families) {
    for (const bool laplace : {false, true}) {
      const double factor = 1 + 10 * (laplace && family != Family::student_t ? mode_tolerance : fit_tolerance);
      expect_wrong_states_caught(family, "fit", factor,
                                 [&](Posterior& it) { it.fit(rows.rows(), {.laplace = laplace}); });
      expect_wrong_states_caught(family, "update", factor,
                                 [&](Posterior& it) { it.update(rows.rows(), {.laplace = laplace}); });
      expect_wrong_states_caught(family, "merge", factor, [&](Posterior& it) { it.merge(it, {.laplace = laplace}); });
    }
  }
}

TEST(VerifyingFamilies, NoticesAWrongSkewInAPoolingPass) {
  const Table table = modest_population(Family::logistic).draw(Integers(4, 9));
  const auto passes = [&](double error) {
    const Context context = Context::cuda().verifying();
    faults().in_skews = [=](const Array& skews) { kernels::at<double>(skews, 0, 0) += error; };
    pool_logistic(context, 4, table.rows(), {.max_steps = 1, .method = PoolMethod::laplace});
    faults() = {};
    return context.verification().passed();
  };
  EXPECT_TRUE(passes(0));
  EXPECT_FALSE(passes(0.01));
}

void predict_everything(Posterior& posterior) {
  const Table query{.x = {1}, .y = {1}};
  const Numbers thresholds = {0.5};
  Queries queries = query.queries();
  queries.thresholds = thresholds;
  std::vector<Numbers> out(9, Numbers(1));
  posterior.predict(queries, {out[0], out[1], out[2], out[3], out[4], out[5], out[6], {}, out[7], out[8]},
                    {.quantile = 0.8});
}

TEST(VerifyingFamilies, NoticesAWrongPrediction) {
  for (const Family family : iterated_families) {
    SCOPED_TRACE(family);
    const auto caught = [&](View<Real, 1> Predictions::*output, double factor, double shift = 0) {
      const auto nudge = [&](const Predictions& out) {
        double& number = kernels::at<double>(out.*output, 0);
        number = number * factor + shift;
      };
      return caught_in(family, {.in_predictions = nudge}, predict_everything);
    };
    const double of_average = family == Family::logistic ? slightly : 1 + 1e-4;
    EXPECT_EQ(caught(&Predictions::mean, 1), "nothing");
    EXPECT_EQ(caught(&Predictions::mean, slightly), "predict mean");
    EXPECT_EQ(caught(&Predictions::epistemic_variance, slightly), "predict epistemic_variance");
    EXPECT_EQ(caught(&Predictions::aleatoric_variance, slightly), "predict aleatoric_variance");
    EXPECT_EQ(caught(&Predictions::upper, of_average), "predict upper");
    EXPECT_EQ(caught(&Predictions::log_density, of_average), "predict log_density");
    EXPECT_EQ(caught(&Predictions::exceedance, of_average), "predict exceedance");
    EXPECT_EQ(caught(&Predictions::quantile, of_average), "predict quantile");
    for (const double count : {-1.0, 1.0}) EXPECT_EQ(caught(&Predictions::quantile, 1, count), "predict quantile");
  }
}

TEST(VerifyingFamilies, NoticesAWrongCostOrDraw) {
  const Table query{.x = {1}};
  Numbers out(1);
  const auto decide = [&](Posterior& it) { it.decide(query.queries(), {Loss::Kind::absolute, 1, 4}, {{}, out}); };
  const auto draw = [&](Posterior& it) {
    it.sample_predictions(query.queries(), {.y = {out.data(), {1, 1}}}, {.random = {.seed = 0}});
  };
  const Faults costs{.in_expected_costs = [](const Array& cost) { kernels::at<double>(cost, 0) *= 1 + 1e-4; }};
  const Faults draws{.in_draws = [](const kernels::Samples& drawn) { kernels::at<double>(drawn.y, 0, 0) += 1; }};
  for (const Family family : {Family::poisson, Family::negative_binomial, Family::student_t}) {
    EXPECT_EQ(caught_in(family, {}, decide), "nothing");
    EXPECT_EQ(caught_in(family, costs, decide), "decide expected_cost");
    EXPECT_EQ(caught_in(family, {}, draw), "nothing");
    EXPECT_EQ(caught_in(family, draws, draw), "sample_predictions y");
  }
}

}  // namespace
}  // namespace manybayes::tests
