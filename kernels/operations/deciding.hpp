#pragma once

#include "manybayes/decisions.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// The decision with the least expected loss under each row's forecast, whose status it has.
///
/// Squared loss gives the mean and the variance. Absolute loss gives the quantile at `too_little / (too_little +
/// too_much)`, and a cost that is infinite for `dof <= 1`. Its two costs are positive, and their sum and ratio finite.
struct Deciding {
  Queries queries;
  Loss loss;
  Decisions out;
};

}  // namespace manybayes::kernels
