#include <cmath>
#include <string>
#include <vector>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// One way to spoil a row.
struct Flaw {
  Numbers Table::*column;
  double value;
};

const std::vector<Flaw>& flaws() {
  static const std::vector<Flaw> all = {{&Table::x, nan},       {&Table::x, inf},       {&Table::x, 1e200},
                                        {&Table::y, nan},       {&Table::y, -inf},      {&Table::y, 1e200},
                                        {&Table::weights, nan}, {&Table::weights, inf}, {&Table::weights, -1},
                                        {&Table::counts, nan},  {&Table::counts, inf},  {&Table::counts, -1}};
  return all;
}

Table spoiled(Table table, const Flaw& flaw, std::int64_t row) {
  const std::int64_t width = flaw.column == &Table::x ? table.features : 1;
  (table.*flaw.column)[(row + 1) * width - 1] = flaw.value;
  return table;
}

// What a model should be after it has rejected some rows.
Described after_rejecting(Described before, double rows) {
  before.status = {Status::invalid_data};
  before.rejected_rows[0] += rows;
  return before;
}

class BadData : public BackendTest {
 protected:
  // Model 1 of three gets the flaw, in its last row.
  void expect_rejection(std::int64_t features, std::int64_t length, const Flaw& flaw) const {
    SCOPED_TRACE(testing::Message() << features << " features, " << length << " rows, flaw " << &flaw - flaws().data());
    const Table earlier = generate({.features = features, .lengths = {2, 2, 2}});
    const Table good = generate({.features = features, .lengths = Integers(3, length), .weighted = true, .seed = 2});
    Posterior clean = fitted(context(), 3, unknown_noise_prior(features), earlier);
    Posterior hit = fitted(context(), 3, unknown_noise_prior(features), earlier);
    const Described before = describe(hit, {.ids = {1}, .spread = false});
    clean.update(good.rows());
    hit.update(spoiled(good, flaw, 2 * length - 1).rows(), {.all_or_nothing = true});

    EXPECT_TRUE(identical(describe(hit, {.ids = {1}, .spread = false}), after_rejecting(before, length)));
    const DescribeRequest neighbours{.ids = {0, 2}, .spread = false};
    EXPECT_TRUE(identical(describe(hit, neighbours), describe(clean, neighbours)));
  }
};
MANYBAYES_RUN_ON(BadData, every_backend());

TEST_P(BadData, UnderAllOrNothingABadModelKeepsItsStateAndSparesItsNeighbours) {
  for (const Flaw& flaw : flaws()) {
    for (const std::int64_t length : {1, 12}) expect_rejection(3, length, flaw);
  }
}

TEST_P(BadData, SoDoesAWideOrLongOne) {
  for (const int flaw : {0, 5, 8}) {
    expect_rejection(12, 2, flaws()[flaw]);
    expect_rejection(40, 50, flaws()[flaw]);
    expect_rejection(2, 9000, flaws()[flaw]);
  }
  expect_rejection(129, 70, flaws().front());
}

TEST_P(BadData, ARejectedFitLeavesThePrior) {
  Posterior posterior = fitted(context(), 1, unit_prior(1), {.x = {1}, .y = {2}});
  posterior.fit(Table{.x = {1, 1}, .y = {2, nan}}.rows(), {.all_or_nothing = true});
  EXPECT_TRUE(identical(describe(posterior), after_rejecting(describe(Posterior(context(), 1, unit_prior(1))), 2)));
}

TEST_P(BadData, TheModelStillAnswers) {
  Posterior posterior = fitted(context(), 1, unit_prior(1), {.x = {1}, .y = {2}});
  posterior.update(Table{.x = {1}, .y = {nan}}.rows());
  const Predicted at = predict(posterior, {.x = {1}});
  EXPECT_TRUE(near(at.mean, {1}));
  EXPECT_EQ(at.status, Statuses{Status::ok});
}

TEST_P(BadData, TheStatusLastsUntilTheModelsNextRowsAndTheCountUntilTheNextFit) {
  Posterior posterior = fitted(context(), 2, unit_prior(1), {.x = {1, 1}, .y = {nan, nan}});
  posterior.update(Table{.x = {1, 1}, .y = {1, inf}, .weights = {0, 1}, .ids = {0, 0}}.rows());
  posterior.update(Table{.x = {1}, .y = {1}, .offsets = {0, 1, 1}}.rows());
  EXPECT_EQ(describe(posterior).status, (Statuses{Status::ok, Status::invalid_data}));
  posterior.update(Table{.x = {1}, .y = {1}, .weights = {0}, .ids = {1}}.rows());
  EXPECT_EQ(describe(posterior).status, Statuses(2, Status::ok));
  EXPECT_EQ(describe(posterior).rejected_rows, (Numbers{2, 1}));
  posterior.fit(Table{}.rows());
  EXPECT_EQ(describe(posterior).rejected_rows, Numbers(2, 0));
}

