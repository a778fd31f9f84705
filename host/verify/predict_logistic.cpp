#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "host/verify/output.hpp"
#include "host/verify/verifying_batch.hpp"
#include "kernels/operations/logistic.hpp"
#include "kernels/reference/logistic_normal.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::real_at;
using kernels::reference::averaged_chance;
using kernels::reference::Chance;
using kernels::reference::Model;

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

class PredictionsCheck {
 public:
  PredictionsCheck(Backend& tuned, const Sample& sample, kernels::LogisticPrediction& sampled)
      : moments_{Output("mean", tuned, sample, sampled.out.mean),
                 Output("variance", tuned, sample, sampled.out.variance),
                 Output("epistemic_variance", tuned, sample, sampled.out.epistemic_variance),
                 Output("aleatoric_variance", tuned, sample, sampled.out.aleatoric_variance)},
        quantiles_{Output("lower", tuned, sample, sampled.out.lower), Output("upper", tuned, sample, sampled.out.upper),
                   Output("quantile", tuned, sample, sampled.out.quantile)},
        exceedance_("exceedance", tuned, sample, sampled.out.exceedance),
        log_density_("log_density", tuned, sample, sampled.out.log_density),
        status_("status", tuned, sample, sampled.out.status),
        actions_(tuned, sampled.choice.action, sample.rows),
        expected_cost_("expected_cost", tuned, sample, sampled.choice.expected_cost),
        costs_(sampled.choice.costs) {
    sampled.choice.action = {};
  }

  void compare(Finding& finding, const LogitLeeway& leeway, std::int64_t entry) const {
    // Below the smallest normal number, a result has fewer digits.
    const auto within = [&](const Output& output, Wide share) {
      Allowance allowance = relative(share, output.expected(entry));
      allowance.amount += std::numeric_limits<double>::min();
      output.compare(finding, allowance, entry);
    };
    status_.compare(finding, exactly, entry);
    for (const Output& moment : moments_) within(moment, leeway.of_moment(std::log(moment.expected(entry))));
    for (const Output& quantile : quantiles_) within(quantile, leeway.of_quantile());
    const Wide log_density = log_density_.expected(entry);
    const Wide size = std::max<Wide>(1, std::abs(log_density));
    log_density_.compare(finding, {leeway.base * size + leeway.of_moment(log_density), size}, entry);
    exceedance_.compare(finding, {leeway.of_exceedance()}, entry);
    if (costs_.given()) compare_action(finding, leeway, entry);
  }

 private:
  // Any action is right whose cost is within the allowance of the least.
  void compare_action(Finding& finding, const LogitLeeway& leeway, std::int64_t entry) const {
    const Chance chance = std::isfinite(leeway.mean) ? averaged_chance(leeway.mean, leeway.sd) : Chance{};
    const auto cost_of = [&](std::int64_t action, auto measure) {
      return chance.of_zero * measure(real_at(costs_, action, 0)) + chance.of_one * measure(real_at(costs_, action, 1));
    };
    const auto cost = [&](std::int64_t action) { return cost_of(action, [](double value) { return value; }); };
    const auto size = [&](std::int64_t action) {
      return cost_of(action, [](double value) { return std::abs(value); });
    };
    std::int64_t best = 0;
    for (std::int64_t action = 1; action < costs_.shape[0]; ++action) best = cost(action) < cost(best) ? action : best;
    const Wide share = leeway.of_moment(std::min(chance.log_of_one, chance.log_of_zero));
    expected_cost_.compare(finding, relative(share, size(best)), entry);
    if (!actions_.given()) return;
    const auto taken = static_cast<std::int64_t>(actions_.row(entry)[0]);
    if (std::isnan(cost(best)) || taken < 0 || taken >= costs_.shape[0]) {
      return finding.compare("action", taken, std::isnan(cost(best)) ? -1 : best, exactly);
    }
    finding.compare("action", cost(taken), cost(best), relative(share, size(taken) + size(best)));
  }

  std::array<Output, 4> moments_;
  std::array<Output, 3> quantiles_;
  Output exceedance_;
  Output log_density_;
  Output status_;
  Gathered actions_;
  Output expected_cost_;
  Array costs_;
};

}  // namespace

void VerifyingBatch::predict_logistic(const kernels::LogisticPrediction& what) const {
  const Queries& queries = what.queries;
  const auto sample = draw(queries.groups, queries.x.shape[0], Use::query);
  if (!sample) return tuned_->predict_logistic(what);

  const Replica replica = replicate(sample->models);
  const Gathered x = gather(queries.x, sample->rows);
  const Gathered y = gather(queries.y, sample->rows);
  const Gathered thresholds = gather(queries.thresholds, sample->rows);
  const Gathered offsets = gather(queries.logit_offsets, sample->rows);
  const std::vector<std::int64_t> ids = sample->query_ids();
  kernels::LogisticPrediction sampled = what;
  sampled.queries = {.x = x.matrix(),
                     .y = y.vector(),
                     .groups = Groups::ids(ids),
                     .thresholds = thresholds.vector(),
                     .logit_offsets = offsets.vector()};
  tuned_->predict_logistic(what);

  const PredictionsCheck outputs(*verifier_.tuned, *sample, sampled);
  replica.batch->predict_logistic(sampled);
  std::vector<double> means(ids.size());
  std::vector<double> variances(ids.size());
  replica.batch->predict({.x = x.matrix(), .groups = Groups::ids(ids)},
                         {.mean = means, .epistemic_variance = variances}, {.plug_in = what.options.plug_in});
  const auto check = [&](Finding& finding, const Model& model, const Contract& contract, std::int64_t entry) {
    if (undecided(model, contract)) return;
    const Wide mean = means[entry] + (offsets.given() ? offsets.row(entry)[0] : 0);
    const Wide shift =
        contract.mean_at(x.row(entry)).amount + 4 * std::numeric_limits<double>::epsilon() * std::abs(mean);
    outputs.compare(finding, {mean, std::sqrt(variances[entry]), shift, contract.leverage(), contract.base()}, entry);
  };
  verifier_.ledger.record(what.choice.given() ? "decide_action" : "predict", check_entries(replica, *sample, check));
}

}  // namespace manybayes::detail::verify
