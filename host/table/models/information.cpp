// A model's rows remove some share of a new key's variance in a coefficient. They tell of the population's mean as far
// as that variance is the mean's error, and not the spread between the models.
#include "host/table/models/information.hpp"

#include <algorithm>
#include <cmath>

namespace manybayes::table {
namespace {

bool is_worth_weighing(const State& state, std::int64_t models) {
  constexpr std::int64_t few = 20;  // One in so many.
  return state.pools() && state.summary && state.prior && !state.prior->population_numbers().empty() &&
         state.ledger.drift < 1 && models > 0 && models * few <= state.models();
}

}  // namespace

double information_share(const Population& population, const std::vector<double>& variances, const Posterior& alone) {
  const std::size_t terms = variances.size();
  std::vector<double> errors(static_cast<std::size_t>(alone.models()) * terms);
  alone.describe({.standard_error = {errors.data(), {alone.models(), alone.features()}}});
  double largest = 0;
  for (std::size_t j = 0; j < terms; ++j) {
    double removed = 0;
    for (std::size_t i = j; i < errors.size(); i += terms) {
      if (const double left = errors[i] * errors[i] / variances[j]; left < 1) removed += 1 - left;
    }
    const double error = population.standard_error[j];
    const double doubt = std::isinf(error) ? 1 : std::pow(error / std::hypot(error, population.spread[j]), 2);
    largest = std::max(largest, removed * doubt);
  }
  return largest;
}

double information_share(const State& state, const Summary& rows) {
  if (!is_worth_weighing(state, rows.models()) || rows.features() != state.terms()) return 0;
  // In units of a known noise, so that the responses play no part.
  const Prior& pooled = state.prior.value();
  std::vector<double> factor = pooled.precision_factor();
  for (double& entry : factor) entry *= std::sqrt(pooled.noise_variance().value_or(1));
  const std::size_t terms = pooled.mean().size();
  const Prior prior =
      Prior::normal({.mean = std::vector<double>(terms), .precision_factor = std::move(factor), .noise_variance = 1});
  const std::vector<double> covariance = prior.covariance();
  std::vector<double> variances(terms);
  for (std::size_t j = 0; j < terms; ++j) variances[j] = covariance[j * (terms + 1)];
  return information_share(pooled.population().value(), variances, rows.condition(prior));
}

double information_share(const State& state, std::vector<std::int64_t> ids) {
  std::erase_if(ids, [&](std::int64_t id) { return id >= state.models(); });
  return is_worth_weighing(state, std::ssize(ids)) ? information_share(state, state.summary->select(ids)) : 0;
}

}  // namespace manybayes::table
