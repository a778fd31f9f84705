#include "tests/resilience/operations.hpp"

#include <vector>

namespace manybayes::tests {
namespace {

using enum Operation::Trait;

std::int64_t rows_in(const Inputs& in) { return in.rows.x.shape[0]; }

Description description(const Inputs& in, Results& out) {
  return {.mean = out.array(in.setting.models, in.setting.features),
          .standard_error = out.array(in.setting.models, in.setting.features),
          .status = out.array<Status>(in.setting.models)};
}

Predictions predictions(const Inputs& in, Results& out) {
  return {.mean = out.array(rows_in(in)), .variance = out.array(rows_in(in)), .status = out.array<Status>(rows_in(in))};
}

Requests requests(const Inputs& in) {
  const bool by_offsets = in.setting.grouping == Groups::Kind::offsets;
  if (by_offsets) return {.x = in.rows.x, .offsets = in.rows.groups.indices()};
  return {.x = in.shared.x, .ids = View<const Index, 1>(Array{in.ids.data, in.ids.element, in.ids.memory})};
}

Rows without_times(Rows rows) {
  rows.times = {};
  return rows;
}

PoolOptions briefly(const Inputs& in) { return {.max_steps = 1, .as_of = in.later}; }

// clang-format off
#define MANYBAYES_DO(...) \
  []([[maybe_unused]] const Inputs& in, [[maybe_unused]] Subjects& it, [[maybe_unused]] Results& out) { __VA_ARGS__; }

const Operation table[] = {
    {"Context", twin, MANYBAYES_DO(out.bytes = in.make_context().verifying().hardware())},
    {"Context_wait", twin, MANYBAYES_DO(it.context.wait())},
    {"Prior", twin, MANYBAYES_DO(
        out.prior = Prior::normal({.mean = {0, 1}, .covariance = {2, 1, 1, 2}, .noise_variance = 1});
        out.prior = Prior::logistic({.mean = {0, 1}, .precision = out.prior->covariance()}))},

    {"Posterior", reads, MANYBAYES_DO(
        out.posterior.emplace(it.context, in.setting.models, in.prior, in.setting.options))},
    {"PosteriorOfTable", reads, MANYBAYES_DO(out.posterior.emplace(it.context, in.priors, in.setting.options))},
    {"Posterior_fit", changes, MANYBAYES_DO(it.posterior->fit(in.rows))},
    {"Posterior_fit_and_describe", changes | twin, MANYBAYES_DO(
        it.posterior->fit_and_describe(in.rows, description(in, out)))},
    {"Posterior_update", changes, MANYBAYES_DO(it.posterior->update(in.rows))},
    {"Posterior_fit_shared", changes | linear, MANYBAYES_DO(it.posterior->fit_shared(in.shared))},
    {"Posterior_update_shared", changes | linear, MANYBAYES_DO(
        it.posterior->update_shared(in.shared, {.skip_nan_rows = true}))},
    {"Posterior_backtest", changes | linear, MANYBAYES_DO(it.posterior->backtest(in.rows, predictions(in, out)))},
    {"Posterior_update_pooled", changes | iterated | searches, MANYBAYES_DO(
        out.prior = it.posterior->update_pooled(in.rows, {.max_steps = 1}).prior)},
    {"Posterior_merge", changes | iterated, MANYBAYES_DO(it.posterior->merge(*it.other_posterior))},
    {"Posterior_merge_into", changes | iterated | twin, MANYBAYES_DO(
        it.posterior->merge(*it.posterior, {.into = in.zeros}))},
    {"Posterior_condition", iterated, MANYBAYES_DO(out.posterior = it.posterior->condition(in.priors.priors[1]))},
    {"Posterior_forget", changes, MANYBAYES_DO(it.posterior->forget(0.5))},
    {"Posterior_forget_each", changes, MANYBAYES_DO(it.posterior->forget(in.factors, {.ids = in.ids}))},
    {"Posterior_advance", changes | timed, MANYBAYES_DO(it.posterior->advance(*in.later))},
    {"Posterior_reset", changes, MANYBAYES_DO(it.posterior->reset(in.zeros))},
    {"Posterior_add_models", changes, MANYBAYES_DO(it.posterior->add_models(3))},
    {"Posterior_describe", twin, MANYBAYES_DO(it.posterior->describe(description(in, out), {.as_of = in.later}))},
    {"Posterior_describe_some", reads, MANYBAYES_DO(
        it.posterior->describe(description(in, out), {.ids = in.ids, .as_of = in.later}))},
    {"Posterior_predict", reads, MANYBAYES_DO(it.posterior->predict(in.queries, predictions(in, out)))},
    {"Posterior_predict_by_draws", logistic, MANYBAYES_DO(
        it.posterior->predict(in.queries, predictions(in, out), {.draws = 4, .seed = 0}))},
    {"Posterior_leave_one_out", linear, MANYBAYES_DO(it.posterior->leave_one_out(in.seen, predictions(in, out)))},
    {"Posterior_leave_one_out_after_forget", linear | twin, MANYBAYES_DO(
        Posterior faded = it.posterior->copy_to(it.context);
        faded.forget(0.5);
        faded.leave_one_out(in.halved, predictions(in, out)))},
    {"Posterior_sample", reads, MANYBAYES_DO(
        const Draws draws{out.array(in.setting.models, 2, in.setting.features)};
        it.posterior->sample(draws, {.random = {.seed = 0}, .ids = in.ids, .as_of = in.later}))},
    {"Posterior_sample_predictions", reads, MANYBAYES_DO(
        it.posterior->sample_predictions(in.queries, {.y = out.array(rows_in(in), 2)}, {.random = {.seed = 0}}))},
    {"Posterior_choose", reads, MANYBAYES_DO(
        const Requests asked = requests(in);
        it.posterior->choose(asked, {out.array<Index>(asked.ids.given() ? 1 : in.setting.models, 2)},
                             {.random = {.seed = 0}}))},
    {"Posterior_choose_arms", reads, MANYBAYES_DO(
        it.posterior->choose_arms({in.shared.x, in.ids}, {out.array<Index>(in.setting.rows_each, 2)},
                             {.random = {.seed = 0}}))},
    {"Posterior_decide", linear | twin, MANYBAYES_DO(
        it.posterior->decide(in.queries, {Loss::Kind::absolute, 1, 2}, {out.array(rows_in(in))}))},
    {"Posterior_decide_action", logistic, MANYBAYES_DO(
        it.posterior->decide_action(in.queries, {{0, 1}, {1, 0}}, {out.array<Index>(rows_in(in))}))},
    {"Posterior_select", reads, MANYBAYES_DO(out.posterior = it.posterior->select(in.ids))},
    {"Posterior_copy_to", reads, MANYBAYES_DO(out.posterior = it.posterior->copy_to(it.context))},
    {"Posterior_copy_to_another", twin, MANYBAYES_DO(out.posterior = it.posterior->copy_to(in.make_context()))},
    {"Posterior_save", twin, MANYBAYES_DO(it.posterior->save(out.path, in.attachments))},
    {"Posterior_load", twin, MANYBAYES_DO(
        out.posterior = Posterior::load(it.context, in.posterior_path, &out.attachments))},
    {"Posterior_to_bytes", reads, MANYBAYES_DO(out.bytes = it.posterior->to_bytes())},
    {"Posterior_from_bytes", reads, MANYBAYES_DO(
        out.posterior = Posterior::from_bytes(it.context, in.posterior_bytes))},

    {"Summary", linear | twin, MANYBAYES_DO(
        out.summary.emplace(it.context, in.setting.models, in.setting.features, in.setting.options))},
    {"Summary_update", changes | linear | twin, MANYBAYES_DO(it.summary->update(in.rows, {.skip_nan_rows = true}))},
    {"Summary_update_shared", changes | linear | twin, MANYBAYES_DO(it.summary->update_shared(in.shared))},
    {"Summary_merge", changes | linear, MANYBAYES_DO(it.summary->merge(*it.other))},
    {"Summary_merge_into", changes | linear, MANYBAYES_DO(it.summary->merge(*it.other, {.into = in.zeros}))},
    {"Summary_merge_itself", changes | linear, MANYBAYES_DO(it.summary->merge(*it.summary, {.into = in.ids}))},
    {"Summary_forget", changes | linear | twin, MANYBAYES_DO(it.summary->forget(0.5, {.ids = in.ids}))},
    {"Summary_forget_each", changes | linear | twin, MANYBAYES_DO(it.summary->forget(in.factors))},
    {"Summary_advance", changes | linear | timed, MANYBAYES_DO(it.summary->advance(*in.later))},
    {"Summary_reset", changes | linear | twin, MANYBAYES_DO(it.summary->reset(in.ids))},
    {"Summary_add_models", changes | linear | twin, MANYBAYES_DO(it.summary->add_models(3))},
    {"Summary_condition", linear, MANYBAYES_DO(out.posterior = it.summary->condition(in.prior))},
    {"Summary_condition_on_table", linear | twin, MANYBAYES_DO(out.posterior = it.summary->condition(in.priors))},
    {"Summary_maximum_likelihood", linear, MANYBAYES_DO(
        const MaximumLikelihood fits{out.array(in.setting.models, in.setting.features)};
        it.summary->maximum_likelihood(fits, {.ids = in.ids, .as_of = in.later}))},
    {"Summary_tune_ridge", linear, MANYBAYES_DO(
        out.posterior = it.summary->tune_ridge({out.array(in.setting.models)}, {.max_steps = 2}))},
    {"Summary_pool", linear | searches, MANYBAYES_DO(out.prior = it.summary->pool(briefly(in)).prior)},
    {"Summary_far_models_and_shrinking", linear | searches, MANYBAYES_DO(
        const Prior prior = it.summary->pool(briefly(in)).prior;
        out.bytes = std::to_string(it.summary->far_models(prior).size());
        out.posterior = it.summary->condition(prior))},
    {"Summary_pool_segments", linear | searches, MANYBAYES_DO(
        out.prior = it.summary->pool_segments(in.zeros, briefly(in)).segments.at(0).prior)},
    {"Summary_select", linear | twin, MANYBAYES_DO(out.summary = it.summary->select(in.zeros))},
    {"Summary_copy_to", linear | twin, MANYBAYES_DO(out.summary = it.summary->copy_to(Context::reference()))},
    {"Summary_save", linear | twin, MANYBAYES_DO(it.summary->save(out.path, {.prior = in.prior}))},
    {"Summary_load", linear | twin, MANYBAYES_DO(out.summary = Summary::load(it.context, in.summary_path))},
    {"Summary_to_bytes", linear | twin, MANYBAYES_DO(out.bytes = it.summary->to_bytes())},
    {"Summary_from_bytes", linear | twin, MANYBAYES_DO(
        out.summary = Summary::from_bytes(it.context, in.summary_bytes))},

    {"file_kind", twin, MANYBAYES_DO(out.bytes = file_kind(in.posterior_path) == FileKind::summary ? "s" : "p")},
    {"Summary_answer_pooling_for_pool_shards", linear | searches, MANYBAYES_DO(
        const auto ask = [&](const std::vector<double>& question) {
          return std::vector<std::vector<double>>{it.summary->answer_pooling(question)};
        };
        out.prior = pool_shards(in.setting.features, ask, {.max_steps = 1}).prior)},
    {"Posterior_answer_pooling_for_pool_shards", iterated | searches, MANYBAYES_DO(
        const auto ask = [&](const std::vector<double>& question) {
          return std::vector<std::vector<double>>{it.posterior->answer_pooling(question)};
        };
        out.prior = pool_shards(in.setting.features, ask, {.max_steps = 1, .start = in.prior}).prior)},
    {"pool_logistic", logistic | searches, MANYBAYES_DO(
        out.prior = pool_logistic(it.context, in.setting.models, without_times(in.rows), {.max_steps = 1}).prior)},
};
// clang-format on

}  // namespace

bool Operation::suits(const Setting& setting) const {
  if (is(setting.family == Family::gaussian ? iterated : linear) ||
      (is(logistic) && setting.family != Family::logistic))
    return false;
  if (is(timed) && !setting.options.half_life) return false;
  return setting.basic || !(is(twin) || is(searches));
}

std::span<const Operation> operations() { return table; }

}  // namespace manybayes::tests