TEST_P(BadData, RowsThatOverflowOnlyTogetherWithTheStateAreRejected) {
  for (const Table& huge : {Table{.x = {1e154}, .y = {1}}, Table{.x = {0}, .y = {0}, .counts = {1e308}}}) {
    Posterior posterior = fitted(context(), 1, unit_prior(1), huge);
    const Described before = describe(posterior);
    ASSERT_EQ(before.status, Statuses{Status::ok});
    posterior.update(huge.rows());
    EXPECT_TRUE(identical(describe(posterior), after_rejecting(before, 1)));
  }
}

TEST_P(BadData, ASkippedNanDoesNotSpoilAnAllOrNothingCall) {
  for (const auto& [features, length] : {std::pair{3, 2}, {3, 20}, {12, 20}, {40, 50}}) {
    const Table good = generate({.features = features, .lengths = {length}, .weighted = true});
    const Prior prior = unknown_noise_prior(features);
    Described skipped = describe(fitted(context(), 1, prior, good.slice(1, length)), {.spread = false});
    skipped.rejected_rows = {1};
    const Described rejected = after_rejecting(describe(Posterior(context(), 1, prior), {.spread = false}), length);

    Posterior posterior(context(), 1, prior);
    for (const Flaw& flaw : flaws()) {
      posterior.fit(spoiled(good, flaw, 0).rows(), {.skip_nan_rows = true, .all_or_nothing = true});
      EXPECT_TRUE(agree(describe(posterior, {.spread = false}), std::isnan(flaw.value) ? skipped : rejected))
          << features << " features, " << length << " rows, flaw " << &flaw - flaws().data();
    }
  }
}

TEST_P(BadData, TheFirstRuleThatAppliesDecidesARowsFate) {
  // A NaN weight beside a negative count; a negative weight beside a zero count; a NaN x with a zero weight; a NaN x
  // beside an infinite y; and a NaN x with a negative weight.
  const Table table{
      .x = {1, 1, nan, nan, nan}, .y = {1, 1, 1, inf, 1}, .weights = {nan, -1, 0, 1, -1}, .counts = {-1, 0, 1, 1, 1}};
  Posterior posterior(context(), 5, unit_prior(1));
  posterior.update(table.rows(), {.skip_nan_rows = true});
  const Described models = describe(posterior);
  EXPECT_EQ(models.status, (Statuses{Status::ok, Status::invalid_data, Status::ok, Status::ok, Status::invalid_data}));
  EXPECT_EQ(models.rejected_rows, (Numbers{1, 1, 0, 1, 1}));
  EXPECT_EQ(models.rows, Numbers(5, 0));
}

TEST_P(BadData, ABadQuerySpoilsOnlyItsOwnRow) {
  const Table queries{.x = {nan, inf, 1e200, 1, 1, 1, 1}, .y = Numbers(7, 0), .weights = {1, 1, 1, nan, inf, -1, 1}};
  const Predicted at = predict(Posterior(context(), 1, unit_prior(1)), queries);
  Statuses expected(6, Status::invalid_data);
  expected.push_back(Status::ok);
  EXPECT_EQ(at.status, expected);
  EXPECT_TRUE(near(at.variance, {nan, nan, nan, nan, nan, nan, 2}));
  for (const Numbers& output :
       {at.mean, at.epistemic_variance, at.aleatoric_variance, at.lower, at.upper, at.log_density}) {
    EXPECT_TRUE(near({output.begin(), output.end() - 1}, Numbers(6, nan)));
  }
}

class Unidentified : public BackendTest {};
MANYBAYES_RUN_ON(Unidentified, every_backend());

TEST_P(Unidentified, AllButTheCountsAreNan) {
  const Table one_row{.features = 2, .x = {1, 2}, .y = {3}};
  const Posterior posterior = fitted(context(), 1, Prior::flat(2), one_row);
  const Numbers one = {nan};
  const Numbers two(2, nan);
  const Numbers four(4, nan);
  EXPECT_TRUE(identical(describe(posterior), {two, two, four, four, one, one, one, {1}, {0}, {Status::unidentified}}));
  EXPECT_TRUE(identical(predict(posterior, one_row), {one, one, one, one, one, one, one, {Status::unidentified}}));
}

