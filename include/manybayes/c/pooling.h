// Priors that are learned from the models. See manybayes/pooling.hpp.
#ifndef MANYBAYES_C_POOLING_H
#define MANYBAYES_C_POOLING_H

#include "manybayes/c/errors.h"
#include "manybayes/c/rows.h"
#include "manybayes/c/upkeep.h"

// NOLINTBEGIN(modernize-use-using)
enum { MANYBAYES_POOLED_NOISE_OWN = 0, MANYBAYES_POOLED_NOISE_COMMON = 1 };
enum { MANYBAYES_POOL_BAYES = 0, MANYBAYES_POOL_ML = 1, MANYBAYES_POOL_REML = 2, MANYBAYES_POOL_LAPLACE = 3 };

typedef struct manybayes_pool_options {
  uint64_t size;
  int64_t noise;
  double variance_floor;  ///< Zero means 1e-8.
  int64_t max_steps;      ///< Zero means 500.
  const double* as_of;
  /// Runs on the calling thread. Returns zero to go on.
  int64_t (*progress)(void* user_data, int64_t step, double log_evidence);
  void* user_data;
  int64_t method;  ///< One of MANYBAYES_POOL_*.
  const int64_t* intercept;
  const manybayes_prior* start;
  int64_t only_dispersion;
} manybayes_pool_options;

/// A call that fails leaves it as it was.
typedef struct manybayes_pooled_prior {
  uint64_t size;
  manybayes_prior* prior;  ///< The caller frees it.
  double log_evidence;
  int64_t steps;
  int64_t converged;
  int64_t models;
  int64_t exact_fits;
  double variance_floor;
  int64_t unbounded;
  int64_t borrowed;
  int64_t collapsed;
} manybayes_pooled_prior;

MANYBAYES_C_API manybayes_error* manybayes_summary_pool(const manybayes_summary* summary,
                                                        const manybayes_pool_options* options,
                                                        manybayes_pooled_prior* out);
/// Sets `count` to the number of far models, and writes the ids of the first `room` of them.
MANYBAYES_C_API manybayes_error* manybayes_summary_far_models(const manybayes_summary* summary,
                                                              const manybayes_prior* prior, int64_t* ids, int64_t room,
                                                              int64_t* count);
/// `out` is an array of `segment_count` structs, one more than the highest segment, each with its `size` set.
/// `default_prior` is that of all models together.
MANYBAYES_C_API manybayes_error* manybayes_summary_pool_segments(const manybayes_summary* summary,
                                                                 const manybayes_array* segments,
                                                                 const manybayes_pool_options* options,
                                                                 manybayes_pooled_prior* out, int64_t segment_count,
                                                                 manybayes_prior** default_prior);
MANYBAYES_C_API manybayes_error* manybayes_pool_logistic(const manybayes_context* context, int64_t models,
                                                         const manybayes_rows* rows,
                                                         const manybayes_pool_options* options,
                                                         manybayes_pooled_prior* out);
/// `rows` may be null.
MANYBAYES_C_API manybayes_error* manybayes_posterior_update_pooled(manybayes_posterior* posterior,
                                                                   const manybayes_rows* rows,
                                                                   const manybayes_pool_options* pooling,
                                                                   const manybayes_update_options* options,
                                                                   manybayes_pooled_prior* out);
MANYBAYES_C_API manybayes_error* manybayes_posterior_condition(const manybayes_posterior* posterior,
                                                               const manybayes_prior* prior,
                                                               const manybayes_update_options* options,
                                                               manybayes_posterior** conditioned);
MANYBAYES_C_API manybayes_error* manybayes_posterior_merge(manybayes_posterior* posterior,
                                                           const manybayes_posterior* other,
                                                           const manybayes_merge_options* options);

/// Collects the answers to one question of `manybayes_pool_shards`, and is valid until the callback returns.
typedef struct manybayes_answers manybayes_answers;
/// Puts the question to every shard, and adds their answers in any fixed order. Returns zero to go on.
typedef int64_t (*manybayes_ask_shards)(void* user_data, const manybayes_doubles* question, manybayes_answers* answers);

MANYBAYES_C_API manybayes_error* manybayes_pool_shards(int64_t features, manybayes_ask_shards ask, void* user_data,
                                                       const manybayes_pool_options* options,
                                                       manybayes_pooled_prior* out);
MANYBAYES_C_API manybayes_error* manybayes_answers_add(manybayes_answers* answers, const manybayes_doubles* answer);
/// The caller frees the answer with `manybayes_answer_free`.
MANYBAYES_C_API manybayes_error* manybayes_summary_answer_pooling(const manybayes_summary* summary,
                                                                  const manybayes_doubles* question,
                                                                  manybayes_doubles* answer);
MANYBAYES_C_API manybayes_error* manybayes_posterior_answer_pooling(const manybayes_posterior* posterior,
                                                                    const manybayes_doubles* question,
                                                                    const manybayes_rows* rows,
                                                                    manybayes_doubles* answer);
MANYBAYES_C_API void manybayes_answer_free(manybayes_doubles* answer);
// NOLINTEND(modernize-use-using)

#endif
