// How models are kept. See model_options.hpp and upkeep.hpp in manybayes/.
#ifndef MANYBAYES_C_UPKEEP_H
#define MANYBAYES_C_UPKEEP_H

#include "manybayes/c/basics.h"

// NOLINTBEGIN(modernize-use-using)
typedef struct manybayes_model_options {
  uint64_t size;
  int64_t state;     ///< An element. Zero means MANYBAYES_FLOAT64.
  double half_life;  ///< Zero means none.
} manybayes_model_options;

/// Of a posterior or a summary.
typedef struct manybayes_models_info {
  uint64_t size;
  int64_t models;
  int64_t features;
  int64_t family;
  double half_life;  ///< Zero if there is none.
  /// One for each model, valid until they next change. Null without a half-life.
  const double* times;
  int64_t state;
} manybayes_models_info;

typedef struct manybayes_forget_options {
  uint64_t size;
  manybayes_array ids;
} manybayes_forget_options;

typedef struct manybayes_merge_options {
  uint64_t size;
  manybayes_array into;
  int64_t laplace;
} manybayes_merge_options;
// NOLINTEND(modernize-use-using)

#endif
