// How the accuracy of x'w carries over to the predictions of the families that iterate.
#include <algorithm>
#include <cmath>
#include <limits>

#include "host/verify/prediction_checks.hpp"
#include "kernels/reference/iterate/logistic_normal.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::real_at;
using kernels::reference::averaged_chance;
using kernels::reference::Chance;

// Of the averages over a count's or a heavy-tailed number's predictor.
constexpr Wide mixture_tolerance = 1e-6L;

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

void compare_chances(Finding& finding, const kernels::Predicting& seen, const Prediction& logit,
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

void compare_count(Finding& finding, std::string_view name, Wide actual, Wide expected,
                   kernels::reference::Mixture mixture, Wide below, Wide shift) {
  if (actual != expected && std::isfinite(actual + expected) && actual == std::floor(actual)) {
    const bool high = actual > expected;
    mixture.m += high ? shift : -shift;
    const Wide slack = mixture_tolerance * std::sqrt(std::min(below, 1 - below));
    if (high ? mixture.not_above(actual - 1) < below + slack : mixture.not_above(actual) > below - slack) return;
  }
  finding.compare(name, actual, expected, relative(1e-7L, expected));
}

void compare_mixture(Finding& finding, const kernels::Predicting& seen, const kernels::reference::Mixture& mixture,
                     const Finished& expected, const Leeway& leeway, std::int64_t row) {
  const Predictions& out = seen.out;
  const Wide s = mixture.s;
  const Wide shift = leeway.mean.amount + 4 * std::numeric_limits<double>::epsilon() * (1 + std::abs(mixture.m)) +
                     8 * leeway.scale * s;
  const Wide spread = std::sqrt(expected.variance());
  // Counts are compared relatively, and numbers in units of their spread.
  const Wide share = leeway.noise + 2 * leeway.scale + (mixture.counts() ? 2 * shift + 4 * leeway.scale * s * s : 0);
  const auto within = [&](std::string_view name, const Array& output, Wide value, Wide own_share) {
    finding.compare_output(name, output, value, {own_share * value + std::numeric_limits<double>::min(), value}, row);
  };
  const auto located = [&](std::string_view name, const Array& output, Wide value, Wide own_share) {
    if (mixture.counts()) return within(name, output, value, share);
    const Wide reach = std::abs(value - mixture.m);
    finding.compare_output(name, output, value, {shift + own_share * reach, leeway.mean.unit + reach}, row);
  };
  finding.compare_status(out.status, expected.status, row);
  located(seen.names.mean, out.mean, expected.mean, 0);
  within(seen.names.variance, out.variance, expected.variance(), share);
  within("epistemic_variance", out.epistemic_variance, expected.epistemic_variance, share);
  within("aleatoric_variance", out.aleatoric_variance, expected.aleatoric_variance, share);
  located("lower", out.lower, expected.lower, mixture_tolerance);
  located("upper", out.upper, expected.upper, mixture_tolerance);
  if (!mixture.counts()) {
    located(seen.names.quantile, out.quantile, expected.quantile, mixture_tolerance);
  } else if (out.quantile.given()) {
    const Wide below = seen.loss ? seen.loss->below / (seen.loss->above + seen.loss->below) : seen.options.quantile;
    compare_count(finding, seen.names.quantile, real_at(out.quantile, row), expected.quantile, mixture, below,
                  shift + 1e-7L);
  }
  // The shift, in units of the outcome's own spread.
  const Wide slip = mixture_tolerance + shift * (mixture.counts() ? std::sqrt(1 + expected.mean) : 2 / spread);
  finding.compare_output("exceedance", out.exceedance, expected.exceedance, {slip}, row);
  const Wide size = std::max<Wide>(1, std::abs(expected.log_density));
  const Wide rounding = mixture.counts() && out.log_density.given() ? 1e-13L * real_at(seen.queries.y, row) : 0;
  finding.compare_output("log_density", out.log_density, expected.log_density, {(10 * slip + rounding) * size, size},
                         row);
  const Wide costs = seen.loss ? seen.loss->above + seen.loss->below : 0;
  finding.compare_output(
      "expected_cost", seen.expected_cost, expected.expected_cost,
      relative(slip + share, expected.expected_cost + (mixture.counts() ? costs * expected.mean : 0)), row);
}

}  // namespace manybayes::detail::verify
