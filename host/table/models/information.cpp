// A model's rows remove some share of a new key's variance in a coefficient. They tell of the population's mean as far
// as that variance is the mean's error, and not the spread between the models.
#include "host/table/models/information.hpp"

#include <algorithm>
#include <cmath>

namespace manybayes::table {
namespace {

bool is_worth_weighing(const State& state, std::int64_t models, std::int64_t terms) {
  const bool has_prior = state.summary ? state.prior.has_value() : state.posterior != nullptr;
  return state.pools() && has_prior && state.ledger.drift < 1 && models > 0 &&
         static_cast<double>(models) <= small_drift * static_cast<double>(state.models()) && terms == state.terms();
}

Prior with_unit_noise(std::vector<double> factor, std::int64_t features) {
  return Prior::normal(
      {.mean = std::vector<double>(features), .precision_factor = std::move(factor), .noise_variance = 1});
}

// A new key's. A linear one is in units of a known noise, so that the responses play no part.
Prior plain_form(const Prior& pooled) {
  std::vector<double> factor = pooled.precision_factor();
  if (pooled.family() != Family::gaussian) {
    return Prior::of_family({.family = pooled.family(),
                             .mean = pooled.mean(),
                             .precision_factor = std::move(factor),
                             .dispersion = pooled.dispersion().value_or(NAN)});
  }
  for (double& entry : factor) entry *= std::sqrt(pooled.noise_variance().value_or(1));
  return with_unit_noise(std::move(factor), pooled.features());
}

// `under(prior)` gives the models that have had only the rows in question.
template <class Under>
double largest_share(const State& state, std::int64_t models, std::int64_t features, Under under) {
  if (!is_worth_weighing(state, models, features)) return 0;
  const Prior& pooled = state.summary ? state.prior.value() : state.posterior->default_prior();
  const std::optional<Population> population = pooled.population();
  if (!population) return 0;
  const Prior prior = plain_form(pooled);
  const std::vector<double> covariance = prior.covariance();
  const auto terms = static_cast<std::size_t>(features);
  std::vector<double> errors(static_cast<std::size_t>(models) * terms);
  under(prior).describe({.standard_error = {errors.data(), {models, features}}});
  double largest = 0;
  for (std::size_t j = 0; j < terms; ++j) {
    double removed = 0;
    for (std::size_t i = j; i < errors.size(); i += terms) {
      if (const double left = errors[i] * errors[i] / covariance[j * (terms + 1)]; left < 1) removed += 1 - left;
    }
    const double error = population->standard_error[j];
    const double doubt = std::isinf(error) ? 1 : std::pow(error / std::hypot(error, population->spread[j]), 2);
    largest = std::max(largest, removed * doubt);
  }
  return largest;
}

}  // namespace

double information_share(const State& state, const Summary& rows) {
  return largest_share(state, rows.models(), rows.features(),
                       [&](const Prior& prior) { return rows.condition(prior); });
}

double information_share(const State& state, const Posterior& sites) {
  return largest_share(state, sites.models(), sites.features(),
                       [&](const Prior& prior) { return sites.condition(prior, {.laplace = state.laplace()}); });
}

// In place of a fit, each row counts as a linear one with the information that it would have for a typical new key.
double information_share(const State& state, const Rows& rows, std::int64_t models) {
  return largest_share(state, models, rows.x.shape[1], [&](const Prior& prior) {
    std::vector<double> means(rows.x.shape[0]);
    std::vector<double> weights(means.size());
    Posterior(state.context, 1, prior)
        .predict(
            {.x = rows.x, .weights = rows.weights, .logit_offsets = rows.logit_offsets, .exposures = rows.exposures},
            {.mean = means, .aleatoric_variance = weights}, {.plug_in = true});
    const Outcome outcome = facts_of(prior.family()).outcome;
    for (std::size_t i = 0; i < means.size(); ++i) {
      const double slope = outcome == Outcome::share ? weights[i] : outcome == Outcome::count ? means[i] : 1;
      weights[i] = weights[i] > 0 ? slope * slope / weights[i] : 0;
    }
    Posterior linear(state.context, models, with_unit_noise(prior.precision_factor(), prior.features()));
    linear.fit({.x = rows.x, .y = means, .weights = weights, .counts = rows.counts, .groups = rows.groups});
    return linear;
  });
}

double information_share(const State& state, std::vector<std::int64_t> ids) {
  std::erase_if(ids, [&](std::int64_t id) { return id >= state.models(); });
  if (!is_worth_weighing(state, std::ssize(ids), state.terms())) return 0;
  return state.summary ? information_share(state, state.summary->select(ids))
                       : information_share(state, state.posterior->select(ids));
}

}  // namespace manybayes::table
