// Checks a prediction, and compares the outputs of linear models.
#include "host/verify/prediction_checks.hpp"

#include <algorithm>

#include "host/verify/verifying_batch.hpp"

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

std::vector<HostArray> download_all(kernels::Backend& backend, Predictions& out) {
  return download(backend, {&out.mean, &out.variance, &out.epistemic_variance, &out.aleatoric_variance, &out.lower,
                            &out.upper, &out.log_density, &out.status, &out.quantile, &out.exceedance});
}

void compare_prediction(Finding& finding, const kernels::Predicting& seen, const Prediction& prediction,
                        const Finished& expected, const Leeway& leeway, std::int64_t row) {
  const Predictions& out = seen.out;
  finding.compare_status(out.status, expected.status, row);
  finding.compare_output(seen.names.mean, out.mean, expected.mean, leeway.mean, row);
  if (leeway.noise > 0.1L) return;  // The noise of an exact fit is all rounding.
  const auto within = [&](std::string_view name, const Array& output, Wide value, Wide share) {
    finding.compare_output(name, output, value, relative(share, value), row);
  };
  within(seen.names.variance, out.variance, expected.variance(), leeway.scale);
  within("epistemic_variance", out.epistemic_variance, expected.epistemic_variance, leeway.scale);
  within("expected_cost", seen.expected_cost, expected.expected_cost, leeway.scale);
  within("aleatoric_variance", out.aleatoric_variance, expected.aleatoric_variance, leeway.noise);
  finding.compare_output("lower", out.lower, expected.lower, leeway.at(expected.lower - expected.mean), row);
  finding.compare_output("upper", out.upper, expected.upper, leeway.at(expected.upper - expected.mean), row);
  finding.compare_output(seen.names.quantile, out.quantile, expected.quantile,
                         leeway.at(expected.quantile - expected.mean), row);
  if (out.exceedance.given()) {
    finding.compare_output("exceedance", out.exceedance, expected.exceedance,
                           exceedance_allowance(prediction, leeway, real_at(seen.queries.thresholds, row)), row);
  }
  if (!out.log_density.given()) return;
  const Wide y = real_at(seen.queries.y, row);
  // A distribution with no spread has an infinite density, whose sign the last bit of the mean decides.
  if (prediction.scale == 0 && std::abs(y - expected.mean) <= leeway.mean.amount && leeway.mean.amount > 0) return;
  finding.compare_output("log_density", out.log_density, expected.log_density, density_allowance(prediction, leeway, y),
                         row);
}

void VerifyingBatch::predict(const kernels::Predicting& what) const {
  const auto sample = draw(what.queries.groups, what.queries.x.shape[0], Use::query);
  tuned_->predict(what);
  if (!sample) return;

  kernels::Predicting seen = what;
  Queries& queries = seen.queries;
  const auto outputs = download_all(*verifier_.tuned, seen.out);
  const auto others = download(*verifier_.tuned, {&queries.x, &queries.y, &queries.weights, &queries.thresholds,
                                                  &queries.logit_offsets, &seen.action, &seen.expected_cost});
  const auto link = what.likelihood.iterated() ? std::optional(kernels::reference::Link(seen)) : std::nullopt;
  check_each(what.names.call, *sample, [&](const Case& one) {
    if (one.subject.undecided()) return;
    const kernels::reference::Predictor predictor(one.subject.model, one.id, state_, seen);
    for (const std::int64_t row : one.rows) {
      const Prediction prediction = predictor.project(row);
      const Leeway leeway = leeway_at(one.subject.contract, queries.x, row);
      if (!link) {
        compare_prediction(one.finding, seen, prediction, predictor.finish(prediction, row), leeway, row);
      } else if (what.likelihood.outcome == Outcome::share) {
        compare_chances(one.finding, seen, prediction, link->finish(prediction, row), leeway, row);
      } else {
        compare_mixture(one.finding, seen, link->mixture(prediction, row), link->finish(prediction, row), leeway, row);
      }
    }
  });
}

}  // namespace manybayes::detail::verify
