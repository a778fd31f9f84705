// The fields of the public structs, by name. C, Python and the model file walk these lists, and convert by type.
#pragma once

#include <type_traits>

#include "manybayes/manybayes.hpp"

namespace manybayes::detail {

template <class Struct>
struct Fields;

/// Calls `visit(name, ours.field, theirs.field...)` for each listed field. `theirs` are structs with the same names.
template <class Struct>
void for_each_field(const auto& visit, Struct& ours, auto&... theirs) {
  Fields<std::remove_const_t<Struct>>::walk(visit, ours, theirs...);
}

// A macro cannot call itself, but a later scan can call it again. These scans are enough for 20 fields.
#define MANYBAYES_SCAN(...) __VA_ARGS__
#define MANYBAYES_SCAN_4(...) MANYBAYES_SCAN(MANYBAYES_SCAN(MANYBAYES_SCAN(MANYBAYES_SCAN(__VA_ARGS__))))
#define MANYBAYES_SCAN_16(...) MANYBAYES_SCAN_4(MANYBAYES_SCAN_4(MANYBAYES_SCAN_4(MANYBAYES_SCAN_4(__VA_ARGS__))))
#define MANYBAYES_CALL ()
#define MANYBAYES_VISIT_LATER() MANYBAYES_VISIT
#define MANYBAYES_VISIT(field, ...) \
  visit(#field, structs.field...);  \
  __VA_OPT__(MANYBAYES_VISIT_LATER MANYBAYES_CALL(__VA_ARGS__))

#define MANYBAYES_FIELDS(Struct, ...)                                                                          \
  template <>                                                                                                  \
  struct Fields<Struct> {                                                                                      \
    static void walk(const auto& visit, auto&... structs) { MANYBAYES_SCAN_16(MANYBAYES_VISIT(__VA_ARGS__)); } \
  }

// Options. Each binding has its own form of `CudaOptions::allocator` and `PoolOptions::progress`.
MANYBAYES_FIELDS(BacktestOptions, level, quantile, skip_nan_rows, all_or_nothing);
MANYBAYES_FIELDS(ChooseOptions, policy, factor, random, draw_numbers, as_of);
MANYBAYES_FIELDS(CpuOptions, threads);
MANYBAYES_FIELDS(CudaOptions, device, stream, staging_bytes);
MANYBAYES_FIELDS(DecideOptions, as_of);
MANYBAYES_FIELDS(DescribeOptions, ids, as_of);
MANYBAYES_FIELDS(ForgetOptions, ids);
MANYBAYES_FIELDS(Loss, kind, too_much, too_little);
MANYBAYES_FIELDS(MergeOptions, into, laplace);
MANYBAYES_FIELDS(ModelOptions, state, half_life);
MANYBAYES_FIELDS(PoolOptions, noise, variance_floor, max_steps, as_of, method, intercept, start, only_dispersion);
MANYBAYES_FIELDS(PredictOptions, level, plug_in, quantile, as_of, draws, seed);
MANYBAYES_FIELDS(Randomness, seed, first_draw, streams);
MANYBAYES_FIELDS(RidgeOptions, unpenalised, max_steps, plug_in);
MANYBAYES_FIELDS(SampleOptions, random, ids, as_of, row_numbers);
MANYBAYES_FIELDS(UpdateOptions, skip_nan_rows, max_steps, all_or_nothing, laplace);
MANYBAYES_FIELDS(VerifyOptions, sample, seed);

// Inputs. Each binding has its own form of `PriorTable::priors`.
MANYBAYES_FIELDS(ArmRequests, x, arms);
MANYBAYES_FIELDS(FamilyPrior, family, mean, covariance, precision, precision_factor, dispersion, dispersion_error);
MANYBAYES_FIELDS(LogisticPrior, mean, covariance, precision, precision_factor);
MANYBAYES_FIELDS(NormalInverseGammaPrior, mean, covariance, precision, precision_factor, shape, scale);
MANYBAYES_FIELDS(NormalPrior, mean, covariance, precision, precision_factor, noise_variance);
MANYBAYES_FIELDS(PriorTable, index, default_prior);
MANYBAYES_FIELDS(Queries, x, y, weights, groups, thresholds, times, logit_offsets, exposures);
MANYBAYES_FIELDS(Requests, x, ids, offsets, logit_offsets);
MANYBAYES_FIELDS(Rows, x, y, weights, counts, groups, times, logit_offsets, exposures);
MANYBAYES_FIELDS(SharedRows, x, y, weights, counts, times);

// Outputs.
MANYBAYES_FIELDS(Actions, action, expected_cost, status);
MANYBAYES_FIELDS(Choices, choice, score, status);
MANYBAYES_FIELDS(Decisions, value, expected_cost, status);
MANYBAYES_FIELDS(Description, mean, standard_error, covariance, scale_matrix, noise_sd, dof, log_evidence, rows,
                 rejected_rows, status);
MANYBAYES_FIELDS(Draws, coefficients, noise_variance, status);
MANYBAYES_FIELDS(MaximumLikelihood, coefficients, noise_variance, log_likelihood, status);
MANYBAYES_FIELDS(Predictions, mean, variance, epistemic_variance, aleatoric_variance, lower, upper, log_density, status,
                 quantile, exceedance);
MANYBAYES_FIELDS(PredictiveDraws, mean, y, status);
MANYBAYES_FIELDS(RidgeFit, strength, noise_variance, status);

// Reports. C has a handle for `PooledPrior::prior`, and lacks `idle_features` and `far_models`.
MANYBAYES_FIELDS(Discrepancy, call, quantity, model, error, allowed);
MANYBAYES_FIELDS(PooledPrior, log_evidence, steps, converged, models, exact_fits, variance_floor, unbounded, borrowed,
                 collapsed);
MANYBAYES_FIELDS(Population, mean, standard_error, lower, upper, spread);
MANYBAYES_FIELDS(Verification, calls, models, worst, failed_models, failures);

// What a model file holds beside the models. The file format has these names for the roles, so a new one goes last.
MANYBAYES_FIELDS(Attachments, keys, columns, prior, pooled, variance_floor, history, method);
MANYBAYES_FIELDS(ColumnRoles, target, features, intercept, keys, weights, counts, time, dates, logit_offsets,
                 categories, by_value, trials, trends, percentages, missing, exposure);

// Tables. A binding fills the structs within these by their own lists, and has its own form of `TableSettings::prior`.
MANYBAYES_FIELDS(AddOptions, keep_last_row, trust_times, again, batch_id, replace, as_of, keep_prior);
MANYBAYES_FIELDS(Design, x, y, weights, counts, times, logit_offsets, exposures, term_features, used, ids, digest,
                 new_keys);
MANYBAYES_FIELDS(ForecastOptions, level, quantile, quantiles, keep, as_of, carry);
MANYBAYES_FIELDS(ReadOptions, decimal, time_format, overlap, threads);
MANYBAYES_FIELDS(ReportOptions, level, as_of, models);
MANYBAYES_FIELDS(TableDigest, used, missing_cell, empty_key, ignored, hash, distinctive);
MANYBAYES_FIELDS(TableSettings, columns, half_life, settled);

}  // namespace manybayes::detail
