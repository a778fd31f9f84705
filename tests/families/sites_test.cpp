// What a model keeps of its rows: updates, merges, changes of prior and forgetting, each against one fit.
#include <algorithm>
#include <cmath>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

// Its halves are unlike, so that the first one's curvature is not that of the whole.
Table drifting_intercepts(Family family) {
  Table table{.x = Numbers(6, 1), .y = {0, 0, 1, 9, 4, 30}, .ids = Integers(6, 0)};
  if (family == Family::poisson) table.exposures = {1, 5, 2, 1, 0.5, 3};
  if (family != Family::logistic) return table;
  table.y = {0, 0, 0.25, 1, 0.75, 0.5};
  table.counts = {3, 9, 4, 2, 8, 20};
  return table;
}

testing::AssertionResult lost_nothing(const Posterior& posterior, const Described& one_fit) {
  const Described found = describe(posterior);
  const testing::AssertionResult same = within_errors(found, one_fit, fit_tolerance);
  return same ? near(found.log_evidence, one_fit.log_evidence, 1e-4) : same;
}

class Sites : public BackendTest {};
MANYBAYES_RUN_ON(Sites, every_backend());

TEST_P(Sites, AnInterceptAloneUpdatesAndMergesWithoutLossByEitherMethod) {
  for (const Family family : linked_families) {
    for (const bool laplace : {false, true}) {
      SCOPED_TRACE(testing::Message() << family << (laplace ? " by Laplace" : ""));
      const Table table = drifting_intercepts(family);
      const auto fitted_to = [&](std::int64_t first, std::int64_t end) {
        Posterior posterior(context(), 1, family_prior(family, 1, 25));
        posterior.fit(table.slice(first, end).rows(), {.laplace = laplace});
        return posterior;
      };
      const Described one_fit = describe(fitted_to(0, 6));
      Posterior updated = fitted_to(0, 2);
      for (const std::int64_t first : {2, 4})
        updated.update(table.slice(first, first + 2).rows(), {.laplace = laplace});
      EXPECT_TRUE(lost_nothing(updated, one_fit));
      Posterior merged = fitted_to(0, 3);
      merged.merge(fitted_to(3, 6), {.laplace = laplace});
      EXPECT_TRUE(lost_nothing(merged, one_fit));
    }
  }
}

TEST_P(Sites, ConditioningAndMergingTakeTheOldPriorOut) {
  for (const Family family : linked_families) {
    const Table table = drifting_intercepts(family);
    const Prior ours = family_prior(family, 1, 0.1, -1);
    const Described one_fit = describe(fitted(context(), 1, ours, table));
    Posterior theirs(context(), 1, family_prior(family, 1, 9, 2));
    theirs.fit(table.rows(), by_laplace);
    EXPECT_TRUE(lost_nothing(theirs.condition(ours), one_fit)) << family;
    Posterior empty(context(), 1, ours);
    empty.merge(theirs);
    EXPECT_TRUE(lost_nothing(empty, one_fit)) << family;
  }
}

TEST_P(Sites, TheSamePriorAgainChangesNothing) {
  for (const Family family : iterated_families) {
    const Table table = modest_population(family).draw({25, 0, 2});
    const Posterior posterior = fitted(context(), 3, family_prior(family, 2, 4), table);
    EXPECT_TRUE(lost_nothing(posterior.condition(posterior.default_prior()), describe(posterior))) << family;
  }
}

TEST_P(Sites, SeveralModelsMayGoIntoOneAndOthersNowhere) {
  Table table = drifting_intercepts(Family::poisson);
  const Prior prior = family_prior(Family::poisson, 1, 25);
  table.ids = {0, 0, 1, 2, 3, 3};
  Posterior theirs = fitted(Context::cpu(), 4, prior, table);
  theirs.update(Table{.x = {1}, .y = {-1}, .ids = {3}}.rows());
  Posterior ours(context(), 3, prior);
  const Integers into = {2, -1, 0, 2};
  ours.merge(theirs, {.into = into});
  table = table.pick({0, 1, 3, 4, 5});
  table.ids = {2, 2, 0, 2, 2};
  Described expected = describe(fitted(context(), 3, prior, table));
  expected.status[2] = Status::invalid_data;
  EXPECT_TRUE(lost_nothing(ours, expected));
  EXPECT_EQ(describe(ours).rejected_rows, (Numbers{0, 0, 1}));
}

