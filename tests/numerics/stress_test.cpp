// Hard tables in wild units. Each result is held to the reference, to its known value, and to its twin in plain units.
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/library/upkeep_support.hpp"
#include "tests/support/draws.hpp"
#include "tests/support/hard_cases.hpp"

namespace manybayes::tests {
namespace {

const std::vector<Units>& wild_units() {
  static const std::vector<Units> units = {{},
                                           {.even_features = 333, .odd_features = -333, .response = -333},
                                           {.even_features = -333, .odd_features = 333, .response = 333},
                                           {-333, -333, -333, 166},
                                           {333, 333, 333, -166},
                                           {.root_of_weights = -166}};
  return units;
}

/// Each hardship in the first `count` of the wild units, so case m has its plain twin at m - m % count.
std::vector<HardCase> hard_cases(std::int64_t features, std::int64_t count) {
  std::vector<HardCase> cases;
  for (const Hardship hardship : every_hardship) {
    for (const std::int64_t i : range(0, count)) cases.emplace_back(hardship, features, wild_units()[i], features);
  }
  return cases;
}

PriorTable priors_for(const std::vector<HardCase>& cases, bool flat) {
  PriorTable table;
  for (const HardCase& each : cases)
    table.priors.push_back(flat ? Prior::flat(each.plain.features) : each.centred_prior());
  return table;
}

/// The rows whose places within their models are among `places`, with the models interleaved.
Table rows_at(const Table& table, const Integers& places) {
  Integers rows;
  for (const std::int64_t place : places) {
    for (std::size_t model = 0; model + 1 < table.offsets.size(); ++model) {
      if (table.offsets[model] + place < table.offsets[model + 1]) rows.push_back(table.offsets[model] + place);
    }
  }
  return table.pick(rows);
}

enum class Route : std::uint8_t { fit, single_rows, shared_design, merge, forget, backtest };

Posterior absorbed_by(Route route, const Context& context, const std::vector<HardCase>& cases,
                      const PriorTable& priors) {
  const Table table = table_of(cases);
  const std::int64_t longest = cases.front().plain.size();
  Posterior posterior(context, priors);
  Summary summary(context, posterior.models(), table.features);
  switch (route) {
    case Route::fit:
      posterior.fit(table.rows());
      return posterior;
    case Route::single_rows: {
      const std::int64_t singly = table.features <= 5 ? longest : 3;
      for (const std::int64_t place : range(0, singly)) posterior.update(rows_at(table, {place}).rows());
      if (singly < longest) posterior.update(rows_at(table, range(singly, longest)).rows());
      return posterior;
    }
    case Route::shared_design:
      for (const std::int64_t model : range(0, summary.models())) {
        const Table own = cases[model].table();
        Summary twins(context, 2, table.features);
        twins.update_shared({own.rows().x, {own.y.data(), {own.size(), 2}, {1, 0}}, own.weights});
        const Integers into = {-1, model};
        summary.merge(twins, {.into = into});
      }
      return summary.condition(priors);
    case Route::merge:
      for (const Integers& places : {range(0, 1), range(1, longest / 3), range(longest / 3, longest)}) {
        summary.merge(summarised(context, summary.models(), rows_at(table, places)));
      }
      return summary.condition(priors);
    case Route::forget:
      posterior.fit(recounted(table, [](auto, auto) { return 4; }).rows());
      posterior.forget(0.5);
      posterior.forget(0.5);
      return posterior;
    case Route::backtest:
      Numbers means(table.size());
      posterior.backtest(table.rows(), {.mean = means});
  }
  return posterior;
}

/// Powers of two change no bit until something underflows. A repeated row leaves only rounding in the first empty
/// pivot, the rounding of that in the next, and so on; how far it gets before it underflows depends on the units.
bool may_underflow(Route route, bool flat, std::int64_t features) {
  constexpr std::int64_t pivots_within_range = 3;  // From 1e-100, at 1e-16 each.
  return route == Route::single_rows && flat && features > pivots_within_range;
}

/// Whether numbers that are in units of 2^exponent are those of a plain twin.
testing::AssertionResult same_digits(Numbers numbers, int exponent, const Numbers& twin) {
  for (double& number : numbers) number = std::ldexp(number, -exponent);
  return near(numbers, twin);
}

class Stress : public BackendTest {
 protected:
  [[nodiscard]] Context checked() const { return context().verifying({.sample = VerifyOptions::all}); }

  static void expect_like_twins(const std::vector<HardCase>& cases, std::int64_t units, const Described& models,
                                bool rounded_alike = true) {
    for (const std::int64_t m : range(0, std::ssize(cases))) {
      // Otherwise a hard case has only the digits of the contract, to which its known answer holds it.
      if (!rounded_alike && cases[m].hardship != Hardship::none) continue;
      EXPECT_TRUE(agree(in_plain_units(models, m, cases[m].units), in_plain_units(models, m - m % units, {}), 1e-11))
          << "model " << m;
    }
  }

