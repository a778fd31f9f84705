// Draws, choices and decisions.
#include "host/c/arguments.hpp"

namespace manybayes::c {
namespace {

static_assert(MANYBAYES_POLICY_UPPER_BOUND == int(Policy::upper_bound) && MANYBAYES_POLICY_MEAN == int(Policy::mean) &&
              MANYBAYES_LOSS_ABSOLUTE == int(Loss::Kind::absolute));

Randomness randomness_of(const manybayes_randomness& given) {
  return {.seed = given.seed, .first_draw = given.first_draw, MANYBAYES_VIEW(streams)};
}

}  // namespace

Draws native(const manybayes_draws* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(coefficients), MANYBAYES_VIEW(noise_variance), MANYBAYES_VIEW(status)};
}

PredictiveDraws native(const manybayes_predictive_draws* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(mean), MANYBAYES_VIEW(y), MANYBAYES_VIEW(status)};
}

SampleOptions native(const manybayes_sample_options* options) {
  const auto given = read_optional(options);
  return {.random = randomness_of(given.random),
          MANYBAYES_VIEW(ids),
          .as_of = if_given(given.as_of),
          MANYBAYES_VIEW(row_numbers)};
}

Requests native(const manybayes_requests* requests) {
  const auto given = read(requests, "requests");
  return {MANYBAYES_VIEW(x), MANYBAYES_VIEW(ids), MANYBAYES_VIEW(offsets), MANYBAYES_VIEW(logit_offsets)};
}

ArmRequests native(const manybayes_arm_requests* requests) {
  const auto given = read(requests, "requests");
  return {MANYBAYES_VIEW(x), MANYBAYES_VIEW(arms)};
}

Choices native(const manybayes_choices* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(choice), MANYBAYES_VIEW(score), MANYBAYES_VIEW(status)};
}

ChooseOptions native(const manybayes_choose_options* options) {
  const auto given = read_optional(options);
  return {.policy = one_up_to(Policy::mean, given.policy, "policy"),
          .factor = if_given(given.factor).value_or(ChooseOptions().factor),
          .random = randomness_of(given.random),
          MANYBAYES_VIEW(draw_numbers),
          .as_of = if_given(given.as_of)};
}

Loss native(const manybayes_loss* loss) {
  const auto given = read(loss, "loss");
  const Loss::Kind kind = one_up_to(Loss::Kind::absolute, given.kind, "the kind of loss");
  if (given.too_much == 0 && given.too_little == 0) return {.kind = kind};
  return {.kind = kind, .too_much = given.too_much, .too_little = given.too_little};
}

Decisions native(const manybayes_decisions* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(value), MANYBAYES_VIEW(expected_cost), MANYBAYES_VIEW(status)};
}

DecideOptions native(const manybayes_decide_options* options) {
  const auto given = read_optional(options);
  return {.as_of = if_given(given.as_of)};
}

}  // namespace manybayes::c

using namespace manybayes;
using namespace manybayes::c;

manybayes_error* manybayes_posterior_sample(const manybayes_posterior* posterior, const manybayes_draws* out,
                                            const manybayes_sample_options* options) {
  return pass_on(__func__, &Posterior::sample, posterior, out, options);
}

manybayes_error* manybayes_posterior_sample_predictions(const manybayes_posterior* posterior,
                                                        const manybayes_queries* queries,
                                                        const manybayes_predictive_draws* out,
                                                        const manybayes_sample_options* options) {
  return pass_on(__func__, &Posterior::sample_predictions, posterior, queries, out, options);
}

manybayes_error* manybayes_posterior_choose(const manybayes_posterior* posterior, const manybayes_requests* requests,
                                            const manybayes_choices* out, const manybayes_choose_options* options) {
  return pass_on(__func__, &Posterior::choose, posterior, requests, out, options);
}

manybayes_error* manybayes_posterior_choose_arms(const manybayes_posterior* posterior,
                                                 const manybayes_arm_requests* requests, const manybayes_choices* out,
                                                 const manybayes_choose_options* options) {
  return pass_on(__func__, &Posterior::choose_arms, posterior, requests, out, options);
}

manybayes_error* manybayes_posterior_decide(const manybayes_posterior* posterior, const manybayes_queries* queries,
                                            const manybayes_loss* loss, const manybayes_decisions* out,
                                            const manybayes_decide_options* options) {
  return pass_on(__func__, &Posterior::decide, posterior, queries, loss, out, options);
}

manybayes_error* manybayes_posterior_decide_action(const manybayes_posterior* posterior,
                                                   const manybayes_queries* queries, const manybayes_action_cost* costs,
                                                   int64_t cost_count, const manybayes_actions* out,
                                                   const manybayes_decide_options* options) {
  return guarded(__func__, [&] {
    std::vector<ActionCost> table;
    for (const auto& cost : list(costs, cost_count, "costs")) table.push_back({cost.if_zero, cost.if_one});
    const auto given = read(out, "out");
    const Actions actions{MANYBAYES_VIEW(action), MANYBAYES_VIEW(expected_cost), MANYBAYES_VIEW(status)};
    native(posterior).decide_action(native(queries), table, actions, native(options));
  });
}
