// Many independent Bayesian regressions. See manybayes/posterior.hpp.
#ifndef MANYBAYES_C_POSTERIOR_H
#define MANYBAYES_C_POSTERIOR_H

#include "manybayes/c/acting.h"
#include "manybayes/c/errors.h"
#include "manybayes/c/prior.h"
#include "manybayes/c/results.h"
#include "manybayes/c/rows.h"
#include "manybayes/c/upkeep.h"

MANYBAYES_C_API manybayes_error* manybayes_posterior_create(const manybayes_context* context, int64_t models,
                                                            const manybayes_prior* prior,
                                                            const manybayes_model_options* options,
                                                            manybayes_posterior** posterior);
MANYBAYES_C_API manybayes_error* manybayes_posterior_create_from_priors(const manybayes_context* context,
                                                                        const manybayes_prior_table* priors,
                                                                        const manybayes_model_options* options,
                                                                        manybayes_posterior** posterior);
MANYBAYES_C_API void manybayes_posterior_free(manybayes_posterior* posterior);

MANYBAYES_C_API manybayes_error* manybayes_posterior_fit(manybayes_posterior* posterior, const manybayes_rows* rows,
                                                         const manybayes_update_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_fit_and_describe(manybayes_posterior* posterior,
                                                                      const manybayes_rows* rows,
                                                                      const manybayes_description* out,
                                                                      const manybayes_update_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_update(manybayes_posterior* posterior, const manybayes_rows* rows,
                                                            const manybayes_update_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_fit_shared(manybayes_posterior* posterior,
                                                                const manybayes_shared_rows* rows,
                                                                const manybayes_update_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_update_shared(manybayes_posterior* posterior,
                                                                   const manybayes_shared_rows* rows,
                                                                   const manybayes_update_options* options);

MANYBAYES_C_API manybayes_error* manybayes_posterior_describe(const manybayes_posterior* posterior,
                                                              const manybayes_description* out,
                                                              const manybayes_describe_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_predict(const manybayes_posterior* posterior,
                                                             const manybayes_queries* queries,
                                                             const manybayes_predictions* out,
                                                             const manybayes_predict_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_backtest(manybayes_posterior* posterior,
                                                              const manybayes_rows* rows,
                                                              const manybayes_predictions* out,
                                                              const manybayes_backtest_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_leave_one_out(const manybayes_posterior* posterior,
                                                                   const manybayes_rows* rows,
                                                                   const manybayes_predictions* out,
                                                                   const manybayes_predict_options* options);

MANYBAYES_C_API manybayes_error* manybayes_posterior_sample(const manybayes_posterior* posterior,
                                                            const manybayes_draws* out,
                                                            const manybayes_sample_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_sample_predictions(const manybayes_posterior* posterior,
                                                                        const manybayes_queries* queries,
                                                                        const manybayes_predictive_draws* out,
                                                                        const manybayes_sample_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_choose(const manybayes_posterior* posterior,
                                                            const manybayes_requests* requests,
                                                            const manybayes_choices* out,
                                                            const manybayes_choose_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_choose_arms(const manybayes_posterior* posterior,
                                                                 const manybayes_arm_requests* requests,
                                                                 const manybayes_choices* out,
                                                                 const manybayes_choose_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_decide(const manybayes_posterior* posterior,
                                                            const manybayes_queries* queries,
                                                            const manybayes_loss* loss, const manybayes_decisions* out,
                                                            const manybayes_decide_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_decide_action(const manybayes_posterior* posterior,
                                                                   const manybayes_queries* queries,
                                                                   const manybayes_action_cost* costs,
                                                                   int64_t cost_count, const manybayes_actions* out,
                                                                   const manybayes_decide_options* options);

MANYBAYES_C_API manybayes_error* manybayes_posterior_forget(manybayes_posterior* posterior, double factor,
                                                            const manybayes_forget_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_forget_each(manybayes_posterior* posterior,
                                                                 const manybayes_array* factors,
                                                                 const manybayes_forget_options* options);
MANYBAYES_C_API manybayes_error* manybayes_posterior_advance(manybayes_posterior* posterior, double time);
MANYBAYES_C_API manybayes_error* manybayes_posterior_reset(manybayes_posterior* posterior, const manybayes_array* ids);
MANYBAYES_C_API manybayes_error* manybayes_posterior_add_models(manybayes_posterior* posterior, int64_t count,
                                                                int64_t* first_id);
MANYBAYES_C_API manybayes_error* manybayes_posterior_select(const manybayes_posterior* posterior,
                                                            const manybayes_array* ids, manybayes_posterior** copy);
MANYBAYES_C_API manybayes_error* manybayes_posterior_copy_to(const manybayes_posterior* posterior,
                                                             const manybayes_context* context,
                                                             manybayes_posterior** copy);
MANYBAYES_C_API manybayes_error* manybayes_posterior_get_info(const manybayes_posterior* posterior,
                                                              manybayes_models_info* out);
MANYBAYES_C_API manybayes_error* manybayes_posterior_default_prior(const manybayes_posterior* posterior,
                                                                   manybayes_prior** prior);

#endif
