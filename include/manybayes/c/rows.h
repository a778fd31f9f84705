// The rows that models learn from and are asked about. See manybayes/rows.hpp.
#ifndef MANYBAYES_C_ROWS_H
#define MANYBAYES_C_ROWS_H

#include "manybayes/c/basics.h"

// NOLINTBEGIN(modernize-use-using)
/// Give at most one of the three. With none, the rows are dealt out in equal runs.
typedef struct manybayes_groups {
  int64_t rows_per_model;
  manybayes_array offsets;
  manybayes_array ids;
} manybayes_groups;

typedef struct manybayes_rows {
  uint64_t size;
  manybayes_array x;
  manybayes_array y;
  manybayes_array weights;
  manybayes_array counts;
  manybayes_groups groups;
  manybayes_array times;
  manybayes_array logit_offsets;
  manybayes_array exposures;
} manybayes_rows;

typedef struct manybayes_shared_rows {
  uint64_t size;
  manybayes_array x;
  manybayes_array y;
  manybayes_array weights;
  manybayes_array counts;
  manybayes_array times;
} manybayes_shared_rows;

typedef struct manybayes_queries {
  uint64_t size;
  manybayes_array x;
  manybayes_array y;
  manybayes_array weights;
  manybayes_groups groups;
  manybayes_array thresholds;
  manybayes_array times;
  manybayes_array logit_offsets;
  manybayes_array exposures;
} manybayes_queries;

typedef struct manybayes_update_options {
  uint64_t size;
  int64_t skip_nan_rows;
  int64_t max_steps;  ///< Zero means 200.
  int64_t all_or_nothing;
  int64_t laplace;
} manybayes_update_options;
// NOLINTEND(modernize-use-using)

#endif