TEST_P(Sites, AModelMergedWithItselfHasItsRowsTwice) {
  Table table = drifting_intercepts(Family::logistic);
  Posterior posterior = fitted(context(), 1, family_prior(Family::logistic, 1), table);
  posterior.merge(posterior);
  for (double& count : table.counts) count *= 2;
  EXPECT_TRUE(lost_nothing(posterior, describe(fitted(context(), 1, posterior.default_prior(), table))));
}

TEST_P(Sites, WithoutAnInterceptAnUpdateTakesThePosteriorAsItsPriorAndAddsToTheEvidence) {
  for (const Family family : iterated_families) {
    const Table table = outcomes(family, {.features = 2, .lengths = {9}, .weighted = true});
    Posterior posterior = fitted(context(), 1, family_prior(family, 2, 4), table.slice(0, 5));
    const Described first = describe(posterior);
    const Prior so_far = Prior::of_family({.family = family,
                                           .mean = first.mean,
                                           .covariance = first.covariance,
                                           .dispersion = posterior.default_prior().dispersion().value_or(nan)});
    posterior.update(table.slice(5, 9).rows());
    Described expected = describe(fitted(context(), 1, so_far, table.slice(5, 9)));
    expected.log_evidence[0] += first.log_evidence[0];
    expected.rows[0] += first.rows[0];
    EXPECT_TRUE(lost_nothing(posterior, expected)) << family;
  }
}

TEST_P(Sites, AHalfLifeHalvesCountsWithinACallAndNearlySoAcrossCallsAndMerges) {
  for (const Family family : iterated_families) {
    Table table{.x = Numbers(4, 1), .y = {1, 0, 1, 0}, .counts = {40, 60, 50, 30}, .ids = Integers(4, 0)};
    const Prior prior = family_prior(family, 1);
    const auto update = [&](Posterior& posterior, std::int64_t first, std::int64_t end) {
      const Table some = table.slice(first, end);
      const Numbers times = {0, 0, 10, 20};
      Rows rows = some.rows();
      rows.times = {&times[first], {end - first}};
      posterior.update(rows);
    };
    const auto timed = [&](std::int64_t first, std::int64_t end) {
      Posterior posterior(context(), 1, prior, {.half_life = 10});
      update(posterior, first, end);
      return posterior;
    };
    const Posterior at_once = timed(0, 4);
    Posterior in_turn = timed(0, 2);
    update(in_turn, 2, 4);
    Posterior merged = timed(0, 2);
    merged.merge(timed(2, 4));
    EXPECT_EQ(merged.times(), Numbers{20});

    table.counts = {10, 15, 25, 30};
    const Described decayed = describe(fitted(context(), 1, prior, table));
    EXPECT_TRUE(agree(describe(at_once), decayed)) << family;
    const double errors = family == Family::student_t ? 0.2 : 0.1;  // Its sites are not those of its rows.
    EXPECT_TRUE(within_errors(describe(in_turn), decayed, errors)) << family;
    EXPECT_TRUE(within_errors(describe(merged), decayed, errors)) << family;
  }
}

TEST_P(Sites, Float32StateLosesLittleOverUpdatesAndAMerge) {
  for (const Family family : iterated_families) {
    const Table table = modest_population(family).draw({45});
    const auto in = [&](Element state) {
      const Prior prior = family_prior(family, 2, 4);
      Posterior posterior = fitted(context(), 1, prior, table.slice(0, 15), {.state = state});
      posterior.update(table.slice(15, 30).rows());
      posterior.merge(fitted(context(), 1, prior, table.slice(30, 45), {.state = state}));
      return describe(posterior);
    };
    EXPECT_TRUE(within_errors(in(Element::float32), in(Element::float64), fit_tolerance)) << family;
  }
}

// The root mean square over the models and their coefficients, in standard errors.
double errors_between(const Posterior& posterior, const Posterior& one_fit) {
  const Numbers found = describe(posterior).mean;
  const Described expected = describe(one_fit);
  double sum = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    sum += std::pow((found[i] - expected.mean[i]) / expected.standard_error[i], 2);
  }
  return std::sqrt(sum / static_cast<double>(found.size()));
}

