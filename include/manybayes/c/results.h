// What models report. See results.hpp, evidence.hpp and maximum_likelihood.hpp in manybayes/.
#ifndef MANYBAYES_C_RESULTS_H
#define MANYBAYES_C_RESULTS_H

#include "manybayes/c/basics.h"

// NOLINTBEGIN(modernize-use-using)
typedef struct manybayes_description {
  uint64_t size;
  manybayes_out_array mean;
  manybayes_out_array standard_error;
  manybayes_out_array covariance;
  manybayes_out_array scale_matrix;
  manybayes_out_array noise_sd;
  manybayes_out_array dof;
  manybayes_out_array log_evidence;
  manybayes_out_array rows;
  manybayes_out_array rejected_rows;
  manybayes_out_array status;
} manybayes_description;

typedef struct manybayes_describe_options {
  uint64_t size;
  manybayes_array ids;
  const double* as_of;
} manybayes_describe_options;

typedef struct manybayes_predictions {
  uint64_t size;
  manybayes_out_array mean;
  manybayes_out_array variance;
  manybayes_out_array epistemic_variance;
  manybayes_out_array aleatoric_variance;
  manybayes_out_array lower;
  manybayes_out_array upper;
  manybayes_out_array log_density;
  manybayes_out_array status;
  manybayes_out_array quantile;
  manybayes_out_array exceedance;
} manybayes_predictions;

typedef struct manybayes_predict_options {
  uint64_t size;
  double level;  ///< Zero means 0.95.
  int64_t plug_in;
  double quantile;  ///< Zero means 0.5.
  const double* as_of;
  int64_t draws;
  uint64_t seed;  ///< Zero means fresh draws in each call, unless `seeded` is set.
  int64_t seeded;
} manybayes_predict_options;

typedef struct manybayes_backtest_options {
  uint64_t size;
  double level;     ///< Zero means 0.95.
  double quantile;  ///< Zero means 0.5.
  int64_t skip_nan_rows;
  int64_t all_or_nothing;
} manybayes_backtest_options;

typedef struct manybayes_ridge_fit {
  uint64_t size;
  manybayes_out_array strength;
  manybayes_out_array noise_variance;
  manybayes_out_array status;
} manybayes_ridge_fit;

typedef struct manybayes_ridge_options {
  uint64_t size;
  manybayes_integers unpenalised;
  int64_t max_steps;  ///< Zero means 300.
  int64_t plug_in;
} manybayes_ridge_options;

typedef struct manybayes_maximum_likelihood {
  uint64_t size;
  manybayes_out_array coefficients;
  manybayes_out_array noise_variance;
  manybayes_out_array log_likelihood;
  manybayes_out_array status;
} manybayes_maximum_likelihood;
// NOLINTEND(modernize-use-using)

#endif
