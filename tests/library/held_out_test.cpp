// Backtests and leave-one-out predictions, against refits.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// Calls `call(rows, out)` with poisoned outputs.
template <class Call>
Predicted predictions_of(const Context& context, const Table& table, const Layout& layout, const Numbers& times,
                         Call call) {
  const auto reals = [&] { return Buffer(layout.real(), {table.size(), 1, 1}, layout); };
  const std::array<Buffer, 9> out = {reals(), reals(), reals(), reals(), reals(), reals(), reals(), reals(), reals()};
  const Buffer status(Element::status, {table.size(), 1, 1}, layout);
  const Placed placed(table, layout);
  Rows rows = placed.rows();
  if (!times.empty()) rows.times = times;
  call(rows, Predictions{out[0], out[1], out[2], out[3], out[4], out[5], out[6], status, out[7], out[8]});
  context.wait();
  Statuses statuses;
  for (const double value : status.values()) statuses.push_back(static_cast<Status>(value));
  return {out[0].values(), out[1].values(), out[2].values(), out[3].values(),
          out[4].values(), out[5].values(), out[6].values(), statuses};
}

Predicted backtest(Posterior& posterior, const Table& table, const BacktestOptions& options = {},
                   const Layout& layout = {}, const Numbers& times = {}) {
  return predictions_of(posterior.context(), table, layout, times,
                        [&](const Rows& rows, const Predictions& out) { posterior.backtest(rows, out, options); });
}

Predicted leave_one_out(const Posterior& posterior, const Table& table, const Layout& layout = {},
                        const Numbers& times = {}) {
  return predictions_of(posterior.context(), table, layout, times,
                        [&](const Rows& rows, const Predictions& out) { posterior.leave_one_out(rows, out); });
}

// Predicts each row from a new fit, in which `count(row, other)` multiplies the count of each other row.
template <class Count>
Predicted refits(const Table& table, std::int64_t models, const Prior& prior, Count count) {
  const Context reference = Context::reference();
  Predicted all;
  for (std::int64_t row = 0; row < table.size(); ++row) {
    Table others = table;
    others.counts.resize(table.size(), 1);
    for (std::int64_t other = 0; other < table.size(); ++other) others.counts[other] *= count(row, other);
    const Predicted one = predict(fitted(reference, models, prior, others), table.pick({row}));
    for (Numbers Predicted::*field :
         {&Predicted::mean, &Predicted::variance, &Predicted::epistemic_variance, &Predicted::aleatoric_variance,
          &Predicted::lower, &Predicted::upper, &Predicted::log_density}) {
      (all.*field).push_back((one.*field)[0]);
    }
    all.status.push_back(one.status[0]);
  }
  return all;
}

double if_earlier(std::int64_t row, std::int64_t other) { return other < row ? 1 : 0; }
double if_another(std::int64_t row, std::int64_t other) { return other != row ? 1 : 0; }

std::vector<Prior> three_priors(std::int64_t features) {
  return {unit_prior(features), unknown_noise_prior(features), Prior::flat(features)};
}

// Repeats of a few rows would give the flat prior exact fits, whose variances are only rounding.
Table suited_to(const Prior& prior, Table table) {
  if (prior.noise_variance() || prior.shape() > 0) return table;
  for (double& count : table.counts) count = std::min(count, 1.0);
  return table;
}

class HeldOut : public BackendTest {
 protected:
  [[nodiscard]] Context verifying() const { return context().verifying({.sample = VerifyOptions::all}); }
};
MANYBAYES_RUN_ON(HeldOut, every_backend());

TEST_P(HeldOut, ABacktestEqualsRefitsOnTheEarlierRowsAndEndsAsAnUpdate) {
  const Table all = generate({.features = 3, .lengths = {9, 0, 1, 6}, .weighted = true}).shuffled(1);
  for (const Prior& prior : three_priors(3)) {
    const Table table = suited_to(prior, all);
    Posterior posterior(context(), 4, prior);
    describe(posterior);  // What a backend remembers of the models must not outlive the change.
    EXPECT_TRUE(agree(backtest(posterior, table), refits(table, 4, prior, if_earlier)));
    EXPECT_TRUE(agree(describe(posterior), describe(fitted(context(), 4, prior, table))));
  }
}

