// Merging summaries, and their fits by maximum likelihood.
#include <cmath>
#include <numbers>

#include "tests/library/upkeep_support.hpp"

namespace manybayes::tests {
namespace {

class Merge : public BackendTest {};
MANYBAYES_RUN_ON(Merge, every_backend());

TEST_P(Merge, ShardsGiveTheOnePassResultWithThePriorCountedOnce) {
  for (const std::int64_t features : {1, 6, 34}) {
    const std::vector<Data> data = {Data::easy, Data::collinear};
    const Table table = generate({features, {50, 20, 1, 0, 3}, data, true}).shuffled(features);
    Summary merged = summarised(context(), 5, table.slice(0, 1));
    merged.merge(summarised(context(), 5, table.slice(30, table.size())));
    merged.merge(summarised(context(), 5, table.slice(1, 30)));
    EXPECT_TRUE(agree(describe(merged), describe(fitted(Context::reference(), 5, leaning_prior(features), table))));
  }
}

// Model 0 gets enough sources to take them in a tree, model 1 a few, and model 2 none. Some go nowhere.
Integers fan_in(std::int64_t sources) {
  Integers into(sources);
  for (std::int64_t i = 0; i < sources; ++i) into[i] = i % 50 == 7 ? 1 : i % 9 == 0 ? -1 : 0;
  return into;
}

TEST_P(Merge, ManyModelsMayGoIntoOneOrNowhere) {
  const Integers into = fan_in(170);
  Table table = generate({.features = 2, .lengths = Integers(170, 2), .weighted = true}).shuffled(1);
  const Summary sources = summarised(context(), 170, table);
  table = recounted(table, [&](std::int64_t, std::int64_t model) { return into[model] < 0 ? 0 : 1; });
  for (std::int64_t& id : table.ids) id = std::max<std::int64_t>(into[id], 0);
  for (const Layout& layout : {Layout{}, Layout{Width::narrow, Order::reversed, memory()}}) {
    Summary merged(context(), 3, 2);
    const Buffer targets = place_indices(into, layout);
    merged.merge(sources, {.into = targets});
    EXPECT_TRUE(agree(describe(merged), describe(summarised(Context::reference(), 3, table))));
  }
}

TEST_P(Merge, AModelsBitsDependOnlyOnItsOwnSources) {
  const Integers into = fan_in(170);
  const Summary sources = summarised(context(), 170, generate({.features = 2, .lengths = Integers(170, 2)}));
  Summary together(context(), 2, 2);
  together.merge(sources, {.into = into});
  for (const std::int64_t model : {0, 1}) {
    Integers own = range(0, 170);
    std::erase_if(own, [&](std::int64_t source) { return into[source] != model; });
    const Integers zeros(own.size());
    Summary alone(context(), 1, 2);
    alone.merge(sources.select(own), {.into = zeros});
    EXPECT_TRUE(identical(describe(alone), describe(together.select({&model, {1}}))));
  }
}

TEST_P(Merge, TheOtherMayBeTheSameObjectOrOnAnyContextOrState) {
  const Table table = generate({.features = 3, .lengths = {8, 5}, .weighted = true});
  Table both = table.slice(0, table.size());
  Summary expected = summarised(context(), 2, table);
  for (std::int64_t& id : both.ids) id = 1 - id;
  expected.update(both.rows());
  const Buffer swapped = place_indices({1, 0}, {.memory = memory()});

  Summary itself = summarised(context(), 2, table);
  itself.merge(itself, {.into = swapped});
  EXPECT_TRUE(agree(describe(itself), describe(expected)));
  for (const Element ours : {Element::float64, Element::float32}) {
    for (const Element theirs : {Element::float64, ours}) {
      for (const Context& elsewhere : {context(), Context::reference()}) {
        Summary merged = summarised(context(), 2, table, {.state = ours});
        merged.merge(summarised(elsewhere, 2, table, {.state = theirs}), {.into = swapped});
        EXPECT_TRUE(agree(describe(merged), describe(expected), ours == Element::float32 ? 1e-5 : 1e-10));
      }
    }
  }
}

// Its collinear columns would seem independent to the finer test, and give huge coefficients with the status ok.
TEST_P(Merge, AFloat32SummaryCannotGoIntoAFloat64One) {
  const Table table = generate({.features = 3, .lengths = {20}, .data = {Data::collinear}});
  Summary wide(context(), 1, 3);
  EXPECT_EQ(misuse_of([&] { wide.merge(summarised(context(), 1, table, {.state = Element::float32})); }),
            "Summary::merge: the other summary has float32 state, whose rounding errors this float64 one would take "
            "for data; merge into a float32 summary");
  EXPECT_EQ(describe(wide).rows, Numbers{0});
}

TEST_P(Merge, RejectedRowsAddUpAndTheStatusIsThatOfTheLatestRows) {
  Summary ours = summarised(context(), 4, {.x = {1, nan, nan, nan}, .y = {1, 1, 1, 1}});
  ours.merge(summarised(context(), 4, {.x = {nan, 1, nan, 1}, .y = {1, 1, 1, 1}, .ids = {0, 1, 3, 3}}));
  const Described models = describe(ours);
  EXPECT_EQ(models.rejected_rows, (Numbers{1, 1, 1, 2}));
  EXPECT_EQ(models.rows, (Numbers{1, 1, 0, 1}));
  EXPECT_EQ(models.status, (Statuses{Status::invalid_data, Status::ok, Status::invalid_data, Status::invalid_data}));
}

TEST_P(Merge, AnOverflowRejectsThatModelAlone) {
  Summary ours = summarised(context(), 3, {.x = {1e154, 1, 1}, .y = {1, 2, 3}});
  const Integers untouched = {0, 2};
  const Described before = describe(ours.select(untouched));
  // Model 0 has one source. Model 2 has 140, of which any two overflow.
  Table table{.x = Numbers(142, 1e154), .y = Numbers(142, 1), .counts = Numbers(142, 1.5)};
  table.x[1] = 1;
  Integers into(142, 2);
  into[0] = 0;
  into[1] = 1;
  ours.merge(summarised(context(), 142, table), {.into = into});
  const Described models = describe(ours);
  EXPECT_EQ(models.rows, (Numbers{1, 2.5, 1}));
  EXPECT_EQ(models.rejected_rows, (Numbers{2, 0, 210}));
  EXPECT_EQ(models.status, (Statuses{Status::invalid_data, Status::ok, Status::invalid_data}));
  EXPECT_TRUE(unchanged(describe(ours.select(untouched)), before));

  Summary narrow(context(), 2, 1, {.state = Element::float32});
  narrow.merge(summarised(context(), 2, {.x = {1e50, 1}, .y = {1, 1}}));
  EXPECT_EQ(describe(narrow).status, (Statuses{Status::invalid_data, Status::ok}));
}

TEST_P(Merge, SummariesWithNoModelsMayBeOnEitherSide) {
  Summary some = summarised(context(), 2, {.x = {1, 2}, .y = {3, 4}});
  const Described before = describe(some);
  Summary none(context(), 0, 1);
  const Buffer no_ids = place_indices({}, {});
  const Integers nowhere = {-1, -1};
  some.merge(none, {no_ids});
  none.merge(some, {nowhere});
  none.merge(none);
  none.forget(0.5);
  none.maximum_likelihood({});
  EXPECT_TRUE(identical(describe(some), before));
  EXPECT_EQ(none.copy_to(Context::reference()).models(), 0);
}

TEST_P(Merge, MisuseIsNamed) {
  Summary ours(context(), 2, 3);
  const Integers into = {0, 2};
  const auto message = [&](const Summary& other, const MergeOptions& options = {}) {
    return misuse_of([&] { ours.merge(other, options); }).substr(std::string("Summary::merge: ").size());
  };
  EXPECT_EQ(message({context(), 2, 4}), "the other summary has 4 features, but this one has 3");
  EXPECT_EQ(message({context(), 1, 3}),
            "the other summary has 1 models, but this one has 2; say where they go with into");
  EXPECT_EQ(message({context(), 2, 3, {.half_life = 7}}),
            "the other summary has a half-life of 7, but this one has no half-life");
  EXPECT_EQ(message({context(), 2, 3}, {into}), "into[1] is 2, but must be from -1 to 1");
  EXPECT_EQ(message(ours, {into}), "into[1] is 2, but must be from -1 to 1");
  EXPECT_EQ(message({context(), 3, 3}, {into}), "into has 2 entries, but the other summary's number of models is 3");
}

struct Fits {
  Numbers coefficients;
  Numbers noise_variance;
  Numbers log_likelihood;
  Statuses status;
};

Fits fits_of(const Summary& summary, const Layout& layout = {}, const Integers& ids = {}) {
  const std::int64_t entries = ids.empty() ? summary.models() : std::ssize(ids);
  const Buffer chosen = ids.empty() ? Buffer() : place_indices(ids, layout);
  const Buffer coefficients(layout.real(), {entries, summary.features(), 1}, layout);
  const Buffer noise_variance(layout.real(), {entries, 1, 1}, layout);
  const Buffer log_likelihood(layout.real(), {entries, 1, 1}, layout);
  const Buffer status(Element::status, {entries, 1, 1}, layout);
  summary.maximum_likelihood({coefficients, noise_variance, log_likelihood, status}, {.ids = chosen});
  summary.context().wait();
  Fits fits{coefficients.values(), noise_variance.values(), log_likelihood.values(), {}};
  for (const double value : status.values()) fits.status.push_back(static_cast<Status>(value));
  return fits;
}

class Likelihood : public BackendTest {};
MANYBAYES_RUN_ON(Likelihood, every_backend());

// The line through (0, 1), (1, 3), (2, 2), (3, 6) leaves squares that add up to 4.2, and weight 4 makes that 16.8.
// Model 1 has as many rows as features, and model 2 too few.
TEST_P(Likelihood, IsLeastSquaresWithTheVarianceOverAllTheRows) {
  const Summary summary = summarised(context(), 3,
                                     {.features = 2,
                                      .x = {1, 0, 1, 1, 1, 2, 1, 3, 1, 0.3, 1, 0.7, 1, 1},
                                      .y = {1, 3, 2, 6, 1.1, 1.9, 5},
                                      .weights = {4, 4, 4, 4, 1, 1, 1},
                                      .offsets = {0, 4, 6, 7}});
  const double of_line = -2 * (std::log(2 * std::numbers::pi * 1.05) + 1);
  for (const Layout& layout : layouts()) {
    const Fits fits = fits_of(summary, layout, {1, 0, 2, -1});
    const double tolerance = layout.width == Width::wide ? 1e-12 : 1e-6;
    EXPECT_TRUE(near(fits.coefficients, {0.5, 2, 0.9, 1.4, nan, nan, nan, nan}, tolerance)) << layout;
    EXPECT_TRUE(near(fits.noise_variance, {0, 4.2, nan, nan}, tolerance)) << layout;
    EXPECT_TRUE(near(fits.log_likelihood, {inf, of_line, nan, nan}, tolerance)) << layout;
    EXPECT_EQ(fits.status, (Statuses{Status::ok, Status::ok, Status::unidentified, Status::new_key})) << layout;
  }
}

TEST_P(Likelihood, AsManyRowsAsFeaturesLeaveExactlyNoVariance) {
  for (const Element state : {Element::float64, Element::float32}) {
    const Table table = generate({.features = 5, .lengths = Integers(20, 5), .weighted = true});
    const Fits fits = fits_of(summarised(context(), 20, table, {.state = state}));
    EXPECT_EQ(fits.noise_variance, Numbers(20, 0));
    EXPECT_EQ(fits.log_likelihood, Numbers(20, inf));
  }
}

class VerifiedUpkeep : public BackendTest {};
MANYBAYES_RUN_ON(VerifiedUpkeep, tuned_backends());

void verify_upkeep(const Context& context, std::int64_t features, Element state) {
  const Context verifying = context.verifying({.sample = VerifyOptions::all});
  const Table table = generate({.features = features, .lengths = {features + 9, 2}, .weighted = true});
  Summary summary = summarised(verifying, 2, table, {.state = state});
  const Integers into = {0, 0};
  const Integers last = {1};
  summary.merge(summary, {.into = into});
  summary.forget(0.8);
  fits_of(summary);
  Posterior posterior = summary.condition(leaning_prior(features));
  posterior.forget(0.3);
  posterior.reset(last);
  EXPECT_TRUE(verified(verifying)) << features;
}

TEST_P(VerifiedUpkeep, StaysInsideTheContract) {
  for (const std::int64_t features : {4, 8, 9, 17}) verify_upkeep(context(), features, Element::float64);
  verify_upkeep(context(), 5, Element::float32);
}

TEST_P(VerifiedUpkeep, StaysInsideTheContractForLargeModels) {
  for (const std::int64_t features : {33, 65, 129}) verify_upkeep(context(), features, Element::float64);
  verify_upkeep(context(), 40, Element::float32);
}

}  // namespace
}  // namespace manybayes::tests
