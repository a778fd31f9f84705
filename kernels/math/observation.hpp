// Turns a drawn x'w into a drawn outcome.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/interface/sampling.hpp"
#include "kernels/math/forecasts/counts.hpp"
#include "kernels/math/forecasts/heavy_tails.hpp"
#include "kernels/math/summaries.hpp"

namespace manybayes::kernels {

/// What all the rows of one draw share.
struct DrawnModel {
  std::int64_t column = 0;
  Status status = Status::ok;
  /// NaN if the model is unidentified.
  double noise_sd = not_a_number;
};

struct Observed {
  double mean = not_a_number;
  double y = not_a_number;
};

/// Writes one row's status, and returns its results for one draw. `chance` is its normal. For a family that iterates
/// that is a uniform, and comes back as it is, beside x'w with its offset: `linked` finishes those.
MANYBAYES_PORTABLE Observed observe_row(const Sampling& what, std::int64_t row, const DrawnModel& model, double product,
                                        double chance) {
  const double score = what.logit_offsets.given() ? product + real_at(what.logit_offsets, row) : product;
  const double weight = real_or_one(what.weights, row);
  const bool valid = std::isfinite(score) && weight >= 0 && weight < infinity;
  if (model.column == 0) put_status(what.out.status, valid ? model.status : Status::invalid_data, row);
  if (!valid || std::isnan(model.noise_sd)) return {};
  if (what.likelihood.iterated()) return {score, chance};
  const double sd = weight == 1 ? model.noise_sd : weight == 0 ? infinity : model.noise_sd / std::sqrt(weight);
  return {score, score + sd * chance};
}

MANYBAYES_PORTABLE Observed linked(const Sampling& what, std::int64_t row, const Observed& drawn) {
  const auto [score, uniform] = drawn;
  if (std::isnan(score)) return {};
  const Likelihood& likelihood = what.likelihood;
  if (likelihood.outcome == Outcome::share) {
    const double probability = 1 / (1 + std::exp(-score));
    return {probability, uniform < probability ? 1.0 : 0.0};
  }
  const auto from = [&](const auto& forecast) {
    return Observed{forecast.mean(), what.out.y.given() ? forecast.draw(drawn.y) : 0};
  };
  const double weight = real_or_one(what.weights, row);
  return likelihood.outcome == Outcome::count ? from(CountForecast(score, 0, weight, likelihood.dispersion))
                                              : from(HeavyTailedForecast(score, 0, weight, likelihood.dispersion));
}

constexpr void put_observed(const Samples& out, std::int64_t row, std::int64_t column, const Observed& observed) {
  put_real(out.mean, observed.mean, row, column);
  put_real(out.y, observed.y, row, column);
}

}  // namespace manybayes::kernels
