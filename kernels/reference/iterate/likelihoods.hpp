// Each family's log likelihood, by the plain formulas.
#pragma once

#include "kernels/interface/likelihood.hpp"
#include "kernels/reference/wide.hpp"

namespace manybayes::kernels::reference {

/// The means of a row's log likelihood and of its first four derivatives.
struct Expected {
  Wide value = 0;
  Wide slope = 0;
  Wide curvature = 0;
  Wide third = 0;
  Wide fourth = 0;
};

/// For a count of 1, and a linear predictor N(m, v) that includes the offset.
Expected expected_terms(const Likelihood& likelihood, Wide y, Wide weight, Wide m, Wide v);

/// That of a revived row, whose site peaks `lean` beyond m.
Wide typical_response(const Likelihood& likelihood, Wide weight, Wide m, Wide v, Wide lean);

/// A linear predictor that suits so many copies of the row.
Wide suitable_predictor(const Likelihood& likelihood, Wide y, Wide weight, Wide count);

}  // namespace manybayes::kernels::reference
