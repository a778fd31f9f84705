// Checks the calls that choose among rows and among arms.
#include "kernels/interface/choosing.hpp"

#include <cmath>

#include "host/api/seeds.hpp"
#include "host/checks/array_checks.hpp"
#include "host/time/as_of.hpp"
#include "manybayes/posterior.hpp"

namespace manybayes {
namespace {

using detail::Axis;
using detail::Callee;
using detail::check_if_given;
using detail::misuse;

void check_choices(const Callee& callee, const Choices& out, const Axis& each_request, std::int64_t most_candidates) {
  const Axis each_rank{out.choice.shape[1], "columns", "choice has"};
  detail::check_required(callee, "choice", out.choice, {each_request, each_rank});
  if (each_rank.length == 0) misuse(callee.call, "choice has 0 columns, but needs one for each of the best k");
  if (out.choice.element == Element::int32 && most_candidates > INT32_MAX) {
    misuse(callee.call, "choice holds int32, but a request may have {} candidates; give int64", most_candidates);
  }
  check_outputs(callee, out, each_request, each_rank);
}

void check_options(const Callee& callee, const ChooseOptions& options, const Axis& each_request,
                   const Axis& each_stream) {
  if (options.policy > Policy::mean) {
    misuse(callee.call, "policy is {}, but must be thompson, upper_bound or mean", static_cast<int>(options.policy));
  }
  if (!std::isfinite(options.factor)) misuse(callee.call, "factor is {}, but must be finite", options.factor);
  if (options.factor != 1 && options.policy != Policy::upper_bound) {
    misuse(callee.call, "factor is {}, but only the policy upper_bound has one", options.factor);
  }
  check_if_given(callee, "streams", options.random.streams, {each_stream});
  check_if_given(callee, "draw_numbers", options.draw_numbers, {each_request});
}

// Returns the rows of each request, or 0 if they have offsets.
std::int64_t check_shares(Callee callee, const View<const Index, 1>& offsets, std::int64_t requests,
                          std::int64_t rows) {
  if (requests == 0 && rows > 0) misuse(callee.call, "x has {} rows, but there are no requests", rows);
  if (offsets.given()) {
    check_if_given(callee, "offsets", offsets, {{requests + 1, "entries", "one more than the requests is"}});
    callee.models = requests;
    detail::check_offsets(callee, offsets, rows);
    return 0;
  }
  if (requests > 0 && rows % requests != 0) {
    misuse(callee.call, "x has {} rows, which {} requests cannot share equally; give offsets", rows, requests);
  }
  return requests > 0 ? rows / requests : 0;
}

kernels::Scoring scoring_of(const ChooseOptions& options, const detail::AsOf& models) {
  const kernels::Seeded random =
      detail::seeded(models.with_true_streams(options.random), options.policy == Policy::thompson);
  return {options.policy, options.factor, random, options.draw_numbers};
}

}  // namespace

void Posterior::choose(const Requests& requests, const Choices& out, const ChooseOptions& options) const {
  constexpr std::string_view call = "Posterior::choose";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  const Axis each_row = detail::check_design(callee, requests.x);
  const Axis each_request = detail::check_named_models(callee, requests.ids, -1, "requests");
  const std::int64_t rows_each = check_shares(callee, requests.offsets, each_request.length, each_row.length);
  detail::check_family_columns(callee, {}, {}, requests.logit_offsets, each_row);
  check_choices(callee, out, each_request, requests.offsets.given() ? each_row.length : rows_each);
  check_options(callee, options, each_request, each_request);

  const detail::AsOf aged(call, models, requests.ids, options.as_of);
  aged.batch().choose({.requests = {requests.x, aged.ids(), requests.offsets, requests.logit_offsets},
                       .candidates = rows_each,
                       .scoring = scoring_of(options, aged),
                       .out = out});
}

void Posterior::choose_arms(const ArmRequests& requests, const Choices& out, const ChooseOptions& options) const {
  constexpr std::string_view call = "Posterior::choose_arms";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  const Axis each_request{detail::check_design(callee, requests.x).length, "requests", "x has"};
  const Axis each_arm = detail::check_named_models(callee, requests.arms, -1, "arms", "arms", "arms has");
  check_choices(callee, out, each_request, each_arm.length);
  check_options(callee, options, each_request, each_arm);

  const detail::AsOf aged(call, models, requests.arms, options.as_of);
  aged.batch().choose({.requests = {requests.x, aged.ids()},
                       .among_arms = true,
                       .candidates = each_arm.length,
                       .scoring = scoring_of(options, aged),
                       .out = out});
}

}  // namespace manybayes
