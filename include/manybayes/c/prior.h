// What is believed of a model before any rows. See manybayes/prior.hpp.
#ifndef MANYBAYES_C_PRIOR_H
#define MANYBAYES_C_PRIOR_H

#include "manybayes/c/errors.h"

// NOLINTBEGIN(modernize-use-using)
enum {
  MANYBAYES_FAMILY_GAUSSIAN = 0,
  MANYBAYES_FAMILY_LOGISTIC = 1,
  MANYBAYES_FAMILY_POISSON = 2,
  MANYBAYES_FAMILY_NEGATIVE_BINOMIAL = 3,
  MANYBAYES_FAMILY_STUDENT_T = 4
};

/// Each kind of prior refuses the noise fields of the others. A `shape` or `scale` of zero is just that: improper.
typedef struct manybayes_prior_parameters {
  uint64_t size;
  manybayes_doubles mean;
  manybayes_doubles covariance;
  manybayes_doubles precision;
  manybayes_doubles precision_factor;
  double noise_variance;  ///< Normal.
  double shape;           ///< Normal-inverse-gamma.
  double scale;           ///< Normal-inverse-gamma.
  double dispersion;      ///< A family that has one. Zero means unknown.
  double dispersion_error;
} manybayes_prior_parameters;

typedef struct manybayes_prior_table {
  uint64_t size;
  const manybayes_prior* const* priors;
  int64_t prior_count;
  manybayes_integers index;
  const manybayes_prior* default_prior;
} manybayes_prior_table;

typedef struct manybayes_prior_info {
  uint64_t size;
  int64_t family;
  int64_t features;
  double noise_variance;  ///< Zero if the prior has none.
  double shape;
  double scale;
  int64_t population_numbers;  ///< How many there are. Zero if the prior has no population.
  double dispersion;           ///< Zero if the prior has none, or it is unknown.
  double dispersion_error;
} manybayes_prior_info;

/// Each is null, or has room for a number for each feature.
typedef struct manybayes_population {
  uint64_t size;
  double* mean;
  double* standard_error;
  double* lower;
  double* upper;
  double* spread;
} manybayes_population;

MANYBAYES_C_API manybayes_error* manybayes_prior_normal(const manybayes_prior_parameters* parameters,
                                                        manybayes_prior** prior);
MANYBAYES_C_API manybayes_error* manybayes_prior_normal_inverse_gamma(const manybayes_prior_parameters* parameters,
                                                                      manybayes_prior** prior);
MANYBAYES_C_API manybayes_error* manybayes_prior_logistic(const manybayes_prior_parameters* parameters,
                                                          manybayes_prior** prior);
/// `family` is one of MANYBAYES_FAMILY_*, but not the Gaussian. A precision of 0 makes the prior flat.
MANYBAYES_C_API manybayes_error* manybayes_prior_of_family(int64_t family, const manybayes_prior_parameters* parameters,
                                                           manybayes_prior** prior);
MANYBAYES_C_API manybayes_error* manybayes_prior_flat(int64_t features, manybayes_prior** prior);
MANYBAYES_C_API manybayes_error* manybayes_prior_copy(const manybayes_prior* prior, manybayes_prior** copy);
MANYBAYES_C_API void manybayes_prior_free(manybayes_prior* prior);

MANYBAYES_C_API manybayes_error* manybayes_prior_get_info(const manybayes_prior* prior, manybayes_prior_info* out);
/// `count` is the length of `out`: the features, or for a matrix their square.
MANYBAYES_C_API manybayes_error* manybayes_prior_mean(const manybayes_prior* prior, double* out, int64_t count);
MANYBAYES_C_API manybayes_error* manybayes_prior_covariance(const manybayes_prior* prior, double* out, int64_t count);
MANYBAYES_C_API manybayes_error* manybayes_prior_precision_factor(const manybayes_prior* prior, double* out,
                                                                  int64_t count);
MANYBAYES_C_API manybayes_error* manybayes_prior_population_numbers(const manybayes_prior* prior, double* out,
                                                                    int64_t count);
MANYBAYES_C_API manybayes_error* manybayes_prior_with_population(const manybayes_prior* prior,
                                                                 const manybayes_doubles* numbers,
                                                                 manybayes_prior** whole);
/// Refuses a prior that has none. A `level` of zero means 0.95.
MANYBAYES_C_API manybayes_error* manybayes_prior_population(const manybayes_prior* prior, double level,
                                                            const manybayes_population* out);
// NOLINTEND(modernize-use-using)

#endif
