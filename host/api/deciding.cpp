// A decision is a prediction: of the mean and the variance, of a quantile and its cost, or of the best action.
#include <cmath>

#include "host/checks/array_checks.hpp"
#include "host/time/as_of.hpp"
#include "kernels/interface/prediction.hpp"
#include "manybayes/posterior.hpp"

namespace manybayes {
namespace {

using detail::Callee;
using detail::misuse;

void check_loss(std::string_view call, const Loss& loss) {
  if (loss.kind == Loss::Kind::squared) {
    if (loss.too_much == 1 && loss.too_little == 1) return;
    misuse(call, "too_much or too_little was given, but they belong to Loss::Kind::absolute");
  }
  if (loss.kind != Loss::Kind::absolute) misuse(call, "the loss is neither squared nor absolute");
  for (const auto& [name, cost] : {std::pair{"too_much", loss.too_much}, {"too_little", loss.too_little}}) {
    if (!(cost > 0) || std::isinf(cost)) misuse(call, "{} is {}, but must be positive and finite", name, cost);
  }
  if (std::isnormal(std::min(loss.too_much, loss.too_little) / (loss.too_much + loss.too_little))) return;
  misuse(call, "too_much is {} and too_little is {}, but their sum and their ratio must fit a double", loss.too_much,
         loss.too_little);
}

/// Fills in the length of uniform groups.
Queries checked_for_a_decision(const Callee& callee, Queries queries, const auto& out) {
  if (queries.y.given()) misuse(callee.call, "y was given, but a decision comes before the outcome");
  if (queries.thresholds.given()) misuse(callee.call, "thresholds were given, but only predict takes them");
  queries = check_queries(callee, queries, {}, {});
  check_outputs(callee, out, check_design(callee, queries.x));
  return queries;
}

/// Row-major, with a row for each action.
std::vector<double> checked_costs(std::string_view call, const std::vector<ActionCost>& costs) {
  if (costs.empty()) misuse(call, "costs is empty, but needs an entry for each action");
  std::vector<double> table;
  for (const auto& [if_zero, if_one] : costs) {
    if (!std::isfinite(if_zero) || !std::isfinite(if_one)) {
      misuse(call, "costs[{}] holds {} and {}, but both must be finite", table.size() / 2, if_zero, if_one);
    }
    table.insert(table.end(), {if_zero, if_one});
  }
  return table;
}

}  // namespace

void Posterior::decide(const Queries& queries, const Loss& loss, const Decisions& out,
                       const DecideOptions& options) const {
  constexpr std::string_view call = "Posterior::decide";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  if (callee.likelihood.outcome == Outcome::share) misuse(call, "the models are logistic; use decide_action");
  check_loss(call, loss);
  const Queries checked = checked_for_a_decision(callee, queries, out);
  const detail::AsOf aged(call, models, checked, options.as_of);
  kernels::Predicting what{
      .queries = aged.queries(),
      .out = {.status = out.status},
      .likelihood = models.known_likelihood(call),
      .names = {.call = "decide", .mean = "value", .variance = "expected_cost", .quantile = "value"}};
  if (loss.kind == Loss::Kind::squared) {
    what.out.mean = out.value;
    what.out.variance = out.expected_cost;
  } else {
    what.loss = {.above = loss.too_much, .below = loss.too_little};
    what.out.quantile = out.value;
    what.expected_cost = out.expected_cost;
  }
  aged.batch().predict(what);
}

void Posterior::decide_action(const Queries& queries, const std::vector<ActionCost>& costs, const Actions& out,
                              const DecideOptions& options) const {
  constexpr std::string_view call = "Posterior::decide_action";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  if (callee.likelihood.outcome != Outcome::share) misuse(call, "the models are not logistic; use decide");
  const std::vector<double> table = checked_costs(call, costs);
  const Queries checked = checked_for_a_decision(callee, queries, out);
  const detail::AsOf aged(call, models, checked, options.as_of);
  aged.batch().predict({.queries = aged.queries(),
                        .out = {.status = out.status},
                        .likelihood = callee.likelihood,
                        .costs = View<const Real, 2>(table.data(), {costs.size(), 2}),
                        .action = out.action,
                        .expected_cost = out.expected_cost,
                        .names = {.call = "decide_action"}});
}

}  // namespace manybayes
