// A bad row costs only itself: a call gives what it would have given with that row omitted.
#include <cmath>

#include "manybayes/summary.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

struct Damage {
  Numbers Table::*column;
  double value;
};

std::vector<Damage> damages(Element state = Element::float64) {
  const double huge = state == Element::float64 ? 1e200 : 1e25;
  return {{&Table::x, nan},      {&Table::y, huge},      {&Table::counts, -1},   {&Table::x, -inf},
          {&Table::x, huge},     {&Table::y, nan},       {&Table::y, inf},       {&Table::counts, nan},
          {&Table::counts, inf}, {&Table::weights, nan}, {&Table::weights, inf}, {&Table::weights, -1}};
}

Table damaged(Table table, const Damage& damage, std::int64_t row) {
  Numbers& column = table.*damage.column;
  if (column.empty()) column.assign(table.size(), 1);
  column[damage.column == &Table::x ? row * table.features : row] = damage.value;
  return table;
}

Table omitted(const Table& table, std::int64_t row) { return damaged(table, {&Table::counts, 0}, row); }

Described with_a_loss(Described models, std::int64_t model, Status status = Status::invalid_data) {
  models.status[model] = status;
  models.rejected_rows[model] += 1;
  return models;
}

Described briefly(const Posterior& posterior) { return describe(posterior, {.spread = false}); }

class BadRow : public BackendTest {
 protected:
  [[nodiscard]] Context checked() const { return context().verifying({.sample = VerifyOptions::all}); }

  // Model 1 of three gets the damage, in the middle of its rows.
  void expect_only_itself(std::int64_t features, std::int64_t length, std::size_t kinds, Element state) const {
    const Context verifying = checked();
    const Table good = generate({.features = features, .lengths = Integers(3, length)});
    const std::int64_t row = length + length / 2;
    const Prior prior = unknown_noise_prior(features);
    const Described without = briefly(fitted(context(), 3, prior, omitted(good, row), {.state = state}));
    const DescribeRequest neighbours{.ids = {0, 2}, .spread = false};
    const Described undisturbed = describe(fitted(context(), 3, prior, good, {.state = state}), neighbours);
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      const Damage damage = damages(state)[kind];
      for (const bool skip : {false, true}) {
        SCOPED_TRACE(testing::Message() << features << " features, " << length << " rows, damage " << kind << ", skip "
                                        << skip);
        Posterior hit(kind < 2 && features < 20 ? verifying : context(), 3, prior, {.state = state});
        hit.fit(damaged(good, damage, row).rows(), {.skip_nan_rows = skip});
        const Status status = skip && std::isnan(damage.value) ? Status::ok : Status::invalid_data;
        EXPECT_TRUE(agree(briefly(hit), with_a_loss(without, 1, status), state == Element::float64 ? 1e-10 : 1e-4));
        EXPECT_TRUE(identical(describe(hit, neighbours), undisturbed));
      }
    }
    EXPECT_TRUE(verifying.verification().passed());
  }
};
MANYBAYES_RUN_ON(BadRow, every_backend());

TEST_P(BadRow, CostsOnlyItselfHoweverItIsBad) {
  for (const Element state : {Element::float64, Element::float32}) {
    for (const std::int64_t length : {1, 3, 40}) expect_only_itself(3, length, damages().size(), state);
  }
}

TEST_P(BadRow, CostsOnlyItselfInWideAndLongModels) {
  for (const Element state : {Element::float64, Element::float32}) {
    expect_only_itself(12, 30, 3, state);
    expect_only_itself(2, 4200, 3, state);
  }
  expect_only_itself(40, 50, 2, Element::float64);
}

TEST_P(BadRow, CostsOnlyItselfInLargeModels) {
  expect_only_itself(70, 80, 2, Element::float64);
  expect_only_itself(129, 66, 2, Element::float64);
}

TEST_P(BadRow, MayBeBadOnlyOnceItIsWeighted) {
  const Table table{.x = {1, 1e100, 1, 1, 0, 1, 0},
                    .y = {1, 1, 1, 1, 0, 1, 0},
                    .weights = {1, 1e200, 1, 1, 1e200, 1, 1e-300},
                    .counts = {1, 1, 1, 1, 1e200, 1, 1e308},
                    .ids = {0, 0, 0, 1, 1, 2, 2}};
  const Described models = describe(fitted(context(), 3, unit_prior(1), table));
  EXPECT_EQ(models.rows, (Numbers{2, 1, 1}));
  EXPECT_EQ(models.rejected_rows, Numbers(3, 1));
  EXPECT_TRUE(near(models.mean, {2.0 / 3, 0.5, 0.5}));
}

