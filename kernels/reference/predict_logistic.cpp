#include <cmath>
#include <vector>

#include "kernels/operations/logistic.hpp"
#include "kernels/reference/batch.hpp"
#include "kernels/reference/distributions.hpp"
#include "kernels/reference/logistic_normal.hpp"
#include "kernels/reference/random.hpp"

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

void put_best_action(const ActionChoice& choice, const Chance& chance, std::int64_t row) {
  if (!choice.given()) return;
  std::int64_t best = -1;
  Wide least = undefined;
  for (std::int64_t action = 0; action < choice.costs.shape[0] && !std::isnan(chance.of_one); ++action) {
    // Rounded as it is reported, so that actions which tie in float64 tie here.
    const auto cost = static_cast<double>(chance.of_zero * real_at(choice.costs, action, 0) +
                                          chance.of_one * real_at(choice.costs, action, 1));
    if (best == -1 || cost < least) {
      best = action;
      least = cost;
    }
  }
  put_count(choice.action, best, row);
  put_real(choice.expected_cost, static_cast<double>(least), row);
}

}  // namespace

void ReferenceBatch::predict_logistic(const LogisticPrediction& what) const {
  const auto& [queries, out, options, choice] = what;
  const std::int64_t rows = queries.x.shape[0];
  std::vector<double> means(rows);
  std::vector<double> variances(rows);
  std::vector<Status> statuses(rows);
  predict({.x = queries.x, .groups = queries.groups},
          {.mean = means, .epistemic_variance = variances, .status = statuses}, {.plug_in = options.plug_in});

  Vector draws(options.draws);
  for (std::size_t i = 0; i < draws.size(); ++i)
    draws[i] = normals({options.seed, 0, 0}, Purpose::average, i / 2)[i % 2];
  const Wide half_width = student_t_half_width(options.level, infinity);
  const Wide quantile = student_t_quantile(options.quantile, 1 - Wide{options.quantile}, infinity);

  for (std::int64_t row = 0; row < rows; ++row) {
    const double offset = queries.logit_offsets.given() ? real_at(queries.logit_offsets, row) : 0;
    const bool invalid = !std::isfinite(offset) || std::isinf(means[row] + offset);
    const Wide mean = invalid ? undefined : Wide{means[row]} + offset;
    const Wide sd = std::sqrt(Wide{variances[row]});
    Chance chance;
    if (!std::isnan(mean)) chance = draws.empty() ? averaged_chance(mean, sd) : sampled_chance(mean, sd, draws);

    const auto put = [row](const Array& array, Wide value) { put_real(array, static_cast<double>(value), row); };
    put_status(out.status, invalid ? Status::invalid_data : statuses[row], row);
    put(out.mean, chance.of_one);
    put(out.variance, chance.epistemic + chance.aleatoric);
    put(out.epistemic_variance, chance.epistemic);
    put(out.aleatoric_variance, chance.aleatoric);
    put(out.lower, sigmoid(mean - half_width * sd));
    put(out.upper, sigmoid(mean + half_width * sd));
    put(out.quantile, sigmoid(mean + quantile * sd));
    if (out.exceedance.given()) put(out.exceedance, exceedance(mean, sd, real_at(queries.thresholds, row)));
    if (out.log_density.given()) put(out.log_density, log_density(chance, real_at(queries.y, row)));
    put_best_action(choice, chance, row);
  }
}

}  // namespace manybayes::kernels::reference