TEST_P(HeldOut, TheLogDensitiesOfABacktestAddUpToTheEvidence) {
  Table table = generate({.features = 4, .lengths = {300}, .weighted = true});
  table.counts.clear();
  table.offsets.clear();
  Posterior posterior(context(), 1, unknown_noise_prior(4));
  Numbers densities(300);
  posterior.backtest(table.rows(), {.log_density = densities});
  EXPECT_TRUE(near({std::reduce(densities.begin(), densities.end())}, describe(posterior).log_evidence, 1e-11));
}

// After (1, 1) the forecast at x = 1 is N(0.5, 1.5).
TEST_P(HeldOut, TheExceedanceIsThatOfTheRowsOwnResponse) {
  const Table table{.x = {1, 1}, .y = {1, 0.5 + std::sqrt(1.5) * 1.95996398454005}};
  Numbers quantile(2);
  Numbers exceedance(2);
  Posterior posterior(context(), 1, unit_prior(1));
  posterior.backtest(table.rows(), {.quantile = quantile, .exceedance = exceedance}, {.quantile = 0.975});
  EXPECT_TRUE(near({quantile[1], exceedance[1]}, {table.y[1], 0.025}));
  posterior.leave_one_out(table.rows(), {.quantile = quantile, .exceedance = exceedance}, {.quantile = 0.975});
  EXPECT_TRUE(near({quantile[1], exceedance[1]}, {table.y[1], 0.025}));
}

TEST_P(HeldOut, UnderAllOrNothingABadRowRejectsItsModelsBacktestUnlessItIsSkipped) {
  const Table table{.x = {1, 1, 1, 1, nan, 1}, .y = {2, nan, 4, 6, 1, 3}, .ids = {0, 0, 0, 1, 2, 2}};
  const Status ok = Status::ok;
  const Status bad = Status::invalid_data;
  for (const bool skip : {false, true}) {
    Posterior posterior(context(), 3, unit_prior(1));
    Posterior updated(context(), 3, unit_prior(1));
    const Predicted at = backtest(posterior, table, {.skip_nan_rows = skip, .all_or_nothing = true});
    updated.update(table.rows(), {.skip_nan_rows = skip, .all_or_nothing = true});
    EXPECT_TRUE(agree(describe(posterior), describe(updated)));
    EXPECT_EQ(at.status, (skip ? Statuses{ok, ok, ok, ok, bad, ok} : Statuses{bad, bad, bad, ok, bad, bad}));
    EXPECT_TRUE(near(at.mean, skip ? Numbers{0, 1, 1, 0, nan, 0} : Numbers{nan, nan, nan, 0, nan, nan}));
    EXPECT_TRUE(near(leave_one_out(posterior, table).mean,
                     skip ? Numbers{2, 2, 1, 0, nan, 0} : Numbers{nan, nan, nan, 0, nan, nan}));
  }
}

TEST_P(HeldOut, BothFollowAHalfLife) {
  const Table all = generate({.features = 2, .lengths = {8}, .weighted = true}).slice(0, 8);
  const Numbers times = {0, 3, 3, 10, 4, 25, 26, 12};
  const auto left_at = [&](std::int64_t last, std::int64_t other) {
    return std::exp2((times[other] - *std::max_element(times.begin(), times.begin() + last + 1)) / 10);
  };
  for (const Prior& prior : three_priors(2)) {
    const Table table = suited_to(prior, all);
    const Context checked = verifying();
    Posterior posterior(checked, 1, prior, {.half_life = 10});
    EXPECT_TRUE(agree(backtest(posterior, table, {}, {}, times), refits(table, 1, prior, [&](auto row, auto other) {
                        return if_earlier(row, other) * left_at(row, other);
                      })));
    EXPECT_EQ(posterior.times(), Numbers{26});
    EXPECT_TRUE(agree(leave_one_out(posterior, table, {}, times), refits(table, 1, prior, [&](auto row, auto other) {
                        return if_another(row, other) * left_at(7, other);
                      })));

    const Described before = describe(posterior);
    backtest(posterior, {.features = 2, .x = {1, 1, 1, 1}, .y = {1, inf}}, {.all_or_nothing = true}, {}, {50, 60});
    EXPECT_EQ(describe(posterior).mean, before.mean);
    EXPECT_EQ(posterior.times(), Numbers{26});
    EXPECT_TRUE(verified(checked));
  }
}