  void expect_solved(std::int64_t features, std::int64_t units, const std::vector<Route>& routes) const {
    const std::vector<HardCase> cases = hard_cases(features, units);
    for (const Route route : routes) {
      for (const bool flat : {true, false}) {
        SCOPED_TRACE(testing::Message() << features << " features, route " << static_cast<int>(route) << ", flat "
                                        << flat);
        const Context verifying = checked();
        const Described models = describe(absorbed_by(route, verifying, cases, priors_for(cases, flat)));
        EXPECT_TRUE(verified(verifying));
        expect_like_twins(cases, units, models, !may_underflow(route, flat, features));
        for (const std::int64_t m : range(0, std::ssize(cases))) {
          EXPECT_TRUE(cases[m].solved_by(in_plain_units(models, m, cases[m].units), flat)) << "model " << m;
        }
      }
    }
  }

  static std::vector<Route> every_route() {
    return {Route::fit, Route::single_rows, Route::shared_design, Route::merge, Route::forget, Route::backtest};
  }
};
MANYBAYES_RUN_ON(Stress, every_backend());

TEST_P(Stress, EveryRouteSolvesHardTablesInAnyUnits) { expect_solved(3, 2, every_route()); }

TEST_P(Stress, PredictionsDrawsAndRowsLeftOutKeepTheirDigitsInAnyUnits) {
  constexpr std::int64_t units = 3;
  const std::vector<HardCase> cases = hard_cases(3, units);
  const Table table = table_of(cases);
  for (const bool flat : {true, false}) {
    const Context verifying = checked();
    const Posterior posterior = absorbed_by(Route::fit, verifying, cases, priors_for(cases, flat));
    const Predicted seen = predict(posterior, table);
    Numbers left_out(table.size());
    posterior.leave_one_out(table.rows(), {.upper = left_out});
    const Numbers draws = sample(posterior, {.streams = Integers(cases.size(), 0)}).coefficients;
    EXPECT_TRUE(verified(verifying));

    for (const std::int64_t m : range(0, std::ssize(cases))) {
      const Units& own = cases[m].units;
      const std::int64_t twin = m - m % units;
      const auto rows_of = [&](const Numbers& all, std::int64_t model) {
        return part_of(all, table.offsets[model], cases[model].plain.size());
      };
      for (const Numbers* results : {&seen.mean, &seen.lower, &std::as_const(left_out)}) {
        EXPECT_TRUE(same_digits(rows_of(*results, m), own.response, rows_of(*results, twin))) << "model " << m;
      }
      EXPECT_TRUE(same_digits(rows_of(seen.variance, m), 2 * own.response, rows_of(seen.variance, twin))) << m;
      for (const std::int64_t j : range(0, 3)) {
        EXPECT_TRUE(same_digits({draws[3 * m + j]}, own.response - own.feature(j), {draws[3 * twin + j]})) << m;
      }
    }
  }
}

TEST_P(Stress, AnIntervalStaysFiniteWhereItsVarianceOverflows) {
  const Prior prior = Prior::normal({.mean = {0}, .covariance = {1e200}, .noise_variance = 1e200});
  const Predicted far = predict(Posterior(context(), 1, prior), {.x = {1e100}}, {.level = std::erf(std::sqrt(0.5))});
  EXPECT_EQ(far.variance, Numbers{inf});
  EXPECT_TRUE(near(far.upper, {1e200}, 1e-10));
}

// The features share one strength, so they must share their units too.
TEST_P(Stress, ATunedRidgeDoesNotDependOnTheUnits) {
  std::vector<HardCase> cases;
  for (const Hardship hardship : every_hardship) {
    for (const Units units : {Units{}, Units{333, 333, -333}, Units{-333, -333, 0, 166}})
      cases.emplace_back(hardship, 6, units);
  }
  const Context verifying = checked();
  const Summary summary = summarised(verifying, std::ssize(cases), table_of(cases));
  expect_like_twins(cases, 3, describe(summary.tune_ridge({}, {.unpenalised = {0}})));
  EXPECT_TRUE(verified(verifying));
}

// With the share of ones that the coefficients predict in each row, they are the mode.
TEST_P(Stress, LogisticFitsFindAKnownModeInAnyUnits) {
  std::vector<HardCase> cases = hard_cases(3, 3);
  PriorTable flat;
  PriorTable centred;
  for (HardCase& each : cases) {
    for (double& coefficient : each.coefficients) coefficient /= 256;
    for (std::int64_t i = 0; i < each.plain.size(); i += 2) {
      each.plain.y[i] = each.plain.y[i + 1] = 1 / (1 + std::exp(-(each.plain.y[i] + each.plain.y[i + 1]) / 512));
    }
    each.units.response = 0;
    const Prior prior = each.centred_prior();
    flat.priors.push_back(Prior::logistic({.mean = Numbers(3), .precision = {0}}));
    centred.priors.push_back(Prior::logistic({.mean = prior.mean(), .precision_factor = prior.precision_factor()}));
  }
  Table table = table_of(cases);
  std::swap(table.weights, table.counts);

  for (const PriorTable* priors : {&flat, &centred}) {
    const Context verifying = checked();
    Posterior posterior(verifying, *priors);
    posterior.fit(table.rows(), by_laplace);
    const Described models = describe(posterior);
    EXPECT_TRUE(verified(verifying));
    expect_like_twins(cases, 3, models);
    for (const std::int64_t m : range(0, std::ssize(cases))) {
      const Described model = in_plain_units(models, m, cases[m].units);
      const bool identified = priors == &centred || cases[m].hardship <= Hardship::exact_fit;
      ASSERT_EQ(model.status[0], identified ? Status::ok : Status::unidentified) << "model " << m;
      for (const std::int64_t j : range(0, identified ? 3 : 0)) {
        EXPECT_NEAR(model.mean[j], cases[m].coefficients[j], mode_tolerance * model.standard_error[j]) << "model " << m;
      }
    }
  }
}

class LargeStress : public Stress {};
MANYBAYES_RUN_ON(LargeStress, every_backend());

TEST_P(LargeStress, SoDoesEveryRouteAtEachSize) {
  for (const std::int64_t features : {2, 5}) expect_solved(features, std::ssize(wild_units()), every_route());
  for (const std::int64_t features : {9, 17, 33}) expect_solved(features, 2, every_route());
}

// Separated rows under a vague prior lose all their curvature, and yet bar the way: steps toward them are cut short.
TEST_P(LargeStress, ALogisticFitDoesNotStopAtARowThatBarsTheWay) {
  constexpr std::int64_t models = 60;
  constexpr double variance = 1e10;
  Table table = generate({.features = 4, .lengths = Integers(models, 15)});
  Numbers offsets = std::exchange(table.y, Numbers(table.size(), 1));
  for (double& offset : offsets) offset *= 20;
  for (const std::int64_t row : range(0, table.size())) {
    const double reach = std::pow(30, std::exchange(table.x[4 * row], 1e3));
    for (const std::int64_t j : range(1, 4)) table.x[4 * row + j] *= 1e3 * reach;
  }
  Rows rows = table.rows();
  rows.logit_offsets = offsets;
  Posterior posterior(context(), models, Prior::logistic({.mean = Numbers(4), .covariance = {variance}}));
  posterior.fit(rows, {.max_steps = 300, .laplace = true});
  const Described found = describe(posterior);
  EXPECT_EQ(found.status, Statuses(models, Status::ok));

  // The mode is the variance times the sum of x (y - p).
  for (const std::int64_t m : range(0, models)) {
    const Numbers mode = part_of(found.mean, 4 * m, 4);
    double intercept = 0;
    for (const std::int64_t row : range(table.offsets[m], table.offsets[m + 1])) {
      const double logit = std::inner_product(mode.begin(), mode.end(), &table.x[4 * row], offsets[row]);
      intercept += variance * table.x[4 * row] / (1 + std::exp(logit));
    }
    EXPECT_TRUE(near({mode[0]}, {intercept}, 1e-6)) << "model " << m;
  }
}

TEST_P(LargeStress, APooledPriorDoesNotDependOnTheUnits) {
  constexpr std::int64_t models = 8;
  for (const Hardship hardship : {Hardship::timestamps, Hardship::kahan, Hardship::dummy_trap}) {
    const auto pooled = [&](const Context& context, const Units& units) {
      std::vector<HardCase> cases;
      for (const std::int64_t seed : range(0, models)) cases.emplace_back(hardship, 3, units, seed);
      const Summary summary = summarised(context, models, table_of(cases));
      const PooledPrior learned = summary.pool({.method = PoolMethod::ml});
      EXPECT_TRUE(learned.converged);
      return in_plain_units(describe(summary.condition(learned.prior)), 0, units);
    };
    // The search ends within some 1e-5 of the peak.
    const Described expected = pooled(Context::reference(), {});
    for (const std::int64_t i : {1, 4}) {
      EXPECT_TRUE(agree(pooled(context(), wild_units()[i]), expected, 1e-4)) << static_cast<int>(hardship) << ", " << i;
    }
  }
}

class LargeWideStress : public Stress {};
MANYBAYES_RUN_ON(LargeWideStress, tuned_backends());

TEST_P(LargeWideStress, SoDoWideModels) {
  expect_solved(65, 2, {Route::fit, Route::single_rows, Route::merge});
  expect_solved(129, 2, {Route::fit});
}

}  // namespace
}  // namespace manybayes::tests
