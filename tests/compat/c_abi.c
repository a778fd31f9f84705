// The binary interface of version 1.0: if this builds, a program that was compiled against that version still works.
// Never edit it. A version that adds to the interface adds a record of its own.
#include <manybayes.h>
#include <stddef.h>

#define HAS_TYPE(expression, ...) __builtin_types_compatible_p(__typeof__(expression), __VA_ARGS__)
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define FIXED_SIZE(type, bytes) \
  _Static_assert(sizeof(manybayes_##type) == (bytes), #type " has no size field to grow by")
#define FIELD(type, name, offset, ...)                                                                                \
  _Static_assert(offsetof(manybayes_##type, name) == (offset) && HAS_TYPE(((manybayes_##type*)0)->name, __VA_ARGS__), \
                 #type "." #name " has changed")
// Taking its address makes the linker look for it.
#define FUNCTION(name, ...)                                                      \
  _Static_assert(HAS_TYPE(manybayes_##name, __VA_ARGS__), #name " has changed"); \
  linked = (void (*)(void))manybayes_##name

int main(void) {
  VALUE(MANYBAYES_FLOAT64, 1);
  VALUE(MANYBAYES_FLOAT32, 2);
  VALUE(MANYBAYES_INT64, 3);
  VALUE(MANYBAYES_INT32, 4);
  VALUE(MANYBAYES_STATUS, 5);
  VALUE(MANYBAYES_HOST, 0);
  VALUE(MANYBAYES_DEVICE, 1);
  VALUE(MANYBAYES_ROW_MAJOR, 0);
  VALUE(MANYBAYES_COLUMN_MAJOR, 1);
  VALUE(MANYBAYES_STRIDED, 2);
  VALUE(MANYBAYES_STATUS_OK, 0);
  VALUE(MANYBAYES_STATUS_INVALID_DATA, 1);
  VALUE(MANYBAYES_STATUS_UNIDENTIFIED, 2);
  VALUE(MANYBAYES_STATUS_NOT_CONVERGED, 3);
  VALUE(MANYBAYES_STATUS_NEW_KEY, 4);
  VALUE(MANYBAYES_OK, 0);
  VALUE(MANYBAYES_ERROR_INVALID_ARGUMENT, 1);
  VALUE(MANYBAYES_ERROR_UNSUPPORTED, 2);
  VALUE(MANYBAYES_ERROR_OUT_OF_MEMORY, 3);
  VALUE(MANYBAYES_ERROR_DEVICE, 4);
  VALUE(MANYBAYES_ERROR_FILE, 5);
  VALUE(MANYBAYES_ERROR_NOTHING_TO_POOL, 6);
  VALUE(MANYBAYES_ERROR_STOPPED, 7);
  VALUE(MANYBAYES_ERROR_RUNTIME, 8);
  VALUE(MANYBAYES_FILE_SUMMARY, 0);
  VALUE(MANYBAYES_FILE_POSTERIOR, 1);
  VALUE(MANYBAYES_POOLED_NOISE_OWN, 0);
  VALUE(MANYBAYES_POOLED_NOISE_COMMON, 1);
  VALUE(MANYBAYES_POLICY_THOMPSON, 0);
  VALUE(MANYBAYES_POLICY_UPPER_BOUND, 1);
  VALUE(MANYBAYES_POLICY_MEAN, 2);
  VALUE(MANYBAYES_LOSS_SQUARED, 0);
  VALUE(MANYBAYES_LOSS_ABSOLUTE, 1);
  VALUE(MANYBAYES_FAMILY_GAUSSIAN, 0);
  VALUE(MANYBAYES_FAMILY_LOGISTIC, 1);

  FIELD(array, data, 0, const void*);
  FIELD(array, element, 8, int64_t);
  FIELD(array, shape, 16, int64_t[3]);
  FIELD(array, memory, 40, int64_t);
  FIELD(array, layout, 48, int64_t);
  FIELD(array, strides, 56, int64_t[3]);
  FIXED_SIZE(array, 80);

  FIELD(out_array, data, 0, void*);
  FIELD(out_array, element, 8, int64_t);
  FIELD(out_array, shape, 16, int64_t[3]);
  FIELD(out_array, memory, 40, int64_t);
  FIELD(out_array, layout, 48, int64_t);
  FIELD(out_array, strides, 56, int64_t[3]);
  FIXED_SIZE(out_array, 80);

  FIELD(doubles, data, 0, const double*);
  FIELD(doubles, count, 8, int64_t);
  FIXED_SIZE(doubles, 16);

  FIELD(integers, data, 0, const int64_t*);
  FIELD(integers, count, 8, int64_t);
  FIXED_SIZE(integers, 16);

  FIELD(cpu_options, size, 0, uint64_t);
  FIELD(cpu_options, threads, 8, int64_t);

  FIELD(cuda_options, size, 0, uint64_t);
  FIELD(cuda_options, device, 8, const int64_t*);
  FIELD(cuda_options, stream, 16, void*);
  FIELD(cuda_options, staging_bytes, 24, int64_t);
  FIELD(cuda_options, allocate, 32, void* (*)(void*, uint64_t, void*));
  FIELD(cuda_options, deallocate, 40, void (*)(void*, void*, uint64_t, void*));
  FIELD(cuda_options, user_data, 48, void*);

  FIELD(verify_options, size, 0, uint64_t);
  FIELD(verify_options, sample, 8, int64_t);
  FIELD(verify_options, seed, 16, uint64_t);

  FIELD(context_info, size, 0, uint64_t);
  FIELD(context_info, name, 8, const char*);
  FIELD(context_info, hardware, 16, const char*);
  FIELD(context_info, reason, 24, const char*);
  FIELD(context_info, device, 32, int64_t);

  FIELD(discrepancy, call, 0, char[64]);
  FIELD(discrepancy, quantity, 64, char[64]);
  FIELD(discrepancy, model, 128, int64_t);
  FIELD(discrepancy, error, 136, double);
  FIELD(discrepancy, allowed, 144, double);
  FIXED_SIZE(discrepancy, 152);

  FIELD(verification, size, 0, uint64_t);
  FIELD(verification, calls, 8, int64_t);
  FIELD(verification, models, 16, int64_t);
  FIELD(verification, failed_models, 24, int64_t);
  FIELD(verification, worst, 32, manybayes_discrepancy);

  FIELD(texts, data, 0, const char* const*);
  FIELD(texts, count, 8, int64_t);
  FIXED_SIZE(texts, 16);

  FIELD(categories, column, 0, const char*);
  FIELD(categories, values, 8, manybayes_texts);
  FIXED_SIZE(categories, 24);

  FIELD(column_roles, size, 0, uint64_t);
  FIELD(column_roles, target, 8, const char*);
  FIELD(column_roles, features, 16, manybayes_texts);
  FIELD(column_roles, intercept, 32, int64_t);
  FIELD(column_roles, keys, 40, manybayes_texts);
  FIELD(column_roles, weights, 56, const char*);
  FIELD(column_roles, counts, 64, const char*);
  FIELD(column_roles, time, 72, const char*);
  FIELD(column_roles, dates, 80, int64_t);
  FIELD(column_roles, logit_offsets, 88, const char*);
  FIELD(column_roles, categories, 96, const manybayes_categories*);
  FIELD(column_roles, categorical_count, 104, int64_t);
  FIELD(column_roles, by_value, 112, manybayes_texts);

  FIELD(attachments, size, 0, uint64_t);
  FIELD(attachments, owner, 8, void*);
  FIELD(attachments, keys, 16, manybayes_key_index*);
  FIELD(attachments, columns, 24, const manybayes_column_roles*);
  FIELD(attachments, prior, 32, const manybayes_prior*);
  FIELD(attachments, pooled, 40, const int64_t*);
  FIELD(attachments, variance_floor, 48, double);

  FIELD(bytes, data, 0, const char*);
  FIELD(bytes, count, 8, int64_t);
  FIXED_SIZE(bytes, 16);

  FIELD(groups, rows_per_model, 0, int64_t);
  FIELD(groups, offsets, 8, manybayes_array);
  FIELD(groups, ids, 88, manybayes_array);
  FIXED_SIZE(groups, 168);

  FIELD(rows, size, 0, uint64_t);
  FIELD(rows, x, 8, manybayes_array);
  FIELD(rows, y, 88, manybayes_array);
  FIELD(rows, weights, 168, manybayes_array);
  FIELD(rows, counts, 248, manybayes_array);
  FIELD(rows, groups, 328, manybayes_groups);
  FIELD(rows, times, 496, manybayes_array);
  FIELD(rows, logit_offsets, 576, manybayes_array);

  FIELD(shared_rows, size, 0, uint64_t);
  FIELD(shared_rows, x, 8, manybayes_array);
  FIELD(shared_rows, y, 88, manybayes_array);
  FIELD(shared_rows, weights, 168, manybayes_array);
  FIELD(shared_rows, counts, 248, manybayes_array);
  FIELD(shared_rows, times, 328, manybayes_array);

  FIELD(queries, size, 0, uint64_t);
  FIELD(queries, x, 8, manybayes_array);
  FIELD(queries, y, 88, manybayes_array);
  FIELD(queries, weights, 168, manybayes_array);
  FIELD(queries, groups, 248, manybayes_groups);
  FIELD(queries, thresholds, 416, manybayes_array);
  FIELD(queries, times, 496, manybayes_array);
  FIELD(queries, logit_offsets, 576, manybayes_array);

  FIELD(update_options, size, 0, uint64_t);
  FIELD(update_options, skip_nan_rows, 8, int64_t);
  FIELD(update_options, max_steps, 16, int64_t);

  FIELD(pool_options, size, 0, uint64_t);
  FIELD(pool_options, noise, 8, int64_t);
  FIELD(pool_options, variance_floor, 16, double);
  FIELD(pool_options, max_steps, 24, int64_t);
  FIELD(pool_options, as_of, 32, const double*);
  FIELD(pool_options, progress, 40, int64_t(*)(void*, int64_t, double));
  FIELD(pool_options, user_data, 48, void*);

  FIELD(pooled_prior, size, 0, uint64_t);
  FIELD(pooled_prior, prior, 8, manybayes_prior*);
  FIELD(pooled_prior, log_evidence, 16, double);
  FIELD(pooled_prior, steps, 24, int64_t);
  FIELD(pooled_prior, converged, 32, int64_t);
  FIELD(pooled_prior, models, 40, int64_t);
  FIELD(pooled_prior, exact_fits, 48, int64_t);
  FIELD(pooled_prior, variance_floor, 56, double);
  FIELD(pooled_prior, unbounded, 64, int64_t);
  FIELD(pooled_prior, borrowed, 72, int64_t);
  FIELD(pooled_prior, collapsed, 80, int64_t);

  FIELD(randomness, seed, 0, uint64_t);
  FIELD(randomness, first_draw, 8, int64_t);
  FIELD(randomness, streams, 16, manybayes_array);
  FIXED_SIZE(randomness, 96);

  FIELD(draws, size, 0, uint64_t);
  FIELD(draws, coefficients, 8, manybayes_out_array);
  FIELD(draws, noise_variance, 88, manybayes_out_array);
  FIELD(draws, status, 168, manybayes_out_array);

  FIELD(predictive_draws, size, 0, uint64_t);
  FIELD(predictive_draws, mean, 8, manybayes_out_array);
  FIELD(predictive_draws, y, 88, manybayes_out_array);
  FIELD(predictive_draws, status, 168, manybayes_out_array);

  FIELD(sample_options, size, 0, uint64_t);
  FIELD(sample_options, random, 8, manybayes_randomness);
  FIELD(sample_options, ids, 104, manybayes_array);
  FIELD(sample_options, as_of, 184, const double*);
  FIELD(sample_options, row_numbers, 192, manybayes_array);

  FIELD(requests, size, 0, uint64_t);
  FIELD(requests, x, 8, manybayes_array);
  FIELD(requests, ids, 88, manybayes_array);
  FIELD(requests, offsets, 168, manybayes_array);
  FIELD(requests, logit_offsets, 248, manybayes_array);

  FIELD(arm_requests, size, 0, uint64_t);
  FIELD(arm_requests, x, 8, manybayes_array);
  FIELD(arm_requests, arms, 88, manybayes_array);

  FIELD(choices, size, 0, uint64_t);
  FIELD(choices, choice, 8, manybayes_out_array);
  FIELD(choices, score, 88, manybayes_out_array);
  FIELD(choices, status, 168, manybayes_out_array);

  FIELD(choose_options, size, 0, uint64_t);
  FIELD(choose_options, policy, 8, int64_t);
  FIELD(choose_options, factor, 16, const double*);
  FIELD(choose_options, random, 24, manybayes_randomness);
  FIELD(choose_options, draw_numbers, 120, manybayes_array);
  FIELD(choose_options, as_of, 200, const double*);

  FIELD(loss, size, 0, uint64_t);
  FIELD(loss, kind, 8, int64_t);
  FIELD(loss, too_much, 16, double);
  FIELD(loss, too_little, 24, double);

  FIELD(action_cost, if_zero, 0, double);
  FIELD(action_cost, if_one, 8, double);
  FIXED_SIZE(action_cost, 16);

  FIELD(decisions, size, 0, uint64_t);
  FIELD(decisions, value, 8, manybayes_out_array);
  FIELD(decisions, expected_cost, 88, manybayes_out_array);
  FIELD(decisions, status, 168, manybayes_out_array);

  FIELD(actions, size, 0, uint64_t);
  FIELD(actions, action, 8, manybayes_out_array);
  FIELD(actions, expected_cost, 88, manybayes_out_array);
  FIELD(actions, status, 168, manybayes_out_array);

  FIELD(decide_options, size, 0, uint64_t);
  FIELD(decide_options, as_of, 8, const double*);

  FIELD(prior_parameters, size, 0, uint64_t);
  FIELD(prior_parameters, mean, 8, manybayes_doubles);
  FIELD(prior_parameters, covariance, 24, manybayes_doubles);
  FIELD(prior_parameters, precision, 40, manybayes_doubles);
  FIELD(prior_parameters, precision_factor, 56, manybayes_doubles);
  FIELD(prior_parameters, noise_variance, 72, double);
  FIELD(prior_parameters, shape, 80, double);
  FIELD(prior_parameters, scale, 88, double);

  FIELD(prior_table, size, 0, uint64_t);
  FIELD(prior_table, priors, 8, const manybayes_prior* const*);
  FIELD(prior_table, prior_count, 16, int64_t);
  FIELD(prior_table, index, 24, manybayes_integers);
  FIELD(prior_table, default_prior, 40, const manybayes_prior*);

  FIELD(prior_info, size, 0, uint64_t);
  FIELD(prior_info, family, 8, int64_t);
  FIELD(prior_info, features, 16, int64_t);
  FIELD(prior_info, noise_variance, 24, double);
  FIELD(prior_info, shape, 32, double);
  FIELD(prior_info, scale, 40, double);

  FIELD(description, size, 0, uint64_t);
  FIELD(description, mean, 8, manybayes_out_array);
  FIELD(description, standard_error, 88, manybayes_out_array);
  FIELD(description, covariance, 168, manybayes_out_array);
  FIELD(description, scale_matrix, 248, manybayes_out_array);
  FIELD(description, noise_sd, 328, manybayes_out_array);
  FIELD(description, dof, 408, manybayes_out_array);
  FIELD(description, log_evidence, 488, manybayes_out_array);
  FIELD(description, rows, 568, manybayes_out_array);
  FIELD(description, rejected_rows, 648, manybayes_out_array);
  FIELD(description, status, 728, manybayes_out_array);

  FIELD(describe_options, size, 0, uint64_t);
  FIELD(describe_options, ids, 8, manybayes_array);
  FIELD(describe_options, as_of, 88, const double*);

  FIELD(predictions, size, 0, uint64_t);
  FIELD(predictions, mean, 8, manybayes_out_array);
  FIELD(predictions, variance, 88, manybayes_out_array);
  FIELD(predictions, epistemic_variance, 168, manybayes_out_array);
  FIELD(predictions, aleatoric_variance, 248, manybayes_out_array);
  FIELD(predictions, lower, 328, manybayes_out_array);
  FIELD(predictions, upper, 408, manybayes_out_array);
  FIELD(predictions, log_density, 488, manybayes_out_array);
  FIELD(predictions, status, 568, manybayes_out_array);
  FIELD(predictions, quantile, 648, manybayes_out_array);
  FIELD(predictions, exceedance, 728, manybayes_out_array);

  FIELD(predict_options, size, 0, uint64_t);
  FIELD(predict_options, level, 8, double);
  FIELD(predict_options, plug_in, 16, int64_t);
  FIELD(predict_options, quantile, 24, double);
  FIELD(predict_options, as_of, 32, const double*);
  FIELD(predict_options, draws, 40, int64_t);
  FIELD(predict_options, seed, 48, uint64_t);

  FIELD(backtest_options, size, 0, uint64_t);
  FIELD(backtest_options, level, 8, double);
  FIELD(backtest_options, quantile, 16, double);
  FIELD(backtest_options, skip_nan_rows, 24, int64_t);

  FIELD(ridge_fit, size, 0, uint64_t);
  FIELD(ridge_fit, strength, 8, manybayes_out_array);
  FIELD(ridge_fit, noise_variance, 88, manybayes_out_array);
  FIELD(ridge_fit, status, 168, manybayes_out_array);

  FIELD(ridge_options, size, 0, uint64_t);
  FIELD(ridge_options, unpenalised, 8, manybayes_integers);
  FIELD(ridge_options, max_steps, 24, int64_t);

  FIELD(maximum_likelihood, size, 0, uint64_t);
  FIELD(maximum_likelihood, coefficients, 8, manybayes_out_array);
  FIELD(maximum_likelihood, noise_variance, 88, manybayes_out_array);
  FIELD(maximum_likelihood, log_likelihood, 168, manybayes_out_array);
  FIELD(maximum_likelihood, status, 248, manybayes_out_array);

  FIELD(model_options, size, 0, uint64_t);
  FIELD(model_options, state, 8, int64_t);
  FIELD(model_options, half_life, 16, double);

  FIELD(models_info, size, 0, uint64_t);
  FIELD(models_info, models, 8, int64_t);
  FIELD(models_info, features, 16, int64_t);
  FIELD(models_info, family, 24, int64_t);
  FIELD(models_info, half_life, 32, double);
  FIELD(models_info, times, 40, const double*);
  FIELD(models_info, state, 48, int64_t);

  FIELD(forget_options, size, 0, uint64_t);
  FIELD(forget_options, ids, 8, manybayes_array);

  FIELD(merge_options, size, 0, uint64_t);
  FIELD(merge_options, into, 8, manybayes_array);

  _Static_assert(HAS_TYPE(manybayes_ask_shards, int64_t(*)(void*, const manybayes_doubles*, manybayes_answers*)),
                 "ask_shards has changed");
  void (*volatile linked)(void);
  FUNCTION(version, const char*(void));
  FUNCTION(status_name, const char*(int64_t));
  FUNCTION(error_code, int64_t(const manybayes_error*));
  FUNCTION(error_message, const char*(const manybayes_error*));
  FUNCTION(error_free, void(manybayes_error*));
  FUNCTION(context_automatic,
           manybayes_error * (const manybayes_cpu_options*, const manybayes_cuda_options*, manybayes_context**));
  FUNCTION(context_cpu, manybayes_error * (const manybayes_cpu_options*, manybayes_context**));
  FUNCTION(context_cuda, manybayes_error * (const manybayes_cuda_options*, manybayes_context**));
  FUNCTION(context_reference, manybayes_error * (manybayes_context**));
  FUNCTION(context_verifying,
           manybayes_error * (const manybayes_context*, const manybayes_verify_options*, manybayes_context**));
  FUNCTION(context_free, void(manybayes_context*));
  FUNCTION(context_get_info, manybayes_error * (const manybayes_context*, manybayes_context_info*));
  FUNCTION(context_verification, manybayes_error * (const manybayes_context*, manybayes_verification*));
  FUNCTION(context_wait, manybayes_error * (const manybayes_context*));
  FUNCTION(posterior_save, manybayes_error * (const manybayes_posterior*, const char*, const manybayes_attachments*));
  FUNCTION(summary_save, manybayes_error * (const manybayes_summary*, const char*, const manybayes_attachments*));
  FUNCTION(posterior_load,
           manybayes_error * (const manybayes_context*, const char*, manybayes_attachments*, manybayes_posterior**));
  FUNCTION(summary_load,
           manybayes_error * (const manybayes_context*, const char*, manybayes_attachments*, manybayes_summary**));
  FUNCTION(posterior_to_bytes,
           manybayes_error * (const manybayes_posterior*, const manybayes_attachments*, manybayes_bytes*));
  FUNCTION(summary_to_bytes,
           manybayes_error * (const manybayes_summary*, const manybayes_attachments*, manybayes_bytes*));
  FUNCTION(posterior_from_bytes, manybayes_error * (const manybayes_context*, const manybayes_bytes*,
                                                    manybayes_attachments*, manybayes_posterior**));
  FUNCTION(summary_from_bytes, manybayes_error * (const manybayes_context*, const manybayes_bytes*,
                                                  manybayes_attachments*, manybayes_summary**));
  FUNCTION(bytes_free, void(manybayes_bytes*));
  FUNCTION(attachments_release, void(manybayes_attachments*));
  FUNCTION(file_kind, manybayes_error * (const char*, int64_t*));
  FUNCTION(key_index_create, manybayes_error * (int64_t, manybayes_key_index**));
  FUNCTION(key_index_copy, manybayes_error * (const manybayes_key_index*, manybayes_key_index**));
  FUNCTION(key_index_free, void(manybayes_key_index*));
  FUNCTION(key_index_insert, manybayes_error * (manybayes_key_index*, const char*, const int64_t*, int64_t, int64_t*));
  FUNCTION(key_index_find,
           manybayes_error * (const manybayes_key_index*, const char*, const int64_t*, int64_t, int64_t*));
  FUNCTION(key_index_key, manybayes_error * (const manybayes_key_index*, int64_t, int64_t, const char**, int64_t*));
  FUNCTION(key_index_size, manybayes_error * (const manybayes_key_index*, int64_t*));
  FUNCTION(key_index_columns, manybayes_error * (const manybayes_key_index*, int64_t*));
  FUNCTION(summary_pool,
           manybayes_error * (const manybayes_summary*, const manybayes_pool_options*, manybayes_pooled_prior*));
  FUNCTION(summary_pool_segments,
           manybayes_error * (const manybayes_summary*, const manybayes_array*, const manybayes_pool_options*,
                              manybayes_pooled_prior*, int64_t, manybayes_prior**));
  FUNCTION(pool_logistic, manybayes_error * (const manybayes_context*, int64_t, const manybayes_rows*,
                                             const manybayes_pool_options*, manybayes_pooled_prior*));
  FUNCTION(pool_shards, manybayes_error * (int64_t, manybayes_ask_shards, void*, const manybayes_pool_options*,
                                           manybayes_pooled_prior*));
  FUNCTION(answers_add, manybayes_error * (manybayes_answers*, const manybayes_doubles*));
  FUNCTION(summary_answer_pooling,
           manybayes_error * (const manybayes_summary*, const manybayes_doubles*, manybayes_doubles*));
  FUNCTION(answer_free, void(manybayes_doubles*));
  FUNCTION(prior_normal, manybayes_error * (const manybayes_prior_parameters*, manybayes_prior**));
  FUNCTION(prior_normal_inverse_gamma, manybayes_error * (const manybayes_prior_parameters*, manybayes_prior**));
  FUNCTION(prior_logistic, manybayes_error * (const manybayes_prior_parameters*, manybayes_prior**));
  FUNCTION(prior_flat, manybayes_error * (int64_t, manybayes_prior**));
  FUNCTION(prior_copy, manybayes_error * (const manybayes_prior*, manybayes_prior**));
  FUNCTION(prior_free, void(manybayes_prior*));
  FUNCTION(prior_get_info, manybayes_error * (const manybayes_prior*, manybayes_prior_info*));
  FUNCTION(prior_mean, manybayes_error * (const manybayes_prior*, double*, int64_t));
  FUNCTION(prior_covariance, manybayes_error * (const manybayes_prior*, double*, int64_t));
  FUNCTION(prior_precision_factor, manybayes_error * (const manybayes_prior*, double*, int64_t));
  FUNCTION(posterior_create, manybayes_error * (const manybayes_context*, int64_t, const manybayes_prior*,
                                                const manybayes_model_options*, manybayes_posterior**));
  FUNCTION(posterior_create_from_priors, manybayes_error * (const manybayes_context*, const manybayes_prior_table*,
                                                            const manybayes_model_options*, manybayes_posterior**));
  FUNCTION(posterior_free, void(manybayes_posterior*));
  FUNCTION(posterior_fit,
           manybayes_error * (manybayes_posterior*, const manybayes_rows*, const manybayes_update_options*));
  FUNCTION(posterior_fit_and_describe,
           manybayes_error * (manybayes_posterior*, const manybayes_rows*, const manybayes_description*,
                              const manybayes_update_options*));
  FUNCTION(posterior_update,
           manybayes_error * (manybayes_posterior*, const manybayes_rows*, const manybayes_update_options*));
  FUNCTION(posterior_fit_shared,
           manybayes_error * (manybayes_posterior*, const manybayes_shared_rows*, const manybayes_update_options*));
  FUNCTION(posterior_update_shared,
           manybayes_error * (manybayes_posterior*, const manybayes_shared_rows*, const manybayes_update_options*));
  FUNCTION(posterior_describe, manybayes_error * (const manybayes_posterior*, const manybayes_description*,
                                                  const manybayes_describe_options*));
  FUNCTION(posterior_predict, manybayes_error * (const manybayes_posterior*, const manybayes_queries*,
                                                 const manybayes_predictions*, const manybayes_predict_options*));
  FUNCTION(posterior_backtest, manybayes_error * (manybayes_posterior*, const manybayes_rows*,
                                                  const manybayes_predictions*, const manybayes_backtest_options*));
  FUNCTION(posterior_leave_one_out, manybayes_error * (const manybayes_posterior*, const manybayes_rows*,
                                                       const manybayes_predictions*, const manybayes_predict_options*));
  FUNCTION(posterior_sample,
           manybayes_error * (const manybayes_posterior*, const manybayes_draws*, const manybayes_sample_options*));
  FUNCTION(posterior_sample_predictions,
           manybayes_error * (const manybayes_posterior*, const manybayes_queries*, const manybayes_predictive_draws*,
                              const manybayes_sample_options*));
  FUNCTION(posterior_choose, manybayes_error * (const manybayes_posterior*, const manybayes_requests*,
                                                const manybayes_choices*, const manybayes_choose_options*));
  FUNCTION(posterior_choose_arms, manybayes_error * (const manybayes_posterior*, const manybayes_arm_requests*,
                                                     const manybayes_choices*, const manybayes_choose_options*));
  FUNCTION(posterior_decide,
           manybayes_error * (const manybayes_posterior*, const manybayes_queries*, const manybayes_loss*,
                              const manybayes_decisions*, const manybayes_decide_options*));
  FUNCTION(posterior_decide_action,
           manybayes_error * (const manybayes_posterior*, const manybayes_queries*, const manybayes_action_cost*,
                              int64_t, const manybayes_actions*, const manybayes_decide_options*));
  FUNCTION(posterior_forget, manybayes_error * (manybayes_posterior*, double, const manybayes_forget_options*));
  FUNCTION(posterior_forget_each,
           manybayes_error * (manybayes_posterior*, const manybayes_array*, const manybayes_forget_options*));
  FUNCTION(posterior_advance, manybayes_error * (manybayes_posterior*, double));
  FUNCTION(posterior_reset, manybayes_error * (manybayes_posterior*, const manybayes_array*));
  FUNCTION(posterior_add_models, manybayes_error * (manybayes_posterior*, int64_t, int64_t*));
  FUNCTION(posterior_select,
           manybayes_error * (const manybayes_posterior*, const manybayes_array*, manybayes_posterior**));
  FUNCTION(posterior_copy_to,
           manybayes_error * (const manybayes_posterior*, const manybayes_context*, manybayes_posterior**));
  FUNCTION(posterior_get_info, manybayes_error * (const manybayes_posterior*, manybayes_models_info*));
  FUNCTION(posterior_default_prior, manybayes_error * (const manybayes_posterior*, manybayes_prior**));
  FUNCTION(summary_create, manybayes_error * (const manybayes_context*, int64_t, int64_t,
                                              const manybayes_model_options*, manybayes_summary**));
  FUNCTION(summary_free, void(manybayes_summary*));
  FUNCTION(summary_update,
           manybayes_error * (manybayes_summary*, const manybayes_rows*, const manybayes_update_options*));
  FUNCTION(summary_update_shared,
           manybayes_error * (manybayes_summary*, const manybayes_shared_rows*, const manybayes_update_options*));
  FUNCTION(summary_merge,
           manybayes_error * (manybayes_summary*, const manybayes_summary*, const manybayes_merge_options*));
  FUNCTION(summary_condition,
           manybayes_error * (const manybayes_summary*, const manybayes_prior*, manybayes_posterior**));
  FUNCTION(summary_condition_on_priors,
           manybayes_error * (const manybayes_summary*, const manybayes_prior_table*, manybayes_posterior**));
  FUNCTION(summary_tune_ridge, manybayes_error * (const manybayes_summary*, const manybayes_ridge_fit*,
                                                  const manybayes_ridge_options*, manybayes_posterior**));
  FUNCTION(summary_maximum_likelihood, manybayes_error * (const manybayes_summary*, const manybayes_maximum_likelihood*,
                                                          const manybayes_describe_options*));
  FUNCTION(summary_forget, manybayes_error * (manybayes_summary*, double, const manybayes_forget_options*));
  FUNCTION(summary_forget_each,
           manybayes_error * (manybayes_summary*, const manybayes_array*, const manybayes_forget_options*));
  FUNCTION(summary_advance, manybayes_error * (manybayes_summary*, double));
  FUNCTION(summary_reset, manybayes_error * (manybayes_summary*, const manybayes_array*));
  FUNCTION(summary_add_models, manybayes_error * (manybayes_summary*, int64_t, int64_t*));
  FUNCTION(summary_select, manybayes_error * (const manybayes_summary*, const manybayes_array*, manybayes_summary**));
  FUNCTION(summary_copy_to,
           manybayes_error * (const manybayes_summary*, const manybayes_context*, manybayes_summary**));
  FUNCTION(summary_get_info, manybayes_error * (const manybayes_summary*, manybayes_models_info*));
  return linked == NULL;
}
