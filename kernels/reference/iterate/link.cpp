// From the distribution of a query's x'w to all that was asked for.
#include <cmath>

#include "kernels/reference/distributions.hpp"
#include "kernels/reference/iterate/logistic_normal.hpp"
#include "kernels/reference/predictor.hpp"
#include "kernels/reference/random.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {
namespace {

Wide exceedance(Wide mean, Wide sd, Wide threshold) {
  if (std::isnan(mean) || std::isnan(threshold)) return undefined;
  if (threshold <= 0) return 1;
  if (threshold >= 1) return 0;
  const Wide logit = std::log(threshold) - std::log(1 - threshold);
  if (sd == 0) return mean > logit ? 1 : 0;
  return student_t_upper_tail((logit - mean) / sd, infinity);
}

Wide log_density(const Chance& chance, Wide y) {
  if (std::isnan(y) || y < 0 || y > 1) return undefined;
  return (y > 0 ? y * chance.log_of_one : 0) + (y < 1 ? (1 - y) * chance.log_of_zero : 0);
}

void take_best_action(const Array& costs, const Chance& chance, Finished& found) {
  for (std::int64_t action = 0; costs.given() && action < costs.shape[0] && !std::isnan(chance.of_one); ++action) {
    // Rounded as it is reported, so that actions which tie in float64 tie here.
    const auto cost =
        static_cast<double>(chance.of_zero * real_at(costs, action, 0) + chance.of_one * real_at(costs, action, 1));
    if (found.action == -1 || cost < found.expected_cost) {
      found.action = action;
      found.expected_cost = cost;
    }
  }
}

}  // namespace

Link::Link(const Predicting& what)
    : what_(what),
      draws_(what.options.draws),
      half_width_(student_t_half_width(what.options.level, infinity)),
      quantile_(student_t_quantile(what.options.quantile, 1 - Wide{what.options.quantile}, infinity)) {
  for (std::size_t i = 0; i < draws_.size(); ++i) {
    draws_[i] = normals({what.options.seed.value_or(0), 0, 0}, Purpose::average, i / 2)[i % 2];
  }
}

// The moments are rounded to float64, where the other backends hold them.
Mixture Link::mixture(const Prediction& projected, std::int64_t row) const {
  const Wide mean = Wide{static_cast<double>(projected.mean)} + offset_of(what_.queries.logit_offsets, row);
  return {what_.likelihood, fits_a_double(mean) ? mean : undefined,
          std::sqrt(Wide{static_cast<double>(projected.epistemic_variance)}), real_or_one(what_.queries.weights, row)};
}

Finished Link::finish_mixture(const Mixture& mixture, Status status, std::int64_t row) const {
  if (std::isnan(mixture.m)) return {status};
  const Predictions& out = what_.out;
  Finished found{status, mixture.mean(), mixture.epistemic_variance(), mixture.aleatoric_variance()};
  if (mixture.counts()) {
    found.lower = mixture.weight * std::exp(mixture.m - half_width_ * mixture.s);
    found.upper = mixture.weight * std::exp(mixture.m + half_width_ * mixture.s);
  } else if (out.lower.given() || out.upper.given()) {
    found.upper = mixture.quantile(1 + Wide{what_.options.level}, 1 - Wide{what_.options.level});
    found.lower = 2 * mixture.m - found.upper;
  }
  if (out.exceedance.given()) found.exceedance = mixture.above(real_at(what_.queries.thresholds, row));
  if (out.log_density.given()) found.log_density = mixture.log_density(real_at(what_.queries.y, row));
  if (const std::optional<QuantileLoss>& loss = what_.loss) {
    found.quantile = mixture.quantile(loss->below, loss->above);
    found.expected_cost = infinity;
    if (const Wide lead = found.quantile - found.mean; fits_a_double(lead)) {
      found.expected_cost = (loss->above + loss->below) * mixture.overshoot(found.quantile) +
                            (lead > 0 ? loss->above : -loss->below) * lead;
    }
  } else if (out.quantile.given()) {
    found.quantile = mixture.quantile(what_.options.quantile, 1 - Wide{what_.options.quantile});
  }
  return found;
}

Finished Link::finish(const Prediction& logit, std::int64_t row) const {
  const Queries& queries = what_.queries;
  const Predictions& out = what_.out;
  const Mixture mixed = mixture(logit, row);
  const Wide mean = mixed.m;
  const Wide sd = mixed.s;
  const bool invalid =
      !std::isfinite(offset_of(queries.logit_offsets, row)) || (std::isnan(mean) && !std::isnan(logit.mean));
  if (what_.likelihood.outcome != Outcome::share)
    return finish_mixture(mixed, invalid ? Status::invalid_data : logit.status, row);
  Chance chance;
  if (!std::isnan(mean)) chance = draws_.empty() ? averaged_chance(mean, sd) : sampled_chance(mean, sd, draws_);

  Finished found{invalid ? Status::invalid_data : logit.status,
                 chance.of_one,
                 chance.epistemic,
                 chance.aleatoric,
                 sigmoid(mean - half_width_ * sd),
                 sigmoid(mean + half_width_ * sd),
                 sigmoid(mean + quantile_ * sd)};
  if (out.exceedance.given()) found.exceedance = exceedance(mean, sd, real_at(queries.thresholds, row));
  if (out.log_density.given()) found.log_density = log_density(chance, real_at(queries.y, row));
  take_best_action(what_.costs, chance, found);
  return found;
}

}  // namespace manybayes::kernels::reference
