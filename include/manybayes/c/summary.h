// All that each model's rows say, with no prior. See manybayes/summary.hpp.
#ifndef MANYBAYES_C_SUMMARY_H
#define MANYBAYES_C_SUMMARY_H

#include "manybayes/c/errors.h"
#include "manybayes/c/prior.h"
#include "manybayes/c/results.h"
#include "manybayes/c/rows.h"
#include "manybayes/c/upkeep.h"

MANYBAYES_C_API manybayes_error* manybayes_summary_create(const manybayes_context* context, int64_t models,
                                                          int64_t features, const manybayes_model_options* options,
                                                          manybayes_summary** summary);
MANYBAYES_C_API void manybayes_summary_free(manybayes_summary* summary);

MANYBAYES_C_API manybayes_error* manybayes_summary_update(manybayes_summary* summary, const manybayes_rows* rows,
                                                          const manybayes_update_options* options);
MANYBAYES_C_API manybayes_error* manybayes_summary_update_shared(manybayes_summary* summary,
                                                                 const manybayes_shared_rows* rows,
                                                                 const manybayes_update_options* options);
MANYBAYES_C_API manybayes_error* manybayes_summary_merge(manybayes_summary* summary, const manybayes_summary* other,
                                                         const manybayes_merge_options* options);

MANYBAYES_C_API manybayes_error* manybayes_summary_condition(const manybayes_summary* summary,
                                                             const manybayes_prior* prior,
                                                             manybayes_posterior** posterior);
MANYBAYES_C_API manybayes_error* manybayes_summary_condition_on_priors(const manybayes_summary* summary,
                                                                       const manybayes_prior_table* priors,
                                                                       manybayes_posterior** posterior);
MANYBAYES_C_API manybayes_error* manybayes_summary_tune_ridge(const manybayes_summary* summary,
                                                              const manybayes_ridge_fit* out,
                                                              const manybayes_ridge_options* options,
                                                              manybayes_posterior** posterior);
MANYBAYES_C_API manybayes_error* manybayes_summary_maximum_likelihood(const manybayes_summary* summary,
                                                                      const manybayes_maximum_likelihood* out,
                                                                      const manybayes_describe_options* options);

MANYBAYES_C_API manybayes_error* manybayes_summary_forget(manybayes_summary* summary, double factor,
                                                          const manybayes_forget_options* options);
MANYBAYES_C_API manybayes_error* manybayes_summary_forget_each(manybayes_summary* summary,
                                                               const manybayes_array* factors,
                                                               const manybayes_forget_options* options);
MANYBAYES_C_API manybayes_error* manybayes_summary_advance(manybayes_summary* summary, double time);
MANYBAYES_C_API manybayes_error* manybayes_summary_reset(manybayes_summary* summary, const manybayes_array* ids);
MANYBAYES_C_API manybayes_error* manybayes_summary_add_models(manybayes_summary* summary, int64_t count,
                                                              int64_t* first_id);
MANYBAYES_C_API manybayes_error* manybayes_summary_select(const manybayes_summary* summary, const manybayes_array* ids,
                                                          manybayes_summary** copy);
MANYBAYES_C_API manybayes_error* manybayes_summary_copy_to(const manybayes_summary* summary,
                                                           const manybayes_context* context, manybayes_summary** copy);
MANYBAYES_C_API manybayes_error* manybayes_summary_get_info(const manybayes_summary* summary,
                                                            manybayes_models_info* out);

#endif
