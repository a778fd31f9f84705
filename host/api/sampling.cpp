// Checks the calls that draw coefficients and observations.
#include "kernels/interface/sampling.hpp"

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

// The first output that was given decides the number of draws.
Axis draw_axis(const Array& first, const char* first_has, const Array& second) {
  return {first.given() ? first.shape[1] : second.given() ? second.shape[1] : 0, "draws", first_has};
}

void check_query_fields(const Callee& callee, const Queries& queries, const Axis& each_row) {
  if (queries.y.given()) misuse(callee.call, "the queries have y, which only predict reads");
  if (queries.thresholds.given()) misuse(callee.call, "the queries have thresholds, which only predict reads");
  detail::check_family_columns(callee, queries.weights, queries.exposures, queries.logit_offsets, each_row);
}

// A call for no draws makes one and keeps only its statuses.
kernels::Samples kept_samples(const Axis& each_draw, const kernels::Samples& out) {
  return each_draw.length > 0 ? out : kernels::Samples{.status = out.status};
}

}  // namespace

void Posterior::sample(const Draws& out, const SampleOptions& options) const {
  constexpr std::string_view call = "Posterior::sample";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  if (options.row_numbers.given()) misuse(call, "row_numbers were given, but only sample_predictions has rows");
  if (out.noise_variance.given() && callee.likelihood.iterated()) {
    misuse(call, "noise_variance was asked for, but {} models draw no noise", callee.family_name());
  }
  const Axis each_model = detail::check_named_models(callee, options.ids, -1);
  const Axis each_draw = draw_axis(out.coefficients, "coefficients has", out.noise_variance);
  check_outputs(callee, out, each_model, each_draw, detail::feature_axis(callee));
  check_if_given(callee, "streams", options.random.streams, {each_model});

  const detail::AsOf aged(call, models, options.ids, options.as_of);
  aged.batch().sample(
      {.rows = each_model.length,
       .ids = aged.ids(),
       .draws = std::max<std::int64_t>(each_draw.length, 1),
       .random = detail::seeded(aged.with_true_streams(options.random)),
       .out = kept_samples(
           each_draw, {.coefficients = out.coefficients, .noise_variance = out.noise_variance, .status = out.status})});
}

void Posterior::sample_predictions(const Queries& queries, const PredictiveDraws& out,
                                   const SampleOptions& options) const {
  constexpr std::string_view call = "Posterior::sample_predictions";
  const detail::Models& models = detail::held(call, models_);
  const Callee callee = models.callee(call);
  if (options.ids.given()) misuse(call, "the options have ids, but the models are named by the queries' groups");
  const Axis each_row = detail::check_design(callee, queries.x);
  const Axis each_draw = draw_axis(out.mean, "mean has", out.y);
  check_query_fields(callee, queries, each_row);
  check_outputs(callee, out, each_row, each_draw);
  check_if_given(callee, "streams", options.random.streams, {each_row});
  check_if_given(callee, "row_numbers", options.row_numbers, {each_row});
  const Queries checked = detail::for_backends(queries, detail::check_groups(callee, queries.groups, each_row, -1));

  const detail::AsOf aged(call, models, checked, options.as_of);
  const Queries& rows = aged.queries();
  const auto indices = [&](Groups::Kind kind) {
    return rows.groups.kind() == kind ? Array{rows.groups.indices()} : Array{};
  };
  aged.batch().sample({.rows = each_row.length,
                       .x = rows.x,
                       .weights = rows.weights,
                       .logit_offsets = rows.logit_offsets,
                       .ids = indices(Groups::Kind::ids),
                       .offsets = indices(Groups::Kind::offsets),
                       .rows_per_model = rows.groups.rows_per_model().value_or(0),
                       .row_numbers = options.row_numbers,
                       .draws = std::max<std::int64_t>(each_draw.length, 1),
                       .likelihood = models.known_likelihood(call),
                       .random = detail::seeded(aged.with_true_streams(options.random)),
                       .out = kept_samples(each_draw, {.mean = out.mean, .y = out.y, .status = out.status})});
}

}  // namespace manybayes
