// From the peak of the search for linear models to the prior that callers get.
#pragma once

#include "host/pooling/linear_passes.hpp"

namespace manybayes::detail::pooling {

/// It sets the prior, the evidence and the counts. `population.errors` must be given for every method.
PooledPrior result_of(const LinearPasses& passes, LinearPopulation population, const PoolOptions& options);

}  // namespace manybayes::detail::pooling
