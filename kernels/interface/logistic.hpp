// What every backend does to fit logistic models, and to pool them.
//
// `Batch::iterate` takes each model that gets rows from its triangle [U0 z0] to the w that minimises
//
//     f(w) = 1/2 |U0 w - z0|^2 - sum of count * (y log p + (1 - y) log(1 - p)),      p = sigmoid(x'w + offset)
//
// There U'U is the curvature of f, z = U w and r = 0. The tally's `log_weights` gains -f(w) + log|U0| - log|U|, or
// nothing if U0 has a flat direction. `Absorption`'s rules hold, with a row's offset treated as its x is; and a row
// that passes them all is still bad if its y is outside 0 to 1.
//
//     f has no minimum, which needs a flat direction    The triangle stays as it was, and so reads as unidentified.
//                                                       The rows count in `rows`, and all in `rejected_rows` too.
//     `max_steps` steps do not reach the minimum        The last point stands for w, and `not_converged` is set.
//     no row is absorbed                                Only `latest_rejected` and `rejected_rows` may change.
#pragma once

#include "kernels/interface/record.hpp"
#include "manybayes/view.hpp"

namespace manybayes::kernels {

/// What a kernel reads of the rows.
struct LogisticColumns {
  Array x;
  Array y;
  Array counts;
  Array logit_offsets;
};

/// One pass of the search for a pooled logistic prior N(m, V), over models that have just been fitted to the same rows
/// under it. With x a row in the whitened columns, c its count, p its probability at the mode, and S the posterior
/// covariance, a model has
///
///     H = sum c p (1 - p) x x'        g = sum c (y - p) x        t = sum c p (1 - p) (1 - 2 p) (x'S x) x
///     P = H - H S H                   s = -(t - H S t) / 2
///
/// The gradient of its Laplace evidence is g + s in m, and (g g' + g s' + s g' - P) / 2 in V. The terms in s arise
/// because the curvature moves with the mode.
struct LogisticSums {
  // Where each sum of a `PoolAnswer` starts. The two matrices are packed upper triangles.
  static constexpr int models = 0;
  static constexpr int log_evidence = 1;
  static constexpr int by_mean = 2;
  /// P
  static constexpr int information(int features) { return by_mean + features; }
  /// g g' + g s' + s g'
  static constexpr int scores(int features) { return information(features) + triangle_size(features); }
  static constexpr int size(int features) { return scores(features) + triangle_size(features); }
};

}  // namespace manybayes::kernels
