// What `condition` makes of a pooled prior, and what its posteriors then do.
#include <algorithm>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

constexpr std::int64_t members = 12;

/// The last model has no rows, and the first a wild feature.
Table uneven_table() {
  Table table = Population{.mean = {1, -2, 0.5}, .spread = {1, 0.5, 0.3}}.draw({6, 1, 14, 2, 30, 7, 11, 5, 20, 8, 3});
  table.x[1] = 99'999;
  return table;
}

const Prior& learned_prior() {
  static const Prior prior = summarised(Context::cpu(), members, uneven_table()).pool().prior;
  return prior;
}

class Shrinking : public BackendTest {
 protected:
  [[nodiscard]] Summary summary() const { return summarised(context(), members, uneven_table()); }
};
MANYBAYES_RUN_ON(Shrinking, every_backend());

TEST_P(Shrinking, AModelsBitsDependOnlyOnItselfAndThePrior) {
  const Summary all = summary();
  const Integers ids = {8, 0, 1};
  EXPECT_TRUE(identical(describe(all.select(ids).condition(learned_prior())),
                        describe(all.condition(learned_prior()), {.ids = ids})));
}

TEST_P(Shrinking, AModelWithNoRowsIsANewKey) {
  const Posterior posterior = summary().condition(learned_prior());
  const Described fresh = describe(Posterior(context(), 1, learned_prior()));
  EXPECT_TRUE(identical(describe(posterior, {.ids = {members - 1}}), fresh));
  EXPECT_TRUE(unchanged(describe(posterior, {.ids = {-1}}), fresh));
  const Prior& prior = learned_prior();
  const Prior plain =
      Prior::normal_inverse_gamma({prior.mean(), {}, {}, prior.precision_factor(), prior.shape(), prior.scale()});
  const Table table = uneven_table().of_model(4);
  EXPECT_TRUE(agree(describe(fitted(context(), 1, prior, table)), describe(fitted(context(), 1, plain, table))));
}

TEST_P(Shrinking, ForgettingLeadsToTheNewKey) {
  Posterior posterior = summary().condition(learned_prior());
  const Described before = describe(posterior, {.ids = {4}});
  const Described fresh = describe(Posterior(context(), 1, learned_prior()));
  posterior.forget(0.25);
  EXPECT_TRUE(near(describe(posterior, {.ids = {4}}).dof, {0.25 * before.dof[0] + 0.75 * fresh.dof[0]}));
  posterior.forget(1e-14);
  Described faded = describe(posterior, {.ids = {4}});
  faded.rows = {0};
  EXPECT_TRUE(agree(faded, fresh, 1e-9));
}

TEST_P(Shrinking, LaterRowsAddTheirDensitiesToTheEvidence) {
  Posterior posterior = summary().condition(learned_prior());
  const Table row{.features = 3, .x = {1, 0.5, -1}, .y = {2}, .ids = {2}};
  const double expected = total_evidence(posterior) + predict(posterior, row).log_density[0];
  posterior.update(row.rows());
  EXPECT_NEAR(total_evidence(posterior), expected, 1e-9);
}

TEST_P(Shrinking, SavingKeepsThePopulationAndEveryBit) {
  const Summary all = summary();
  const PriorTable priors{{learned_prior(), unit_prior(3)}, {0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0}};
  Posterior unpaused = all.condition(priors);
  Posterior paused = Posterior::from_bytes(context(), unpaused.to_bytes());
  for (Posterior* posterior : {&unpaused, &paused}) posterior->forget(0.5);
  EXPECT_TRUE(identical(describe(paused), describe(unpaused)));

  const std::string bytes =
      all.to_bytes({.prior = learned_prior(), .pooled = PooledNoise::own, .method = PoolMethod::reml});
  EXPECT_TRUE(identical(describe(Posterior::from_bytes(context(), bytes)), describe(all.condition(learned_prior()))));
  Attachments found;
  static_cast<void>(Summary::from_bytes(context(), bytes, &found));
  EXPECT_EQ(found.method, PoolMethod::reml);
  EXPECT_EQ(found.prior.value_or(unit_prior(3)).population_numbers(), learned_prior().population_numbers());
}

/// The middle feature is always 3, and so follows from the intercept.
Table with_a_constant(const Table& table) {
  Table wider = table;
  wider.features = 3;
  wider.x.clear();
  for (std::int64_t row = 0; row < table.size(); ++row) wider.x.insert(wider.x.end(), {1, 3, table.x[2 * row + 1]});
  return wider;
}

