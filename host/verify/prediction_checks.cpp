#include "host/verify/prediction_checks.hpp"

#include <algorithm>

namespace manybayes::detail::verify {
namespace {

using kernels::real_at;

// At t scales from the mean, the log density falls at the rate t (1 + 1/dof) / (1 + t^2/dof), and bends no more than
// (1 + 1/dof).
Allowance density_allowance(const Prediction& expected, const Leeway& leeway, Wide y) {
  const Wide t = (y - expected.mean) / expected.scale;
  const Wide shift = leeway.mean.amount / expected.scale;
  const Wide bend = 1 + 1 / expected.dof;
  const Wide slope = std::abs(t) * bend / (1 + t * t / expected.dof);
  const Wide unit = std::max<Wide>(1, std::abs(expected.log_density(y)));
  const Wide from_mean = (slope + bend * shift / 2) * shift;
  return {leeway.noise * unit + from_mean + (1 + slope * std::abs(t)) * leeway.scale, unit};
}

// As much as moving the threshold by a quantile's allowance would change.
Allowance exceedance_allowance(const Prediction& expected, const Leeway& leeway, Wide threshold) {
  const Wide shift = std::isfinite(threshold) ? leeway.at(threshold - expected.mean).amount : 0;
  Allowance allowance = relative(leeway.noise, expected.exceedance(threshold));
  allowance.amount += expected.exceedance(threshold - shift) - expected.exceedance(threshold + shift);
  return allowance;
}

}  // namespace

Leeway leeway_at(const Contract& contract, const Queries& queries, std::int64_t entry) {
  const std::span<const double> x(&kernels::at<double>(queries.x, entry), queries.x.shape[1]);
  return {contract.mean_at(x), contract.leverage(), contract.base()};
}

PredictionCheck::PredictionCheck(kernels::Backend& tuned, const Sample& sample, const Queries& sampled,
                                 const Predictions& out)
    : queries_(sampled),
      room_(out),
      mean_("mean", tuned, sample, room_.mean),
      variance_("variance", tuned, sample, room_.variance),
      epistemic_("epistemic_variance", tuned, sample, room_.epistemic_variance),
      aleatoric_("aleatoric_variance", tuned, sample, room_.aleatoric_variance),
      lower_("lower", tuned, sample, room_.lower),
      upper_("upper", tuned, sample, room_.upper),
      log_density_("log_density", tuned, sample, room_.log_density),
      status_("status", tuned, sample, room_.status),
      quantile_("quantile", tuned, sample, room_.quantile),
      exceedance_("exceedance", tuned, sample, room_.exceedance) {}

void PredictionCheck::compare(Finding& finding, const Prediction& expected, const Leeway& leeway,
                              std::int64_t entry) const {
  status_.compare(finding, exactly, entry);
  mean_.compare(finding, leeway.mean, entry);
  if (leeway.noise > 0.1L) return;  // The noise of an exact fit is all rounding.
  variance_.compare_relative(finding, leeway.scale, entry);
  epistemic_.compare_relative(finding, leeway.scale, entry);
  aleatoric_.compare_relative(finding, leeway.noise, entry);
  for (const Output* end : {&lower_, &upper_, &quantile_}) {
    end->compare(finding, leeway.at(end->expected(entry) - expected.mean), entry);
  }
  if (exceedance_.given()) {
    exceedance_.compare(finding, exceedance_allowance(expected, leeway, real_at(queries_.thresholds, entry)), entry);
  }
  if (!log_density_.given()) return;
  const Wide y = real_at(queries_.y, entry);
  // A distribution with no spread has an infinite density, whose sign the last bit of the mean decides.
  if (expected.scale == 0 && std::abs(y - expected.mean) <= leeway.mean.amount && leeway.mean.amount > 0) return;
  log_density_.compare(finding, density_allowance(expected, leeway, y), entry);
}

}  // namespace manybayes::detail::verify
