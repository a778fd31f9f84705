// Seeded statistics of many draws, on the CPU. The other backends are held to the same draws one by one.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "tests/support/draws.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// Kolmogorov's statistic, which is above 2 for one true sample in 1,500.
double misfit(Numbers values, const std::function<double(double)>& distribution) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double largest = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    largest = std::max(largest, std::abs(distribution(values[i]) - (i + 0.5) / count));
  }
  return largest * std::sqrt(count);
}

// How many sds the count of values beyond `limit` is from what `probability` would give.
double tail_misfit(const Numbers& values, double limit, double probability) {
  const double expected = probability * values.size();
  const auto beyond = std::ranges::count_if(values, [&](double value) { return std::abs(value) > limit; });
  return std::abs(beyond - expected) / std::sqrt(expected * (1 - probability));
}

double normal_below(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double student_two_below(double t) { return 0.5 + t / (2 * std::sqrt(2 + t * t)); }

class Distribution : public testing::Test {
 protected:
  static constexpr std::int64_t draws = 100'000;
  Context threaded = Context::cpu({.threads = 3});
};

TEST_F(Distribution, CoefficientsHaveThePosteriorsMeanAndCovariance) {
  Table table = generate({.features = 3, .lengths = {6}, .data = {Data::year_column}});
  for (double& y : table.y) y = 1 / (1 + y * y);  // A share of ones, which serves both families.
  const Prior logistic = Prior::logistic({.mean = {0, 0, 0}, .covariance = {1}});
  for (const Prior& prior : {unit_prior(3), unknown_noise_prior(3, 4), logistic}) {
    const Posterior posterior = fitted(threaded, 1, prior, table);
    const Described expected = describe(posterior);
    const Numbers w = sample(posterior, {.width = draws}).coefficients;
    const auto scaled = [&](std::int64_t k, int j) {
      return (w[3 * k + j] - expected.mean[j]) / std::sqrt(expected.covariance[4 * j]);
    };
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j <= i; ++j) {
        double mean = 0;
        double product = 0;
        for (std::int64_t k = 0; k < draws; ++k) {
          mean += scaled(k, i) / draws;
          product += scaled(k, i) * scaled(k, j) / draws;
        }
        const double correlation =
            expected.covariance[3 * i + j] / std::sqrt(expected.covariance[4 * i] * expected.covariance[4 * j]);
        EXPECT_NEAR(mean, 0, 4 / std::sqrt(draws));
        EXPECT_NEAR(product, correlation, 4 * std::sqrt(2.6 / draws));  // A square of this t has variance 2.6.
      }
    }
  }
}

TEST_F(Distribution, KnownNoiseGivesNormalTailsAcrossDrawsAndAcrossModels) {
  for (const Numbers& w : {sample(Posterior(threaded, 1, unit_prior(5)), {.width = draws}).coefficients,
                           sample(Posterior(threaded, draws, unit_prior(5)), {.seed = 1}).coefficients}) {
    EXPECT_LT(misfit(w, normal_below), 2);
    for (const double limit : {3.0, 4.0}) EXPECT_LT(tail_misfit(w, limit, 2 * normal_below(-limit)), 4);
  }
}

TEST_F(Distribution, UnknownNoiseGivesStudentTails) {
  const Posterior posterior(threaded, 1, unknown_noise_prior(1, 1, 1));
  // The squared scale of y is x^2 + 1 / weight, which is 1.
  for (const Numbers& t : {sample(posterior, {.width = draws}).coefficients,
                           sample_predictions(posterior, {.x = {0.5}, .weights = {4.0 / 3}}, {.width = draws}).y,
                           choose_arms(posterior, {.x = Numbers(draws, 1)}, {.seed = 1}).score}) {
    EXPECT_LT(misfit(t, student_two_below), 2);
    for (const double limit : {10.0, 50.0}) EXPECT_LT(tail_misfit(t, limit, 2 * student_two_below(-limit)), 4);
  }
}

TEST_F(Distribution, TheNoiseVarianceIsInverseGammaForAnyShape) {
  const auto gammas = [&](double shape) {
    Numbers values = sample(Posterior(threaded, 1, unknown_noise_prior(1, shape, 3)), {.width = draws}).noise_variance;
    for (double& value : values) value = 3 / value;
    return values;
  };
  for (const double shape : {0.02, 0.5, 1.0, 2.5}) {
    const auto by_series = [shape](double x) {
      double sum = 0;
      double term = 1;
      for (int i = 1; term > 1e-9; ++i) {
        sum += term;
        term *= x / (shape + i);
      }
      return sum * std::pow(x, shape) * std::exp(-x) / std::tgamma(shape + 1);
    };
    EXPECT_LT(misfit(gammas(shape), by_series), 2) << shape;
  }
  for (const double shape : {1e3, 1e7, 1e20}) {
    const auto by_cube_root = [shape](double x) {
      return normal_below((std::cbrt(x / shape) - 1 + 1 / (9 * shape)) * std::sqrt(9 * shape));
    };
    EXPECT_LT(misfit(gammas(shape), by_cube_root), 2) << shape;
  }
  // Nearly half of these are below 1e-300.
  const double above = 1 - std::pow(1e-300, 1e-3) / std::tgamma(1 + 1e-3);
  EXPECT_LT(tail_misfit(gammas(1e-3), 1e-300, above), 4);
}

TEST_F(Distribution, EqualRowsHaveIndependentNoise) {
  const Table rows{.x = Numbers(draws, 0)};
  EXPECT_LT(misfit(sample_predictions(Posterior(threaded, 1, unit_prior(1)), rows).y, normal_below), 2);
  const Posterior clicks(threaded, 1, Prior::logistic({.mean = {0}, .covariance = {1}}));
  const SampledRows outcomes = sample_predictions(clicks, rows, {.logit_offsets = Numbers(draws, std::log(0.25))});
  EXPECT_TRUE(near({outcomes.mean[0]}, {0.2}));
  EXPECT_LT(tail_misfit(outcomes.y, 0.5, 0.2), 4);
}

TEST_F(Distribution, ThreadsChangeNoBit) {
  const Table table = generate({.features = 4, .lengths = Integers(3000, 3)});
  const auto results = [&](const Context& context) {
    const Posterior posterior = fitted(context, 3000, unknown_noise_prior(4), table);
    return std::vector{sample(posterior, {.width = 3}).coefficients,
                       sample_predictions(posterior, table.shuffled(1), {.width = 3}).y, choose(posterior, table).score,
                       choose_arms(posterior, table, {.ids = {5, 7}}).score};
  };
  EXPECT_TRUE(results(threaded) == results(Context::cpu({.threads = 1})));
}

}  // namespace
}  // namespace manybayes::tests
