// From the distribution of a query's logit to all that was asked for.
#include <cmath>

#include "kernels/reference/distributions.hpp"
#include "kernels/reference/logistic_normal.hpp"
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

// The logit's moments are rounded to float64, where the other backends hold them.
Finished Link::finish(const Prediction& logit, std::int64_t row) const {
  const Queries& queries = what_.queries;
  const Predictions& out = what_.out;
  const auto product = static_cast<double>(logit.mean);
  const auto offset = static_cast<double>(offset_of(queries.logit_offsets, row));
  const bool invalid = !std::isfinite(offset) || std::isinf(product + offset);
  const Wide mean = invalid ? undefined : Wide{product} + offset;
  const Wide sd = std::sqrt(Wide{static_cast<double>(logit.epistemic_variance)});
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
