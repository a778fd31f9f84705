// Checks the calls that tune ridge priors, leave rows out and backtest.
#include "kernels/interface/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/checks/array_checks.hpp"
#include "host/models/good_counts.hpp"
#include "host/models/host_groups.hpp"
#include "host/models/models.hpp"
#include "host/models/renumbering.hpp"
#include "host/time/timeline.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace {

using detail::Callee;
using detail::misuse;

/// Fills in the length of uniform groups.
Rows checked_for_predicting(const Callee& callee, const detail::Clock& clock, Rows rows, const Predictions& out,
                            const PredictOptions& options) {
  if (callee.likelihood.iterated()) {
    misuse(callee.call, "the models are {}, but only linear ones can take a row in or out exactly",
           callee.family_name());
  }
  rows = check_rows(callee, rows);
  check_times(callee, clock, rows.times, rows.x.shape[0]);
  check_queries(callee, kernels::queries_of(rows), out, options);
  return rows;
}

Rows with_counts(Rows rows, const std::vector<double>& counts) {
  rows.counts = counts;
  rows.times = {};
  return rows;
}

/// Nothing records what `forget` has left of each row's count. But if the call has all of a model's rows, their sum
/// tells whether the caller has kept up. `precision` is the type that the caller gave them in.
void check_counts_after_forgetting(const Callee& callee, const kernels::Batch& batch, const Rows& rows, Element state,
                                   Element precision) {
  const std::vector<double> counts = detail::good_counts(callee, rows, state);
  detail::Renumbering named(rows.x.shape[0], callee.models);
  std::vector<double> given;
  const detail::HostGroups groups(callee, rows.groups, rows.x.shape[0], 0);
  groups.for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
    const std::int64_t number = named.number_of(model);
    given.resize(named.ids().size());
    for (std::int64_t row = first; row < end; ++row) given[number] += counts[row];
  });
  if (given.empty()) return;

  std::vector<double> held(given.size());
  batch.describe({named.ids(), {.rows = held}});
  // The rows of these are `invalid_data` whatever their counts.
  for (const std::int64_t model : detail::rejected_among(batch, named.ids())) given[named.number_of(model)] = 0;
  const double rounding = 4 * kernels::epsilon_of(precision);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] == 0 || kernels::are_all_rows(given[i], held[i]) || std::abs(given[i] - held[i]) <= rounding * held[i])
      continue;
    misuse(callee.call,
           "the counts of model {} add up to {}, but it holds {} rows; after forget, give all of a model's rows, with "
           "their counts multiplied by the factors since they came",
           named.ids()[i], given[i], held[i]);
  }
}

/// Every feature once, with the unpenalised first.
std::vector<std::int32_t> ridge_columns(const Callee& callee, const std::vector<std::int64_t>& unpenalised) {
  std::vector<bool> named(callee.features);
  for (const std::int64_t feature : unpenalised) {
    if (feature < 0 || feature >= callee.features) {
      misuse(callee.call, "unpenalised holds {}, but the features are from 0 to {}", feature, callee.features - 1);
    }
    if (named[feature]) misuse(callee.call, "unpenalised holds {} twice", feature);
    named[feature] = true;
  }
  if (std::ssize(unpenalised) == callee.features) {
    misuse(callee.call, "every feature is unpenalised, which leaves nothing to tune; condition on Prior::flat instead");
  }
  std::vector<std::int32_t> columns(callee.features);
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_partition(columns, [&](std::int32_t feature) { return bool{named[feature]}; });
  return columns;
}

/// The first prior is the flat one, for new models and for those with nothing to tune.
detail::PriorChoice ridge_priors(std::int64_t features, const RidgeOptions& options, std::vector<double> strengths,
                                 std::vector<double> noise_variances) {
  detail::PriorChoice choice{.models = std::ssize(strengths), .priors = {Prior::flat(features)}};
  choice.prior_of.resize(strengths.size());
  std::int32_t tuned = 0;
  for (std::size_t model = 0; model < strengths.size(); ++model) {
    if (std::isnan(strengths[model])) continue;
    strengths[tuned] = strengths[model];
    noise_variances[tuned] = noise_variances[model];
    choice.prior_of[model] = ++tuned;
  }
  strengths.resize(tuned);
  noise_variances.resize(tuned);
  choice.ridges = {std::vector<bool>(features, true), options.plug_in, std::move(strengths),
                   std::move(noise_variances)};
  for (const std::int64_t feature : options.unpenalised) choice.ridges.penalised[feature] = false;
  return choice;
}

}  // namespace

Posterior Summary::tune_ridge(const RidgeFit& out, const RidgeOptions& options) const {
  constexpr std::string_view call = "Summary::tune_ridge";
  const detail::Models& summary = detail::held(call, models_);
  const Callee callee = summary.callee(call);
  const std::vector<std::int32_t> columns = ridge_columns(callee, options.unpenalised);
  if (options.max_steps < 1) misuse(call, "max_steps is {}, but must be 1 or more", options.max_steps);
  if (callee.models >= INT32_MAX)
    misuse(call, "there are {} models, but at most {} priors", callee.models, INT32_MAX - 1);
  check_outputs(callee, out, {callee.models, "models", "there are"});

  std::vector<double> strengths(callee.models);
  std::vector<double> noise_variances(callee.models);
  std::vector<Status> statuses(callee.models);
  summary.batch(call).tune_ridge({columns,
                                  static_cast<int>(options.unpenalised.size()),
                                  options.max_steps,
                                  out,
                                  {strengths, noise_variances, statuses},
                                  options.plug_in});
  return Posterior(summary.condition(
      call, ridge_priors(callee.features, options, std::move(strengths), std::move(noise_variances))));
}

void Posterior::leave_one_out(const Rows& rows, const Predictions& out, const PredictOptions& options) const {
  constexpr std::string_view call = "Posterior::leave_one_out";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  if (options.as_of) misuse(call, "as_of was given, but each model answers as of its own; call advance first");
  Rows checked = checked_for_predicting(callee, models.clock(), rows, out, options);
  const kernels::Batch& batch = models.batch(call);
  std::vector<double> aged_counts;
  if (models.clock().half_life) {
    aged_counts = counts_now(callee, models, checked);
    checked = with_counts(checked, aged_counts);
  }
  if (models.has_forgotten())
    check_counts_after_forgetting(callee, batch, checked, models.state(),
                                  rows.counts.given() ? rows.counts.element : Element::float64);
  batch.leave_one_out({checked, out, options});
}

void Posterior::backtest(const Rows& rows, const Predictions& out, const BacktestOptions& options) {
  constexpr std::string_view call = "Posterior::backtest";
  detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  const PredictOptions predicting{.level = options.level, .quantile = options.quantile};
  kernels::Walking what{.rows = checked_for_predicting(callee, models.clock(), rows, out, predicting),
                        .out = out,
                        .options = predicting,
                        .rules = {options.skip_nan_rows, options.all_or_nothing}};
  detail::Timeline timeline;
  if (models.clock().half_life) {
    timeline = timeline_in_order(callee, models, what.rows, what.rules);
    what.rows = with_counts(what.rows, timeline.counts);
    what.factors = timeline.factors;
  }
  models.commit(call, detail::Start::itself, [&](kernels::Batch& batch, kernels::Commit& progress) {
    batch.backtest(what, progress);
    if (models.clock().half_life)
      models.clock().keep(timeline.moves, detail::rejected_among(batch, timeline.moves.ids));
  });
}

}  // namespace manybayes
