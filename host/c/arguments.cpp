#include "host/c/arguments.hpp"

namespace manybayes::c {
namespace {

Groups groups_of(const manybayes_groups& given) {
  const View<const Index, 1> offsets = view(given.offsets, "offsets");
  const View<const Index, 1> ids = view(given.ids, "ids");
  if ((given.rows_per_model != 0) + offsets.given() + ids.given() > 1) {
    refuse("groups has more than one of rows_per_model, offsets and ids; give one of them");
  }
  if (offsets.given()) return Groups::offsets(offsets);
  if (ids.given()) return Groups::ids(ids);
  return given.rows_per_model == 0 ? Groups() : Groups::uniform(given.rows_per_model);
}

}  // namespace

Rows native(const manybayes_rows* rows) {
  const auto given = read(rows, "rows");
  return {MANYBAYES_VIEW(x),
          MANYBAYES_VIEW(y),
          MANYBAYES_VIEW(weights),
          MANYBAYES_VIEW(counts),
          .groups = groups_of(given.groups),
          MANYBAYES_VIEW(times),
          MANYBAYES_VIEW(logit_offsets)};
}

SharedRows native(const manybayes_shared_rows* rows) {
  const auto given = read(rows, "rows");
  return {MANYBAYES_VIEW(x), MANYBAYES_VIEW(y), MANYBAYES_VIEW(weights), MANYBAYES_VIEW(counts), MANYBAYES_VIEW(times)};
}

Queries native(const manybayes_queries* queries) {
  const auto given = read(queries, "queries");
  return {MANYBAYES_VIEW(x),
          MANYBAYES_VIEW(y),
          MANYBAYES_VIEW(weights),
          .groups = groups_of(given.groups),
          MANYBAYES_VIEW(thresholds),
          MANYBAYES_VIEW(times),
          MANYBAYES_VIEW(logit_offsets)};
}

UpdateOptions native(const manybayes_update_options* options) {
  const auto given = read_optional(options);
  return {.skip_nan_rows = given.skip_nan_rows != 0,
          .max_steps = or_default(narrow(given.max_steps, "max_steps"), UpdateOptions().max_steps)};
}

Description native(const manybayes_description* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(mean),         MANYBAYES_VIEW(standard_error), MANYBAYES_VIEW(covariance),
          MANYBAYES_VIEW(scale_matrix), MANYBAYES_VIEW(noise_sd),       MANYBAYES_VIEW(dof),
          MANYBAYES_VIEW(log_evidence), MANYBAYES_VIEW(rows),           MANYBAYES_VIEW(rejected_rows),
          MANYBAYES_VIEW(status)};
}

DescribeOptions native(const manybayes_describe_options* options) {
  const auto given = read_optional(options);
  return {MANYBAYES_VIEW(ids), .as_of = if_given(given.as_of)};
}

Predictions native(const manybayes_predictions* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(mean),
          MANYBAYES_VIEW(variance),
          MANYBAYES_VIEW(epistemic_variance),
          MANYBAYES_VIEW(aleatoric_variance),
          MANYBAYES_VIEW(lower),
          MANYBAYES_VIEW(upper),
          MANYBAYES_VIEW(log_density),
          MANYBAYES_VIEW(status),
          MANYBAYES_VIEW(quantile),
          MANYBAYES_VIEW(exceedance)};
}

PredictOptions native(const manybayes_predict_options* options) {
  const auto given = read_optional(options);
  return {.level = or_default(given.level, PredictOptions().level),
          .plug_in = given.plug_in != 0,
          .quantile = or_default(given.quantile, PredictOptions().quantile),
          .as_of = if_given(given.as_of),
          .draws = given.draws,
          .seed = given.seed};
}

BacktestOptions native(const manybayes_backtest_options* options) {
  const auto given = read_optional(options);
  return {.level = or_default(given.level, BacktestOptions().level),
          .quantile = or_default(given.quantile, BacktestOptions().quantile),
          .skip_nan_rows = given.skip_nan_rows != 0};
}

RidgeFit native(const manybayes_ridge_fit* out) {
  const auto given = read_optional(out, "out");
  return {MANYBAYES_VIEW(strength), MANYBAYES_VIEW(noise_variance), MANYBAYES_VIEW(status)};
}

RidgeOptions native(const manybayes_ridge_options* options) {
  const auto given = read_optional(options);
  return {.unpenalised = copy_of(given.unpenalised, "unpenalised"),
          .max_steps = or_default(narrow(given.max_steps, "max_steps"), RidgeOptions().max_steps)};
}

MaximumLikelihood native(const manybayes_maximum_likelihood* out) {
  const auto given = read(out, "out");
  return {MANYBAYES_VIEW(coefficients), MANYBAYES_VIEW(noise_variance), MANYBAYES_VIEW(log_likelihood),
          MANYBAYES_VIEW(status)};
}

ModelOptions native(const manybayes_model_options* options) {
  const auto given = read_optional(options);
  return {.state = one_up_to(Element::float32, or_default(given.state, MANYBAYES_FLOAT64), "state"),
          .half_life = if_given(given.half_life == 0 ? nullptr : &given.half_life)};
}

ForgetOptions native(const manybayes_forget_options* options) {
  const auto given = read_optional(options);
  return {MANYBAYES_VIEW(ids)};
}

MergeOptions native(const manybayes_merge_options* options) {
  const auto given = read_optional(options);
  return {MANYBAYES_VIEW(into)};
}

PriorTable native(const manybayes_prior_table* priors) {
  const auto given = read(priors, "priors");
  PriorTable table{.index = copy_of(given.index, "index")};
  for (const manybayes_prior* prior : list(given.priors, given.prior_count, "priors")) {
    table.priors.push_back(native(prior));
  }
  if (given.default_prior) table.default_prior = native(given.default_prior);
  return table;
}

}  // namespace manybayes::c
