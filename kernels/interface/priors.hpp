// Priors, as backends take them.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/interface/likelihood.hpp"
#include "kernels/interface/record.hpp"

namespace manybayes::kernels {

/// A batch's table of priors. A summary has one entry, which is flat.
struct Priors {
  int features = 0;
  std::vector<PriorTerms> terms;
  /// For each prior, [U0, U0 m0] above the row of its `inner_scale`, packed as a model's triangle is.
  std::vector<double> triangles;
  std::int32_t default_prior = 0;
  Likelihood likelihood = {};

  [[nodiscard]] const double* triangle(std::int64_t prior) const {
    return triangles.data() + prior * triangle_size(features + 1);
  }
};

}  // namespace manybayes::kernels
