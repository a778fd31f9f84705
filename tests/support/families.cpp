#include "tests/support/families.hpp"

#include <cmath>
#include <numbers>
#include <ostream>
#include <random>
#include <utility>

#include "tests/support/compare.hpp"

namespace manybayes {

std::ostream& operator<<(std::ostream& out, Family family) { return out << facts_of(family).name; }

namespace tests {

Prior family_prior(Family family, std::int64_t features, double variance, double mean, double dispersion) {
  return Prior::of_family({.family = family,
                           .mean = Numbers(features, mean),
                           .precision = {1 / variance},
                           .dispersion = facts_of(family).has_dispersion ? dispersion : nan});
}

Table outcomes(Family family, const Recipe& recipe) {
  Table table = generate(recipe);
  const Outcome outcome = facts_of(family).outcome;
  std::mt19937_64 random(recipe.seed);
  for (double& y : table.y) {
    const std::uint64_t lean = y > 0 ? 1 : 0;
    if (outcome == Outcome::count) y = static_cast<double>(random() % (2 + 5 * lean));
    if (outcome != Outcome::share) continue;
    y = recipe.weighted ? static_cast<double>(random() % 4 + lean) / 4 : static_cast<double>(random() % 3 <= lean);
  }
  for (const double weight : table.weights) table.logit_offsets.push_back(1 - weight);
  if (outcome == Outcome::count) table.exposures = table.weights;
  if (outcome != Outcome::number) table.weights.clear();
  return table;
}

Table line(const Numbers& inputs, const Numbers& y) {
  Table table{.features = 2, .y = y};
  for (const double input : inputs) table.x.insert(table.x.end(), {1, input});
  return table;
}

double log_likelihood(Family family, double y, double predictor, double dispersion) {
  const double size = 1 / dispersion;
  switch (family) {
    case Family::logistic:
      return y * predictor - std::log1p(std::exp(predictor));
    case Family::poisson:
      return y * predictor - std::exp(predictor) - std::lgamma(y + 1);
    case Family::negative_binomial:
      return std::lgamma(y + size) - std::lgamma(size) - std::lgamma(y + 1) + y * (predictor - std::log(size)) -
             (y + size) * std::log1p(std::exp(predictor) / size);
    default:
      return std::log(0.375 / dispersion) - 2.5 * std::log1p(std::pow((y - predictor) / dispersion, 2) / 4);
  }
}

double normal_average(double mean, double sd, const std::function<double(double)>& f) {
  constexpr int nodes = 500;
  constexpr double step = 10.0 / nodes;
  if (sd == 0) return f(mean);
  double sum = 0;
  for (int k = -nodes; k <= nodes; ++k) sum += std::exp(-0.5 * k * step * k * step) * f(mean + sd * k * step);
  return sum * step / std::sqrt(2 * std::numbers::pi);
}

testing::AssertionResult within_errors(const Described& actual, const Described& expected, double errors) {
  if (actual.status != expected.status || !near(actual.rows, expected.rows)) {
    return testing::AssertionFailure() << "the statuses and rows are "
                                       << testing::PrintToString(std::pair(actual.status, actual.rows)) << ", not "
                                       << testing::PrintToString(std::pair(expected.status, expected.rows));
  }
  for (std::size_t i = 0; i < expected.mean.size(); ++i) {
    const double error = expected.standard_error[i];
    if (std::abs(actual.mean[i] - expected.mean[i]) <= errors * error &&
        std::abs(actual.standard_error[i] - error) <= errors * error) {
      continue;
    }
    return testing::AssertionFailure() << "coefficient " << i << " is " << actual.mean[i] << " +- "
                                       << actual.standard_error[i] << ", not " << expected.mean[i] << " +- " << error;
  }
  return testing::AssertionSuccess();
}

}  // namespace tests
}  // namespace manybayes