// A float32 model keeps nothing of a row after 80 half-lives, and a float64 one does.
TEST_P(HeldOut, DecayEndsInABacktestWhereItDoesInAnUpdate) {
  const Table table{.features = 1, .x = {1, 1}, .y = {3, 5}};
  const Prior flat = Prior::normal({.mean = {0}, .precision = {0}, .noise_variance = 1});
  for (const Element state : {Element::float64, Element::float32}) {
    const Context checked = verifying();
    Posterior posterior(checked, 1, flat, {.state = state, .half_life = 1});
    EXPECT_EQ(backtest(posterior, table, {}, {}, {0, 100}).status[1],
              state == Element::float64 ? Status::ok : Status::unidentified);
    EXPECT_TRUE(verified(checked));
  }
}

TEST_P(HeldOut, ACountThatIsLostInRoundingLeavesNoDegreeOfFreedom) {
  const Table table{.features = 1, .x = {1, 1}, .y = {1, 3}, .counts = {1e-20, 1}};
  const Prior prior = Prior::normal_inverse_gamma({.mean = {0}, .precision = {1}, .shape = 0, .scale = 0});
  const Context checked = verifying();
  EXPECT_EQ(leave_one_out(fitted(checked, 1, prior, table), table).status,
            (Statuses{Status::ok, Status::unidentified}));
  EXPECT_TRUE(verified(checked));
}

TEST_P(HeldOut, LeavingOneOutEqualsRefitsOnTheOtherRows) {
  Table all = generate({.features = 3, .lengths = {9, 0, 1, 3, 4, 5}, .weighted = true}).shuffled(2);
  all.weights[0] = all.counts[1] = 0;
  for (const Prior& prior : three_priors(3)) {
    const Table table = suited_to(prior, all);
    EXPECT_TRUE(agree(leave_one_out(fitted(context(), 6, prior, table), table), refits(table, 6, prior, if_another)));
  }
}

TEST_P(HeldOut, AfterForgettingTheCountsMustAddUpToWhatEachModelHolds) {
  const Prior prior = unknown_noise_prior(2);
  Table table = generate({.features = 2, .lengths = {8, 6}}).shuffled(1);
  Posterior posterior = fitted(context(), 2, prior, table);
  posterior.forget(0.5);
  EXPECT_EQ(misuse_of([&] { leave_one_out(posterior, table.of_model(0)); }),
            "Posterior::leave_one_out: the counts of model 0 add up to 8, but it holds 4 rows; after forget, give all "
            "of a model's rows, with their counts multiplied by the factors since they came");

  Summary summary(context(), 2, 2);
  summary.update(table.rows());
  summary.forget(0.5);
  Summary merged(context(), 2, 2);
  merged.merge(summary);
  const Integers both = {0, 1};
  for (const Posterior& heir : {posterior.select(both), posterior.copy_to(Context::reference()),
                                merged.condition(prior), Posterior::from_bytes(context(), posterior.to_bytes())}) {
    EXPECT_THROW(leave_one_out(heir, table.slice(0, 1)), std::invalid_argument);
  }

  table.counts.assign(table.size(), 0.5);
  EXPECT_TRUE(agree(leave_one_out(posterior, table, {.memory = memory()}), refits(table, 2, prior, if_another)));
  posterior.fit(table.rows());
  EXPECT_EQ(leave_one_out(posterior, table.slice(0, 1)).status, Statuses{Status::ok});
}

TEST_P(HeldOut, FactorsOfOneAndTheRoundingOfFloat32CountsAreNoMismatch) {
  const Table table = generate({.features = 2, .lengths = {8}});
  Posterior posterior = fitted(context(), 1, unknown_noise_prior(2), table);
  const std::string before = posterior.to_bytes();
  const Numbers one = {1};
  posterior.forget(one);
  EXPECT_EQ(posterior.to_bytes(), before);

  posterior.forget(0.99);
  const std::vector<float> counts(8, 0.99F);
  Rows rows = table.rows();
  rows.counts = counts;
  Statuses statuses(8, Status::invalid_data);
  posterior.leave_one_out(rows, {.status = statuses});
  EXPECT_EQ(statuses, Statuses(8, Status::ok));
}