// How far ten updates, and ten merges, end from one fit.
std::pair<double, double> errors_of_chunks(Family family, std::int64_t models, const Table& table) {
  const Context cpu = Context::cpu();
  const Prior prior = family_prior(family, table.features, 6.25);
  Posterior updated(cpu, models, prior);
  Posterior merged(cpu, models, prior);
  for (std::int64_t first = 0; first < table.size(); first += table.size() / 10) {
    const Table tenth = table.slice(first, first + table.size() / 10);
    updated.update(tenth.rows());
    merged.merge(fitted(cpu, models, prior, tenth));
  }
  const Posterior one_fit = fitted(cpu, models, prior, table);
  return {errors_between(updated, one_fit), errors_between(merged, one_fit)};
}

TEST(ManySites, ChunksAndShardsThatAreSortedByAnInputStayNearOneFit) {
  constexpr std::int64_t models = 40;
  for (const Family family : iterated_families) {
    SCOPED_TRACE(family);
    Table table = Population{{0, 0.7, -0.4}, {0.5, 0.2, 0.2}, inf, family}.draw(Integers(models, 200));
    Integers order = range(0, table.size());
    std::ranges::sort(order, {}, [&](std::int64_t row) { return table.x[3 * row + 1]; });
    table = table.pick(order);
    const auto [updated, merged] = errors_of_chunks(family, models, table);
    EXPECT_LT(std::max(updated, merged), family == Family::student_t ? 0.25 : 0.1);
    if (family == Family::student_t) continue;
    // With the intercept last, the sites stay frozen.
    for (std::int64_t row = 0; row < table.size(); ++row) std::swap(table.x[3 * row], table.x[3 * row + 2]);
    const auto [frozen_updated, frozen_merged] = errors_of_chunks(family, models, table);
    EXPECT_LT(updated, frozen_updated / 2);
    EXPECT_LT(merged, frozen_merged / 2);
  }
}

TEST(SiteMisuse, NamesWhatWouldWork) {
  const Context cpu = Context::cpu();
  Posterior linear(cpu, 1, unit_prior(1));
  Posterior poisson(cpu, 1, family_prior(Family::poisson, 1));
  EXPECT_EQ(misuse_of([&] { linear.merge(linear); }),
            "Posterior::merge: the models are linear, so keep a Summary of their rows for this");
  EXPECT_EQ(misuse_of([&] { static_cast<void>(linear.condition(unit_prior(1))); }),
            "Posterior::condition: the models are linear, so keep a Summary of their rows for this");
  EXPECT_EQ(misuse_of([&] { poisson.merge(linear); }),
            "Posterior::merge: the other models are gaussian, but these are poisson");
  EXPECT_EQ(misuse_of([&] { poisson.merge(Posterior(cpu, 2, poisson.default_prior())); }),
            "Posterior::merge: the other posterior has 2 models, but this one has 1; say where they go with into");
  EXPECT_EQ(misuse_of([&] { static_cast<void>(poisson.condition(family_prior(Family::logistic, 1))); }),
            "Posterior::condition: the prior is logistic with 1 features, but the models are poisson with 1");
}

class TunedSites : public BackendTest {};
MANYBAYES_RUN_ON(TunedSites, tuned_backends());

TEST_P(TunedSites, MergesAndChangesOfPriorMatchTheReference) {
  for (const Family family : iterated_families) {
    const Context verifying = context().verifying({.sample = VerifyOptions::all});
    const Population population{{0, 0.5, -0.5}, {1, 0.3, 0.3}, inf, family};
    Posterior ours = fitted(verifying, 3, family_prior(family, 3, 4), population.draw({12, 0, 1}));
    Posterior theirs(verifying, 3, family_prior(family, 3, 9, 0.2, 0.8));
    theirs.fit(population.draw({2, 20, 0}, 2).rows(), by_laplace);
    const Integers into = {2, 0, 0};
    ours.merge(theirs, {.into = into});
    ours.forget(0.5);
    ours.merge(theirs, {.laplace = true});
    static_cast<void>(ours.condition(family_prior(family, 3, 0.5, -0.1, 0.3)));
    EXPECT_TRUE(verified(verifying)) << family;
  }
}

}  // namespace
}  // namespace manybayes::tests
