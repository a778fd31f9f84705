// Draws, choices and decisions. See sampling.hpp, choosing.hpp and decisions.hpp in manybayes/.
#ifndef MANYBAYES_C_ACTING_H
#define MANYBAYES_C_ACTING_H

#include "manybayes/c/basics.h"

// NOLINTBEGIN(modernize-use-using)
typedef struct manybayes_randomness {
  uint64_t seed;  ///< Zero means fresh draws in each call, unless the call's options are `seeded`.
  int64_t first_draw;
  manybayes_array streams;
} manybayes_randomness;

typedef struct manybayes_draws {
  uint64_t size;
  manybayes_out_array coefficients;
  manybayes_out_array noise_variance;
  manybayes_out_array status;
} manybayes_draws;

typedef struct manybayes_predictive_draws {
  uint64_t size;
  manybayes_out_array mean;
  manybayes_out_array y;
  manybayes_out_array status;
} manybayes_predictive_draws;

typedef struct manybayes_sample_options {
  uint64_t size;
  manybayes_randomness random;
  manybayes_array ids;
  const double* as_of;
  manybayes_array row_numbers;
  int64_t seeded;  ///< If not zero, a seed of zero is a seed like any other.
} manybayes_sample_options;

enum { MANYBAYES_POLICY_THOMPSON = 0, MANYBAYES_POLICY_UPPER_BOUND = 1, MANYBAYES_POLICY_MEAN = 2 };

typedef struct manybayes_requests {
  uint64_t size;
  manybayes_array x;
  manybayes_array ids;
  manybayes_array offsets;
  manybayes_array logit_offsets;
} manybayes_requests;

typedef struct manybayes_arm_requests {
  uint64_t size;
  manybayes_array x;
  manybayes_array arms;
} manybayes_arm_requests;

typedef struct manybayes_choices {
  uint64_t size;
  manybayes_out_array choice;
  manybayes_out_array score;
  manybayes_out_array status;
} manybayes_choices;

typedef struct manybayes_choose_options {
  uint64_t size;
  int64_t policy;
  const double* factor;  ///< Null means 1.
  manybayes_randomness random;
  manybayes_array draw_numbers;
  const double* as_of;
  int64_t seeded;  ///< As in `manybayes_sample_options`.
} manybayes_choose_options;

enum { MANYBAYES_LOSS_SQUARED = 0, MANYBAYES_LOSS_ABSOLUTE = 1 };

typedef struct manybayes_loss {
  uint64_t size;
  int64_t kind;
  double too_much;  ///< Zero in both means 1 in both.
  double too_little;
} manybayes_loss;

typedef struct manybayes_action_cost {
  double if_zero;
  double if_one;
} manybayes_action_cost;

typedef struct manybayes_decisions {
  uint64_t size;
  manybayes_out_array value;
  manybayes_out_array expected_cost;
  manybayes_out_array status;
} manybayes_decisions;

typedef struct manybayes_actions {
  uint64_t size;
  manybayes_out_array action;
  manybayes_out_array expected_cost;
  manybayes_out_array status;
} manybayes_actions;

typedef struct manybayes_decide_options {
  uint64_t size;
  const double* as_of;
} manybayes_decide_options;
// NOLINTEND(modernize-use-using)

#endif
