// Checks the rows, queries and outputs of public calls.
#include "host/checks/checks.hpp"

#include "host/checks/array_checks.hpp"
#include "host/options/ranges.hpp"
#include "manybayes/prior.hpp"

namespace manybayes::detail {
namespace {

void check_draws(const Callee& callee, const PredictOptions& options) {
  constexpr std::int64_t most = 100'000'000;
  if (options.draws == 0) return;
  if (callee.likelihood.outcome != Outcome::share) {
    misuse(callee.call, "draws is {}, but only logistic models are predicted by draws; leave it at 0", options.draws);
  }
  if (options.draws < 0 || options.draws > most) {
    misuse(callee.call, "draws is {}, but must be from 0 to {}", options.draws, most);
  }
  if (options.plug_in) misuse(callee.call, "both plug_in and draws were given; give one of them");
}

}  // namespace

void check_features(std::string_view call, std::int64_t features) {
  if (features < 1 || features > max_features) {
    misuse(call, "there are {} features, but there must be from 1 to {}", features, max_features);
  }
}

void require_sites(const Callee& callee) {
  if (!callee.likelihood.iterated())
    misuse(callee.call, "the models are linear, so keep a Summary of their rows for this");
}

Rows check_rows(const Callee& callee, const Rows& rows) {
  const Axis each_row = check_design(callee, rows.x);
  check_required(callee, "y", rows.y, {each_row});
  check_if_given(callee, "counts", rows.counts, {each_row});
  check_family_columns(callee, rows.weights, rows.exposures, rows.logit_offsets, each_row);
  return for_backends(rows, check_groups(callee, rows.groups, each_row, 0));
}

void check_shared_rows(const Callee& callee, const SharedRows& rows) {
  if (callee.likelihood.iterated()) {
    misuse(callee.call, "{} models cannot share a design, as each weighs its rows differently; repeat x for each",
           callee.family_name());
  }
  const Axis each_row = check_design(callee, rows.x);
  check_required(callee, "y", rows.y, {each_row, {callee.models, "columns", "the number of models is"}});
  check_if_given(callee, "weights", rows.weights, {each_row});
  check_if_given(callee, "counts", rows.counts, {each_row});
}

Queries check_queries(const Callee& callee, const Queries& queries, const Predictions& out,
                      const PredictOptions& options) {
  for (const auto& [name, probability] : {std::pair{"level", options.level}, {"quantile", options.quantile}}) {
    if (probability_range.holds(probability)) continue;
    misuse(callee.call, "{} is {}, but must be {}", name, probability, probability_range.words);
  }
  const Axis each_row = check_design(callee, queries.x);
  check_if_given(callee, "y", queries.y, {each_row});
  if (out.log_density.given() && !queries.y.given()) misuse(callee.call, "log_density needs y, which was left out");
  check_if_given(callee, "thresholds", queries.thresholds, {each_row});
  if (out.exceedance.given() && !queries.thresholds.given()) {
    misuse(callee.call, "exceedance needs thresholds, which were left out");
  }
  check_outputs(callee, out, each_row);
  check_family_columns(callee, queries.weights, queries.exposures, queries.logit_offsets, each_row);
  check_draws(callee, options);
  return for_backends(queries, check_groups(callee, queries.groups, each_row, -1));
}

void check_description(const Callee& callee, const Description& out, const DescribeOptions& options) {
  check_outputs(callee, out, check_named_models(callee, options.ids, -1), feature_axis(callee), feature_axis(callee));
}

}  // namespace manybayes::detail