TEST_P(Unidentified, AFlatModelNeedsMoreRowsThanFeatures) {
  const Table table = generate({.features = 3, .lengths = {4}});
  Posterior posterior(context(), 1, Prior::flat(3));
  for (std::int64_t row = 0; row < 4; ++row) {
    EXPECT_EQ(describe(posterior).status, Statuses{Status::unidentified}) << row << " rows";
    posterior.update(table.slice(row, row + 1).rows());
  }
  EXPECT_EQ(describe(posterior).status, Statuses{Status::ok});
  EXPECT_EQ(describe(posterior).dof, Numbers{1});
}

TEST_P(Unidentified, CollinearOrZeroColumnsStaySoUntilARowTellsThemApart) {
  for (const std::int64_t features : {2, 5, 12, 40}) {
    const std::int64_t length = 3 * features;
    Table table = generate({.features = features, .lengths = {length, length}, .data = {Data::collinear}});
    for (std::int64_t row = length; row < 2 * length; ++row) table.x[row * features] = 0;
    Posterior posterior = fitted(context(), 2, Prior::flat(features), table);
    EXPECT_EQ(describe(posterior, {.spread = false}).status, Statuses(2, Status::unidentified)) << features;
    EXPECT_EQ(predict(posterior, table.pick({0, length})).status, Statuses(2, Status::unidentified)) << features;

    const Table telling = generate({.features = features, .lengths = {1, 1}, .seed = 2});
    posterior.update(telling.rows());
    Table whole = table.slice(0, 2 * length);
    whole.x.insert(whole.x.end(), telling.x.begin(), telling.x.end());
    whole.y.insert(whole.y.end(), telling.y.begin(), telling.y.end());
    whole.ids.insert(whole.ids.end(), {0, 1});
    const Described mended = describe(posterior);
    EXPECT_EQ(mended.status, Statuses(2, Status::ok));
    EXPECT_TRUE(agree(mended, describe(fitted(Context::reference(), 2, Prior::flat(features), whole)))) << features;
  }
}

// The columns (1, 1, 1, 1) and (1 + g, 1 - g, 1 + g, 1 - g) have the smallest singular value g / sqrt(2).
TEST_P(Unidentified, TheLineIsDrawnNearOneInTenToTheEleventh) {
  const auto status_at = [&](double g) {
    const Table table{.features = 2, .x = {1, 1 + g, 1, 1 - g, 1, 1 + g, 1, 1 - g}, .y = {1, 2, 3, 5}};
    return describe(fitted(context(), 1, Prior::flat(2), table)).status.front();
  };
  EXPECT_EQ(status_at(4e-11), Status::ok);
  EXPECT_EQ(status_at(4e-12), Status::unidentified);
}

// Each pivot is 1, yet the inverse has entries of 2^48.
TEST_P(Unidentified, UnitPivotsDoNotHideASingularFactor) {
  constexpr std::int64_t features = 50;
  Table table{.features = features, .x = Numbers((features + 1) * features), .y = Numbers(features + 1, 1)};
  for (std::int64_t i = 0; i < features; ++i) {
    for (std::int64_t j = i; j < features; ++j) table.x[i * features + j] = i == j ? 1 : -1;
  }
  const Posterior posterior = fitted(context(), 1, Prior::flat(features), table);
  EXPECT_EQ(describe(posterior, {.spread = false}).status, Statuses{Status::unidentified});
}

TEST_P(Unidentified, OutranksInvalidDataInAModelButNotInAQuery) {
  const Posterior posterior = fitted(context(), 1, Prior::flat(1), {.x = {1}, .y = {nan}});
  EXPECT_EQ(describe(posterior).status, Statuses{Status::unidentified});
  const Predicted at = predict(posterior, {.x = {nan, 1, nan, 1}, .ids = {0, 0, -1, -1}});
  EXPECT_EQ(at.status, (Statuses{Status::invalid_data, Status::unidentified, Status::invalid_data, Status::new_key}));
  EXPECT_TRUE(near(at.mean, Numbers(4, nan)));
}

TEST(StatusNames, AreThoseOfTheEnumerators) {
  EXPECT_EQ(testing::PrintToString(Statuses{Status::ok, Status::invalid_data, Status::unidentified,
                                            Status::not_converged, Status::new_key}),
            "{ ok, invalid_data, unidentified, not_converged, new_key }");
}

}  // namespace
}  // namespace manybayes::tests