TEST_P(BadRow, InASharedDesignCostsEveryModelThatRowAndInAResponseOnlyItsOwn) {
  const Table good = generate_shared({.features = 3, .lengths = {12}, .weighted = true}, 4);
  for (const Damage& damage : damages()) {
    for (const bool skip : {false, true}) {
      SCOPED_TRACE(testing::Message() << damage.value << ", skip " << skip);
      Table table = damaged(good, damage, 5);
      table.y[5 * 4 + 2] = nan;
      Posterior shared(context(), 4, unit_prior(3));
      Posterior apart(Context::reference(), 4, unit_prior(3));
      shared.fit_shared(table.shared(4), {.skip_nan_rows = skip});
      apart.fit(unshared(table, 4).rows(), {.skip_nan_rows = skip});
      const Described models = briefly(shared);
      EXPECT_TRUE(agree(models, briefly(apart)));
      EXPECT_EQ(models.rejected_rows, damage.column == &Table::y ? (Numbers{0, 1, 1, 0}) : Numbers(4, 1));
    }
  }
}

TEST_P(BadRow, CostsALogisticModelOnlyItself) {
  std::vector<Damage> kinds = {{&Table::y, 2}, {&Table::y, -0.5}};
  for (const Damage& damage : damages()) {
    if (damage.column != &Table::weights) kinds.push_back(damage);
  }
  for (const auto& [features, length] : {std::pair{3, 20}, {36, 6}, {1, 1100}}) {
    Table good = generate({.features = features, .lengths = {length, 5}});
    for (double& y : good.y) y = y > 0 ? 1 : 0;
    const Prior prior = Prior::logistic({.mean = Numbers(features), .precision = {1}});
    const Described expected = with_a_loss(briefly(fitted(context(), 2, prior, omitted(good, 2))), 0);
    Posterior hit(context(), 2, prior);
    for (const Damage& damage : kinds) {
      hit.fit(damaged(good, damage, 2).rows());
      EXPECT_TRUE(agree(briefly(hit), expected, 1e-9)) << features << " features, " << damage.value;
    }
    for (const double offset : {nan, inf, 1e200}) {
      Numbers offsets(good.size());
      offsets[2] = offset;
      Rows rows = good.rows();
      rows.logit_offsets = offsets;
      hit.fit(rows);
      EXPECT_TRUE(agree(briefly(hit), expected, 1e-9)) << features << " features, offset " << offset;
    }
    kinds.resize(3);
  }
}

TEST_P(BadRow, LeavesTheOthersOfAWalkTheirPredictions) {
  const Table good = generate({.features = 3, .lengths = {9, 9}, .weighted = true});
  const Context verifying = checked();
  const auto walked = [&](const Table& table) {
    Posterior posterior(verifying, 2, unknown_noise_prior(3));
    Numbers means(2 * table.size());
    posterior.backtest(table.rows(), {.mean = {means.data(), {table.size()}}});
    posterior.leave_one_out(table.rows(), {.mean = {means.data() + table.size(), {table.size()}}});
    means[4] = means[table.size() + 4] = 0;
    return std::pair{means, briefly(posterior)};
  };
  const auto [expected, without] = walked(omitted(good, 4));
  for (const Damage& damage : damages()) {
    const auto [means, models] = walked(damaged(good, damage, 4));
    EXPECT_TRUE(near(means, expected, 1e-9)) << damage.value;
    EXPECT_TRUE(agree(models, with_a_loss(without, 0))) << damage.value;
  }
  EXPECT_TRUE(verified(verifying));
}

TEST_P(BadRow, DoesNotMoveItsModelsTime) {
  const Table good{.x = {1, 1, 1}, .y = {1, 2, 3}};
  const Numbers times = {0, 1, 1000};
  for (const Damage& damage : damages()) {
    const Table table = damaged(good, damage, 2);
    const Placed placed(table, {.memory = memory()});
    Rows rows = placed.rows();
    rows.times = times;
    for (const int call : {0, 1, 2}) {
      Posterior posterior(context(), 1, unit_prior(1), {.half_life = 1});
      if (call == 0) posterior.update(rows);
      if (call == 1) posterior.backtest(rows, {});
      if (call == 2) posterior.update_shared({rows.x, {table.y.data(), {3, 1}}, rows.weights, rows.counts, times});
      const Described model = describe(posterior);
      EXPECT_EQ(posterior.times(), Numbers{1}) << damage.value << " in call " << call;
      EXPECT_TRUE(near({model.rows[0], model.rejected_rows[0], model.mean[0]}, {1.5, 1, 1}));
      EXPECT_EQ(model.status, Statuses{Status::invalid_data});
    }
  }
}

TEST_P(BadRow, IsRememberedThroughAMergeAFileAndAPrior) {
  const Table table{.x = {1, 1, 1}, .y = {2, inf, 4}};
  Summary part(context(), 1, 1);
  Summary whole(context(), 1, 1);
  part.update(table.rows());
  whole.merge(part);
  const Posterior posterior = Summary::from_bytes(context(), whole.to_bytes()).condition(unit_prior(1));
  EXPECT_EQ(describe(posterior).status, Statuses{Status::invalid_data});
  Numbers means(3);
  posterior.leave_one_out(table.rows(), {.mean = means});
  EXPECT_TRUE(near(means, {2, 2, 1}));
}

}  // namespace
}  // namespace manybayes::tests