TEST_P(Shrinking, AnIdleFeatureIsUnknownUntilAModelSeesItVary) {
  const Table table = Population().draw(Integers(5, 6));
  for (const PoolMethod method : {PoolMethod::bayes, PoolMethod::ml}) {
    const auto conditioned = [&](const Table& rows) {
      const Prior prior = summarised(Context::cpu(), 5, rows).pool({.method = method}).prior;
      return summarised(context(), 5, rows).condition(prior);
    };
    const Described without = describe(conditioned(table), {.ids = {1}});
    Posterior posterior = conditioned(with_a_constant(table));
    const Described with = describe(posterior, {.ids = {1}, .layout = layouts().back()});
    EXPECT_TRUE(near(with.mean, {without.mean[0], 0, without.mean[1]}, 1e-4));
    EXPECT_TRUE(near(with.standard_error, {without.standard_error[0], inf, without.standard_error[1]}, 1e-4));
    EXPECT_EQ(with.scale_matrix[4], inf);

    const Table queries{
        .features = 3, .x = {1, 3, 2, 1, 3.001, 2, 1, 4, 2, 1, 4, 2, 1, 3, 2}, .ids = {1, 1, 2, -1, -1}};
    using enum Status;
    const Predicted first = predict(posterior, queries, {}, layouts().back());
    EXPECT_EQ(first.status, (Statuses{ok, unidentified, unidentified, unidentified, new_key}));
    EXPECT_TRUE(std::isnan(first.upper[1]));
    posterior.update(Table{.features = 3, .x = {1, 4, 2}, .y = {70}, .ids = {2}}.rows());
    const Predicted second = predict(posterior, queries);
    EXPECT_EQ(second.status, (Statuses{ok, unidentified, ok, unidentified, new_key}));
    EXPECT_NEAR(second.mean[2], 70, 0.1);
  }
}

class TunedShrinking : public BackendTest {};
MANYBAYES_RUN_ON(TunedShrinking, tuned_backends());

TEST_P(TunedShrinking, ItsPosteriorsAgreeWithTheReferenceInEveryUse) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  const Table table = uneven_table();
  Rows timed = table.rows();
  Numbers times(table.size());
  Numbers means(table.size());
  timed.times = times;
  for (const Element state : {Element::float64, Element::float32}) {
    Summary summary(verifying, members, 3, {state, 20});
    std::ranges::fill(times, 0);
    summary.update(timed);
    Posterior posterior = summary.condition(learned_prior());
    posterior.leave_one_out(timed, {.mean = means});
    std::iota(times.begin(), times.end(), 0);
    posterior.backtest(timed, {.upper = means});
    posterior.advance(200);
    EXPECT_EQ(describe(posterior, {.ids = range(1, members)}).status, Statuses(members - 1, Status::ok));
    posterior.fit(timed);
  }
  EXPECT_TRUE(verified(verifying));
}

TEST(PopulationNumbers, MakeThePriorAgainAndAreChecked) {
  const Prior& prior = learned_prior();
  const Prior plain =
      Prior::normal_inverse_gamma({prior.mean(), {}, {}, prior.precision_factor(), prior.shape(), prior.scale()});
  EXPECT_FALSE(plain.population().has_value());
  const Summary summary = summarised(Context::cpu(), members, uneven_table());
  Numbers numbers = prior.population_numbers();
  EXPECT_TRUE(
      identical(describe(summary.condition(plain.with_population(numbers))), describe(summary.condition(prior))));

  const auto refusal = [&](const Prior& on) {
    return misuse_of([&] { static_cast<void>(on.with_population(numbers)); });
  };
  EXPECT_EQ(refusal(Prior::flat(3)), "Prior::with_population: only a proper prior can have a population");
  EXPECT_EQ(refusal(unit_prior(1)),
            "Prior::with_population: the population has 82 numbers, but one of 1 features has 35");
  numbers.back() = nan;
  EXPECT_EQ(
      refusal(plain),
      "Prior::with_population: the population is damaged: it holds a number that is not finite, or is out of range");
  numbers.front() = 2;
  EXPECT_EQ(refusal(plain),
            "Prior::with_population: the population is not of a layout that this release of manybayes knows");
}

}  // namespace
}  // namespace manybayes::tests
