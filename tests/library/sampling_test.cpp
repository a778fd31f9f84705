#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/math/random.hpp"
#include "tests/support/draws.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using enum Status;

// The vectors that Random123 publishes for Philox4x32-10.
TEST(Philox, GivesItsKnownAnswers) {
  const auto words = [](std::uint64_t key, std::uint64_t first, std::uint64_t second) {
    const auto bits = kernels::philox(key, first, second);
    return std::pair(bits.first, bits.second);
  };
  using Words = std::pair<std::uint64_t, std::uint64_t>;
  EXPECT_EQ(words(0, 0, 0), Words(0xe169c58d'6627e8d5, 0x9b00dbd8'bc57ac4c));
  EXPECT_EQ(words(UINT64_MAX, UINT64_MAX, UINT64_MAX), Words(0x41c83b0e'408f276d, 0x6d5451fd'a20bc7c6));
  EXPECT_EQ(words(0x299f31d0'a4093822, 0x85a308d3'243f6a88, 0x03707344'13198a2e),
            Words(0x94fdcceb'd16cfe09, 0x24126ea1'5001e420));
}

Prior logistic_prior(std::int64_t features) { return Prior::logistic({.mean = Numbers(features), .covariance = {1}}); }

class Sampling : public BackendTest {};
MANYBAYES_RUN_ON(Sampling, every_backend());

// These were worked out from the layout's description, apart from the library. They must never change.
TEST_P(Sampling, ASeedAStreamAndANumberGiveTheSameDrawForEver) {
  const Integers stream = {0x03707344'13198a2e};
  const Randomness random{0x299f31d0'a4093822, std::bit_cast<std::int64_t>(0x85a308d3'243f6a88), stream};
  const Posterior known(context(), 1, unit_prior(3));
  Numbers w(3);
  known.sample({.coefficients = {w.data(), {1, 1, 3}}}, {random});
  EXPECT_TRUE(near(w, {1.447708519914965, 3.5266596874006693, 0.11380825270477746}, 1e-13));

  Numbers one(1);
  const View<Real, 2> lone(one.data(), {1, 1});
  for (const auto& [shape, variance] : {std::pair(3.0, 0.9565109149479907), std::pair(0.25, 127.82887072678191)}) {
    Posterior(context(), 1, unknown_noise_prior(1, shape, 2)).sample({.noise_variance = lone}, {random});
    EXPECT_TRUE(near(one, {variance}, 1e-13));
  }

  const Table origin{.features = 3, .x = {0, 0, 0}};
  const Integers number = {5};
  known.sample_predictions(origin.queries(), {.y = lone}, {.random = random, .row_numbers = number});
  EXPECT_TRUE(near(one, {-1.3848463176090235}, 1e-13));
  // That row's uniform is 0.02386, which is the probability at a logit of -3.711.
  const Posterior clicks(context(), 1, logistic_prior(3));
  for (const double logit : {-3.72, -3.70}) {
    clicks.sample_predictions({.x = origin.queries().x, .logit_offsets = {&logit, {1}}}, {.y = lone},
                              {.random = random, .row_numbers = number});
    EXPECT_EQ(one[0], logit > -3.711 ? 1 : 0);
  }
}

TEST_P(Sampling, ADrawDoesNotDependOnItsBatchOrItsPlace) {
  for (const std::int64_t features : {3, 35}) {
    const Table table = generate({.features = features, .lengths = {4, 0, 9, 1, 40}});
    const Posterior posterior = fitted(context(), 5, unknown_noise_prior(features, 0.75), table);
    const Sampled all = sample(posterior, {.width = 10, .seed = 7});
    const auto draws_of = [&](std::int64_t model, std::int64_t first, std::int64_t count) {
      return part_of(all.coefficients, (model * 10 + first) * features, count * features);
    };
    const Numbers some = sample(posterior, {.width = 3, .seed = 7, .first_draw = 7, .ids = {4, 2, 4}}).coefficients;
    EXPECT_EQ(part_of(some, 0, 3 * features), draws_of(4, 7, 3));
    EXPECT_EQ(part_of(some, 3 * features, 3 * features), draws_of(2, 7, 3));
    EXPECT_EQ(part_of(some, 6 * features, 3 * features), draws_of(4, 7, 3));

    const Integers fifth = {4};
    const Posterior shard = posterior.select(fifth);
    EXPECT_EQ(sample(shard, {.width = 10, .seed = 7, .streams = fifth}).coefficients, draws_of(4, 0, 10));
    EXPECT_NE(sample(shard, {.seed = 7}).coefficients, draws_of(4, 0, 1));
    EXPECT_NE(sample(shard, {.seed = 8, .streams = fifth}).coefficients, draws_of(4, 0, 1));
  }
}

TEST_P(Sampling, DrawsFollowAnUpdateAndForgettingAtOnce) {
  Posterior posterior(context(), 1, unit_prior(1));
  const double normal = sample(posterior).coefficients[0];
  posterior.update(Table{.x = Numbers(99, 1), .y = Numbers(99, 2)}.rows());
  EXPECT_TRUE(near(sample(posterior).coefficients, {1.98 + std::sqrt(0.01) * normal}));
  posterior.forget(1.0 / 33);
  EXPECT_TRUE(near(sample(posterior).coefficients, {1.5 + std::sqrt(0.25) * normal}));
}

TEST_P(Sampling, AgedModelsKeepTheirStreams) {
  Posterior posterior(context(), 3, unknown_noise_prior(1), {.half_life = 10});
  const Table table{.x = {1, 2, 3}, .y = {3, 1, 2}};
  const Numbers times = {0, 0, 0};
  posterior.update({.x = table.rows().x, .y = table.y, .times = times});
  const Table rows{.x = {1, 1, 2}, .ids = {2, -1, 2}};
  const auto results = [&](std::optional<double> time) {
    return std::vector{sample(posterior, {.ids = {2, -1, 1}, .as_of = time}).coefficients,
                       sample(posterior, {.as_of = time}).coefficients,
                       sample_predictions(posterior, rows, {.as_of = time}).y,
                       sample_predictions(posterior, {.x = rows.x}, {.as_of = time}).y,
                       choose(posterior, rows, {.as_of = time}).score,
                       choose_arms(posterior, rows, {.width = 2, .ids = {2, 1}, .as_of = time}).score};
  };
  const std::vector<Numbers> ahead = results(20);
  posterior.advance(20);
  const std::vector<Numbers> aged = results({});
  for (std::size_t i = 0; i < aged.size(); ++i) EXPECT_TRUE(near(ahead[i], aged[i])) << i;
}

TEST_P(Sampling, RowsShareTheirModelsCoefficientsButNotTheirNoise) {
  const Posterior posterior(context(), 2, unknown_noise_prior(1));
  const Sampled draws = sample(posterior, {.width = 2});
  const Numbers& w = draws.coefficients;
  const Table queries{.x = {1, 2, 1}, .ids = {1, 0, 1}};
  const SampledRows rows = sample_predictions(posterior, queries, {.width = 2});
  EXPECT_TRUE(near(rows.mean, {w[2], w[3], 2 * w[0], 2 * w[1], w[2], w[3]}));
  EXPECT_NE(rows.y[0], rows.y[4]);

  const Integers second = {1};
  const SampledRows alone = sample_predictions(posterior.select(second), {.x = {1}, .weights = {4}},
                                               {.width = 2, .streams = second, .numbers = {2}});
  EXPECT_TRUE(near(alone.y, {(w[2] + rows.y[4]) / 2, (w[3] + rows.y[5]) / 2}));
  EXPECT_NE(sample_predictions(posterior, queries, {.streams = {1, 0, 9}}).mean[2], rows.mean[4]);
}

TEST_P(Sampling, BadRowsAndUnidentifiedModelsGiveNaNAndSpareTheRest) {
  const Posterior posterior = fitted(context(), 2, Prior::flat(1), {.x = {1, 1, 2}, .y = {5, 3, 6}, .ids = {0, 1, 1}});
  const Sampled draws = sample(posterior, {.ids = {0, 1, -1}});
  EXPECT_EQ(draws.status, (Statuses{unidentified, ok, new_key}));
  EXPECT_TRUE(near(draws.coefficients, {nan, 3, nan}, 1e-9));  // An exact fit leaves no doubt.
  EXPECT_TRUE(near(draws.noise_variance, {nan, 0, nan}));

  const Table queries{.x = {1, nan, inf, 1, 2, 1}, .weights = {1, 1, 1, -1, 1, 1}, .ids = {0, 0, 1, 1, 1, -1}};
  const SampledRows rows = sample_predictions(posterior, queries);
  EXPECT_EQ(rows.status, (Statuses{unidentified, invalid_data, invalid_data, invalid_data, ok, new_key}));
  EXPECT_TRUE(near(rows.y, {nan, nan, nan, nan, 6, nan}, 1e-9));
  EXPECT_EQ(sample_predictions(posterior, queries, {.width = 0}).status, rows.status);
  EXPECT_EQ(std::abs(sample_predictions(posterior, {.x = {1}, .weights = {0}, .ids = {1}}).y[0]), inf);
}

TEST_P(Sampling, AVarianceThatOverflowsLeavesTheCoefficientsFinite) {
  const Sampled draws = sample(Posterior(context(), 1, unknown_noise_prior(2, 1e-3, 1e-3)), {.width = 16});
  EXPECT_GT(std::ranges::count(draws.noise_variance, inf), 0);
  EXPECT_TRUE(std::ranges::all_of(draws.coefficients, [](double w) { return std::isfinite(w); }));
}

class TunedSampling : public BackendTest {};
MANYBAYES_RUN_ON(TunedSampling, tuned_backends());

TEST_P(TunedSampling, EverySizeAndStateMatchesTheReference) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  for (const std::int64_t features : {1, 2, 7, 16, 17, 32, 33, 64, 65}) {
    const Element state = features % 2 == 0 ? Element::float64 : Element::float32;
    const bool wide = features > 64;
    Table table = generate({.features = features,
                            .lengths = wide ? Integers{3, 2} : Integers{3, 0, 18, 1, 6},
                            .data = {Data::easy, Data::year_column},
                            .weighted = true});
    const Posterior posterior =
        fitted(verifying, std::ssize(table.offsets) - 1, unknown_noise_prior(features, 0.3), table, {state});
    sample(posterior, {.width = wide ? 1 : 9, .seed = 3});
    sample_predictions(posterior, features < 17 ? table.shuffled(1) : table, {.width = wide ? 1 : 2, .seed = 4});
  }
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedSampling, LargeModelsMatchTheReference) {
  const Context verifying = context().verifying();
  const Posterior posterior(verifying, 1, unknown_noise_prior(max_features));
  const Table rows = generate({.features = max_features, .lengths = {2}});
  sample_predictions(posterior, rows);
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedSampling, EveryLayoutMatchesTheReference) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  const Posterior clicks(verifying, 2, logistic_prior(3));
  const Table table = generate({.features = 3, .lengths = {3, 2}});
  const Posterior sales = fitted(verifying, 2, unknown_noise_prior(3), table);
  for (const Layout& layout : layouts()) {
    sample(sales, {.width = 2, .ids = {1, -1, 0}, .streams = {5, -6, 7}, .layout = layout});
    sample_predictions(clicks, table,
                       {.width = 2,
                        .streams = {1, 1, 2, 3, 3},
                        .numbers = {9, 8, 7, -6, 5},
                        .logit_offsets = {0, 1, -900, 900, nan},
                        .layout = layout});
  }
  EXPECT_TRUE(verified(verifying));
}

