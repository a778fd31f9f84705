// `Batch::absorb_logistic` takes each model that gets rows from its triangle [U0 z0] to the w that minimises
//
//     f(w) = 1/2 |U0 w - z0|^2 - sum of count * (y log p + (1 - y) log(1 - p)),      p = sigmoid(x'w + offset)
//
// There U'U is the curvature of f, z = U w and r = 0. The tally's `log_weights` gains -f(w) + log|U0| - log|U|, or
// nothing if U0 has a flat direction. `Absorption`'s rules hold, with a row's offset treated as its x is; and a row
// that passes them all is still invalid if its y is outside 0 to 1.
//
//     f has no minimum, which needs a flat direction    The triangle stays as it was, and so reads as unidentified.
//                                                       The rows count in `rows`, and all in `rejected_rows` too.
//     `max_steps` steps do not reach the minimum        The last point stands for w, and `not_converged` is set.
//     no row is absorbed                                Only `latest_rejected` and `rejected_rows` may change.
#pragma once

#include "kernels/small/actions.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// A query's logit is Normal, with the mean and the epistemic variance that `Batch::predict` gives, and its offset
/// added. An offset that is not finite makes the row `invalid_data`. A y outside 0 to 1 has a NaN log density.
///
/// With `options.draws`, every row averages over the same standard normals: the first that many of `Purpose::average`
/// in draw 0 of stream 0. The interval, the quantile and the exceedance stay exact.
struct LogisticPrediction {
  Queries queries;
  Predictions out;
  PredictOptions options = {};
  ActionChoice choice = {};
};

}  // namespace manybayes::kernels
