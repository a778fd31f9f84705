// One pass of the search for a pooled logistic prior N(m, V), over models that have just been fitted to the same rows
// under it. With x a row in the whitened columns, c its count, p its probability at the mode, and S the posterior
// covariance, a model has
//
//     H = sum c p (1 - p) x x'        g = sum c (y - p) x        t = sum c p (1 - p) (1 - 2 p) (x'S x) x
//     P = H - H S H                   s = -(t - H S t) / 2
//
// The gradient of its Laplace evidence is g + s in m, and (g g' + g s' + s g' - P) / 2 in V. The terms in s arise
// because the curvature moves with the mode.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/record.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// What a kernel reads of the rows.
struct LogisticColumns {
  Array x;
  Array y;
  Array counts;
  Array logit_offsets;
};

struct LogisticPoolQuestion {
  Rows rows;
  /// The packed upper triangle W, with a row for each feature, for which X W are the whitened columns.
  std::vector<double> whitening;
  /// The models to sum over, in host memory. Null means all.
  const std::vector<std::int64_t>* ids = nullptr;
};

/// Sums over the models that have absorbed rows, in an order that depends only on the sizes.
struct LogisticPoolAnswer {
  // Where each sum starts. The two matrices are packed upper triangles.
  static constexpr int models = 0;
  static constexpr int log_evidence = 1;
  static constexpr int by_mean = 2;
  /// P
  static constexpr int information(int features) { return by_mean + features; }
  /// g g' + g s' + s g'
  static constexpr int scores(int features) { return information(features) + triangle_size(features); }
  static constexpr int size(int features) { return scores(features) + triangle_size(features); }

  std::vector<double> sums;
};

}  // namespace manybayes::kernels
