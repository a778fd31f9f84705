// Posteriors and summaries.
#include "host/c/arguments.hpp"

using namespace manybayes;
using namespace manybayes::c;

namespace {

constexpr auto create_posterior = [](const auto&... arguments) { return Posterior(arguments...); };
constexpr auto create_summary = [](const auto&... arguments) { return Summary(arguments...); };
constexpr auto condition = [](const Summary& summary, const auto& priors) { return summary.condition(priors); };

void report_on(const auto& models, Family family, manybayes_models_info* out) {
  Report(out, "out")
      .fill({.size = 0,
             .models = models.models(),
             .features = models.features(),
             .family = static_cast<std::int64_t>(family),
             .half_life = models.half_life().value_or(0),
             .times = models.half_life() ? models.times().data() : nullptr,
             .state = static_cast<std::int64_t>(models.state())});
}

}  // namespace

// The calls of `ModelSet`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define MANYBAYES_MODEL_SET(kind, Kind)                                                                        \
  void manybayes_##kind##_free(manybayes_##kind* kind) { delete kind; }                                        \
  manybayes_error* manybayes_##kind##_update(manybayes_##kind* kind, const manybayes_rows* rows,               \
                                             const manybayes_update_options* options) {                        \
    return pass_on(__func__, &Kind::update, kind, rows, options);                                              \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_update_shared(manybayes_##kind* kind, const manybayes_shared_rows* rows, \
                                                    const manybayes_update_options* options) {                 \
    return pass_on(__func__, &Kind::update_shared, kind, rows, options);                                       \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_forget(manybayes_##kind* kind, double factor,                            \
                                             const manybayes_forget_options* options) {                        \
    return guarded(__func__, [&] { native(kind).forget(factor, native(options)); });                           \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_forget_each(manybayes_##kind* kind, const manybayes_array* factors,      \
                                                  const manybayes_forget_options* options) {                   \
    return guarded(__func__,                                                                                   \
                   [&] { native(kind).forget(required_vector<Real>(factors, "factors"), native(options)); });  \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_advance(manybayes_##kind* kind, double time) {                           \
    return pass_on(__func__, &Kind::advance, kind, time);                                                      \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_reset(manybayes_##kind* kind, const manybayes_array* ids) {              \
    return pass_on(__func__, &Kind::reset, kind, ids);                                                         \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_add_models(manybayes_##kind* kind, int64_t count, int64_t* first_id) {   \
    return get(__func__, first_id, &Kind::add_models, kind, count);                                            \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_select(const manybayes_##kind* kind, const manybayes_array* ids,         \
                                             manybayes_##kind** copy) {                                        \
    return make(__func__, copy, &Kind::select, kind, ids);                                                     \
  }                                                                                                            \
  manybayes_error* manybayes_##kind##_copy_to(const manybayes_##kind* kind, const manybayes_context* context,  \
                                              manybayes_##kind** copy) {                                       \
    return make(__func__, copy, &Kind::copy_to, kind, context);                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

MANYBAYES_MODEL_SET(posterior, Posterior)
MANYBAYES_MODEL_SET(summary, Summary)

manybayes_error* manybayes_posterior_create(const manybayes_context* context, int64_t models,
                                            const manybayes_prior* prior, const manybayes_model_options* options,
                                            manybayes_posterior** posterior) {
  return make(__func__, posterior, create_posterior, context, models, prior, options);
}

manybayes_error* manybayes_posterior_create_from_priors(const manybayes_context* context,
                                                        const manybayes_prior_table* priors,
                                                        const manybayes_model_options* options,
                                                        manybayes_posterior** posterior) {
  return make(__func__, posterior, create_posterior, context, priors, options);
}

manybayes_error* manybayes_posterior_fit(manybayes_posterior* posterior, const manybayes_rows* rows,
                                         const manybayes_update_options* options) {
  return pass_on(__func__, &Posterior::fit, posterior, rows, options);
}

manybayes_error* manybayes_posterior_fit_and_describe(manybayes_posterior* posterior, const manybayes_rows* rows,
                                                      const manybayes_description* out,
                                                      const manybayes_update_options* options) {
  return pass_on(__func__, &Posterior::fit_and_describe, posterior, rows, out, options);
}

manybayes_error* manybayes_posterior_fit_shared(manybayes_posterior* posterior, const manybayes_shared_rows* rows,
                                                const manybayes_update_options* options) {
  return pass_on(__func__, &Posterior::fit_shared, posterior, rows, options);
}

manybayes_error* manybayes_posterior_describe(const manybayes_posterior* posterior, const manybayes_description* out,
                                              const manybayes_describe_options* options) {
  return pass_on(__func__, &Posterior::describe, posterior, out, options);
}

manybayes_error* manybayes_posterior_predict(const manybayes_posterior* posterior, const manybayes_queries* queries,
                                             const manybayes_predictions* out,
                                             const manybayes_predict_options* options) {
  return pass_on(__func__, &Posterior::predict, posterior, queries, out, options);
}

manybayes_error* manybayes_posterior_backtest(manybayes_posterior* posterior, const manybayes_rows* rows,
                                              const manybayes_predictions* out,
                                              const manybayes_backtest_options* options) {
  return pass_on(__func__, &Posterior::backtest, posterior, rows, out, options);
}

manybayes_error* manybayes_posterior_leave_one_out(const manybayes_posterior* posterior, const manybayes_rows* rows,
                                                   const manybayes_predictions* out,
                                                   const manybayes_predict_options* options) {
  return pass_on(__func__, &Posterior::leave_one_out, posterior, rows, out, options);
}

manybayes_error* manybayes_posterior_get_info(const manybayes_posterior* posterior, manybayes_models_info* out) {
  return guarded(__func__, [&] { report_on(native(posterior), native(posterior).family(), out); });
}

manybayes_error* manybayes_posterior_default_prior(const manybayes_posterior* posterior, manybayes_prior** prior) {
  return make(__func__, prior, &Posterior::default_prior, posterior);
}

manybayes_error* manybayes_summary_create(const manybayes_context* context, int64_t models, int64_t features,
                                          const manybayes_model_options* options, manybayes_summary** summary) {
  return make(__func__, summary, create_summary, context, models, features, options);
}

manybayes_error* manybayes_summary_merge(manybayes_summary* summary, const manybayes_summary* other,
                                         const manybayes_merge_options* options) {
  return pass_on(__func__, &Summary::merge, summary, other, options);
}

manybayes_error* manybayes_summary_condition(const manybayes_summary* summary, const manybayes_prior* prior,
                                             manybayes_posterior** posterior) {
  return make(__func__, posterior, condition, summary, prior);
}

manybayes_error* manybayes_summary_condition_on_priors(const manybayes_summary* summary,
                                                       const manybayes_prior_table* priors,
                                                       manybayes_posterior** posterior) {
  return make(__func__, posterior, condition, summary, priors);
}

manybayes_error* manybayes_summary_tune_ridge(const manybayes_summary* summary, const manybayes_ridge_fit* out,
                                              const manybayes_ridge_options* options, manybayes_posterior** posterior) {
  return make(__func__, posterior, &Summary::tune_ridge, summary, out, options);
}

manybayes_error* manybayes_summary_maximum_likelihood(const manybayes_summary* summary,
                                                      const manybayes_maximum_likelihood* out,
                                                      const manybayes_describe_options* options) {
  return pass_on(__func__, &Summary::maximum_likelihood, summary, out, options);
}

manybayes_error* manybayes_summary_get_info(const manybayes_summary* summary, manybayes_models_info* out) {
  return guarded(__func__, [&] { report_on(native(summary), Family::gaussian, out); });
}
