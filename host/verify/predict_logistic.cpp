// How the accuracy of a logit carries over to the outputs of a logistic prediction.
#include <algorithm>
#include <cmath>
#include <limits>

#include "host/verify/prediction_checks.hpp"
#include "kernels/reference/logistic_normal.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::real_at;
using kernels::reference::averaged_chance;
using kernels::reference::Chance;

// How far a logit may be from the reference's: its mean absolutely, and its variance relatively.
struct LogitLeeway {
  Wide mean;
  Wide sd;
  Wide shift;
  Wide stretch;
  Wide base;

  // No moment's logarithm changes faster than twice the logit's mean, or its variance's logarithm times itself.
  [[nodiscard]] Wide of_moment(Wide log_moment) const {
    return base + 2 * shift + 2 * stretch * (1 + std::min<Wide>(std::abs(log_moment), 4 * sd * sd));
  }
  // For a probability at the logit's mean plus some standard deviations, which are at most 40.
  [[nodiscard]] Wide of_quantile() const { return base + shift + 20 * stretch * sd; }
  [[nodiscard]] Wide of_exceedance() const { return base + (sd > 0 ? shift / sd + stretch : 0); }
};

// Any action is right whose cost is within the allowance of the least.
void compare_action(Finding& finding, const kernels::Predicting& seen, const Finished& expected,
                    const LogitLeeway& leeway, std::int64_t row) {
  const Chance chance = std::isfinite(leeway.mean) ? averaged_chance(leeway.mean, leeway.sd) : Chance{};
  const auto cost_of = [&](std::int64_t action, auto measure) {
    return chance.of_zero * measure(real_at(seen.costs, action, 0)) +
           chance.of_one * measure(real_at(seen.costs, action, 1));
  };
  const auto cost = [&](std::int64_t action) { return cost_of(action, [](double value) { return value; }); };
  const auto size = [&](std::int64_t action) { return cost_of(action, [](double value) { return std::abs(value); }); };
  const std::int64_t best = std::max<std::int64_t>(expected.action, 0);
  const Wide share = leeway.of_moment(std::min(chance.log_of_one, chance.log_of_zero));
  finding.compare_output("expected_cost", seen.expected_cost, expected.expected_cost, relative(share, size(best)), row);
  if (!seen.action.given()) return;
  const std::int64_t taken = kernels::index_at(seen.action, row);
  if (expected.action < 0 || taken < 0 || taken >= seen.costs.shape[0])
    return finding.compare("action", taken, expected.action, exactly);
  finding.compare("action", cost(taken), cost(best), relative(share, size(taken) + size(best)));
}

}  // namespace

void compare_linked(Finding& finding, const kernels::Predicting& seen, const Prediction& logit,
                    const Finished& expected, const Leeway& leeway, std::int64_t row) {
  const Predictions& out = seen.out;
  const Wide mean = logit.mean + kernels::reference::offset_of(seen.queries.logit_offsets, row);
  const Wide shift = leeway.mean.amount + 4 * std::numeric_limits<double>::epsilon() * std::abs(mean);
  const LogitLeeway allowed{mean, std::sqrt(logit.epistemic_variance), shift, leeway.scale, leeway.noise};
  // Below the smallest normal number, a result has fewer digits.
  const auto within = [&](std::string_view name, const Array& output, Wide value, Wide share) {
    finding.compare_output(name, output, value, {share * value + std::numeric_limits<double>::min(), value}, row);
  };
  const auto moment = [&](std::string_view name, const Array& output, Wide value) {
    within(name, output, value, allowed.of_moment(std::log(value)));
  };
  finding.compare_status(out.status, expected.status, row);
  moment("mean", out.mean, expected.mean);
  moment("variance", out.variance, expected.variance());
  moment("epistemic_variance", out.epistemic_variance, expected.epistemic_variance);
  moment("aleatoric_variance", out.aleatoric_variance, expected.aleatoric_variance);
  within("lower", out.lower, expected.lower, allowed.of_quantile());
  within("upper", out.upper, expected.upper, allowed.of_quantile());
  within("quantile", out.quantile, expected.quantile, allowed.of_quantile());
  const Wide size = std::max<Wide>(1, std::abs(expected.log_density));
  finding.compare_output("log_density", out.log_density, expected.log_density,
                         {allowed.base * size + allowed.of_moment(expected.log_density), size}, row);
  finding.compare_output("exceedance", out.exceedance, expected.exceedance, {allowed.of_exceedance()}, row);
  if (seen.costs.given()) compare_action(finding, seen, expected, allowed, row);
}

}  // namespace manybayes::detail::verify