// Only the last row has the second feature, and the fourth has nearly all of the residual.
TEST_P(HeldOut, ARowThatTakesNearlyEverythingWithItIsRefittedOrRefused) {
  const Table table{
      .features = 2, .x = {1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1}, .y = {1, 2, 4, 1e7, 3, 5}, .ids = Integers(6, 0)};
  const Prior vague = Prior::normal_inverse_gamma({.mean = {0, 0}, .precision = {1e-14}, .shape = 1, .scale = 1});
  for (const Prior& prior : {vague, Prior::flat(2)}) {
    const Context checked = verifying();
    const Posterior posterior = fitted(checked, 1, prior, table);
    const Predicted all = leave_one_out(posterior, table);
    EXPECT_TRUE(agree(all, refits(table, 1, prior, if_another)));
    EXPECT_EQ(all.status[5], prior.shape() > 0 ? Status::ok : Status::unidentified);
    EXPECT_EQ(leave_one_out(posterior, table.slice(3, 6)).status,
              (Statuses{Status::unidentified, Status::ok, Status::unidentified}));
    EXPECT_TRUE(verified(checked));
  }
}

TEST_P(HeldOut, ALongModelIsRefittedFromAllItsPieces) {
  Table table{.x = Numbers(600, 1), .y = Numbers(600, 1), .offsets = {0, 600}};
  table.y[0] = 3;
  table.y[400] = 1e9;
  const Posterior posterior = fitted(context(), 1, Prior::flat(1), table);
  Numbers mean(600);
  Numbers noise(600);
  posterior.leave_one_out(table.rows(), {.mean = mean, .aleatoric_variance = noise});
  EXPECT_TRUE(near({mean[400], noise[400], mean[599]}, {601.0 / 599, 4.0 * 598 / 599 / 596, (1e9 + 600) / 599}));
}

TEST_P(HeldOut, AModelHasTheSameBitsAloneAsInABatch) {
  const Table table = generate({.features = 2, .lengths = {2, 7, 3, 5}, .data = {Data::year_column, Data::easy}});
  Posterior batch(context(), 4, Prior::flat(2));
  Posterior alone(context(), 1, Prior::flat(2));
  EXPECT_TRUE(near(
      backtest(alone, table.of_model(3)).upper,
      [upper = backtest(batch, table).upper] { return Numbers(upper.end() - 5, upper.end()); }(), 0));
  EXPECT_TRUE(identical(describe(alone), describe(batch, {.ids = {3}})));
  const Numbers upper = leave_one_out(batch, table).upper;
  EXPECT_TRUE(near(leave_one_out(alone, table.of_model(3)).upper, Numbers(upper.end() - 5, upper.end()), 0));
}

// Seven models of different lengths, which take different paths through the same steps.
Table unlike_neighbours(std::int64_t features) {
  Table table = generate({.features = features, .lengths = {14, 13, 14, 3, 14, 14, 14}});
  const auto scale = [&](std::int64_t first_row, std::int64_t rows, std::int64_t column, double factor) {
    for (std::int64_t row = first_row; row < first_row + rows; ++row) table.x[row * features + column] *= factor;
  };
  scale(14, 13, features / 2, 1e145);
  scale(27, 14, features / 2, 1e-135);
  scale(55, 1, features - 1, 1e9);
  scale(58, 11, 0, 0);
  scale(83, 1, 0, nan);
  return table;
}