TEST(SamplingMisuse, SaysWhatIsWrong) {
  const Posterior sales(Context::reference(), 2, unit_prior(1));
  const Posterior clicks(Context::reference(), 2, logistic_prior(1));
  Numbers room(6);
  const Integers one = {0};
  const Table rows{.x = {1, 2}};
  const Queries queries = rows.queries();
  const View<Real, 2> three_draws(room.data(), {2, 3});
  const auto of_sample = [](const Posterior& posterior, const Draws& out, const SampleOptions& options = {}) {
    return misuse_of([&] { posterior.sample(out, options); });
  };
  const auto of_rows = [](const Posterior& posterior, const Queries& given, const SampleOptions& options = {}) {
    return misuse_of([&] { posterior.sample_predictions(given, {}, options); }).substr(31);
  };
  EXPECT_EQ(of_sample(sales, {{room.data(), {2, 2, 1}}, three_draws}),
            "Posterior::sample: noise_variance has 3 draws, but coefficients has 2");
  EXPECT_EQ(of_sample(sales, {}, {{.streams = one}}), "Posterior::sample: streams has 1 models, but there are 2");
  EXPECT_EQ(of_sample(sales, {}, {.row_numbers = one}),
            "Posterior::sample: row_numbers were given, but only sample_predictions has rows");
  EXPECT_EQ(of_sample(clicks, {.noise_variance = three_draws}),
            "Posterior::sample: noise_variance was asked for, but logistic models draw no noise");
  EXPECT_EQ(of_rows(sales, queries, {.ids = one}),
            "the options have ids, but the models are named by the queries' groups");
  EXPECT_EQ(of_rows(sales, queries, {.row_numbers = one}), "row_numbers has 1 rows, but x has 2");
  EXPECT_EQ(of_rows(sales, {.x = queries.x, .y = rows.x}), "the queries have y, which only predict reads");
  EXPECT_EQ(of_rows(sales, {.x = queries.x, .logit_offsets = rows.x}),
            "logit_offsets were given, but the models are linear; subtract an offset from y instead");
  EXPECT_EQ(of_rows(clicks, {.x = queries.x, .weights = rows.x}),
            "weights were given, but logistic models have no noise to weigh; repeat rows with counts");
}

}  // namespace
}  // namespace manybayes::tests