TEST_P(HeldOut, EachSmallWidthGivesTheSameBitsWhateverTheNeighboursOrTheRequest) {
  for (std::int64_t features = 1; features <= 9; ++features) {
    SCOPED_TRACE(features);
    const Table table = unlike_neighbours(features);
    const Context checked = verifying();
    const Prior prior = features % 3 == 0 ? unknown_noise_prior(features) : Prior::flat(features);
    Posterior batch(checked, 7, prior);
    const Predicted ahead = backtest(batch, table);
    const Predicted without = leave_one_out(batch, table);
    EXPECT_TRUE(verified(checked));
    for (const std::int64_t model : {0, 1, 4}) {
      const Table own = table.of_model(model);
      Numbers mean(own.size());
      Numbers variance(own.size());
      const auto are_those_of = [&](const Predicted& all) {
        const auto part = [&](const Numbers& numbers) {
          return Numbers(numbers.begin() + table.offsets[model], numbers.begin() + table.offsets[model + 1]);
        };
        return near(mean, part(all.mean), 0) && near(variance, part(all.variance), 0);
      };
      Posterior alone(context(), 1, prior);
      alone.backtest(own.rows(), {.mean = mean, .variance = variance});
      EXPECT_TRUE(are_those_of(ahead)) << model;
      alone.leave_one_out(own.rows(), {.mean = mean, .variance = variance});
      EXPECT_TRUE(are_those_of(without)) << model;
    }
  }
}

TEST_P(HeldOut, EveryLayoutAgreesWithTheReference) {
  const Context checked = verifying();
  const Table grouped = generate({.features = 2, .lengths = {4, 0, 1}, .weighted = true});
  for (const Layout& layout : layouts()) {
    const Table table = layout.order == Order::padded ? grouped.shuffled(1) : grouped;
    Posterior posterior(checked, 3, unknown_noise_prior(2));
    backtest(posterior, table, {.quantile = 0.1}, layout);
    leave_one_out(posterior, table, layout);
  }
  EXPECT_TRUE(verified(checked));
}

TEST_P(HeldOut, HardRowsAgreeWithTheReferenceInBothStates) {
  const std::vector<Data> data = {Data::easy, Data::year_column, Data::close_fit, Data::collinear};
  const Table table = generate({.features = 3, .lengths = {7, 7, 7, 7, 2, 3, 4, 5, 1}, .data = data});
  for (const Element state : {Element::float64, Element::float32}) {
    for (const Prior& prior : three_priors(3)) {
      const Context checked = verifying();
      Posterior posterior(checked, 9, prior, {.state = state});
      backtest(posterior, table);
      leave_one_out(posterior, table);
      EXPECT_TRUE(verified(checked));
    }
  }
}

TEST_P(HeldOut, LargeModelsAgreeWithTheReference) {
  const Context checked = verifying();
  for (const std::int64_t features : {8, 9, 32, 33, 110}) {
    const Table table = generate({.features = features, .lengths = {2, 1}});
    const Prior vague = Prior::normal({.mean = Numbers(features), .covariance = {1e4}, .noise_variance = 1});
    Posterior posterior(checked, PriorTable{.priors = {vague, unknown_noise_prior(features)}}, {.half_life = 1});
    const Numbers times = {0, features > 33 ? 0.0 : 1.0, 0};
    backtest(posterior, table, {}, {}, times);
    leave_one_out(posterior, table, {}, times);
  }
  EXPECT_TRUE(verified(checked));
}

TEST_P(HeldOut, MisuseIsRefused) {
  const Table one{.x = {1}, .y = {1}};
  Posterior logistic(context(), 1, Prior::logistic({.mean = {0}, .covariance = {1}}));
  EXPECT_EQ(misuse_of([&] { backtest(logistic, one); }),
            "Posterior::backtest: the models are logistic, but only linear ones can take a row in or out exactly");
  Posterior posterior(context(), 1, unit_prior(1));
  EXPECT_EQ(misuse_of([&] { backtest(posterior, one, {.level = 2}); }),
            "Posterior::backtest: level is 2, but must be strictly between 0 and 1");
  EXPECT_EQ(misuse_of([&] { leave_one_out(posterior, {.x = {1}, .y = {1}, .ids = {-1}}); }),
            "Posterior::leave_one_out: ids[0] is -1, but must be from 0 to 0");
  EXPECT_EQ(misuse_of([&] { posterior.leave_one_out(one.rows(), {}, {.as_of = 1}); }),
            "Posterior::leave_one_out: as_of was given, but each model answers as of its own; call advance first");
  EXPECT_EQ(describe(posterior).rows, Numbers{0});
}

}  // namespace
}  // namespace manybayes::tests
