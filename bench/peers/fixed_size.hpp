// What the peers of fixed size share.
#pragma once

#include <libxsmm.h>

#include <Eigen/Core>
#include <stdexcept>

namespace bench::peers {

template <int D>
using Square = Eigen::Matrix<double, D, D>;
template <int D>
using Vector = Eigen::Matrix<double, D, 1>;
/// Row-major rows, seen column-major.
template <int D>
using Columns = Eigen::Matrix<double, D, Eigen::Dynamic>;

/// Leaves out the upper right block, so that at eight features the sums still fit in sixteen registers.
template <int D, class Column, class Row>
EIGEN_ALWAYS_INLINE void add_outer_product(const Column& column, const Row& row, Square<D>& sum) {
  constexpr int left = std::min(D, 4);
  sum.template leftCols<left>().noalias() += column * row.template head<left>().transpose();
  if constexpr (constexpr int right = D - left; right > 0) {
    sum.template bottomRightCorner<right, right>().noalias() +=
        column.template tail<right>() * row.template tail<right>().transpose();
  }
}

/// LIBXSMM's kernel for `C = A op(B) + keep * C`, where C is m x n and all three are dense and column-major.
inline libxsmm_dmmfunction jit_product(int m, int n, int k, int flags, double keep) {
  const int b_rows = flags == LIBXSMM_GEMM_FLAG_TRANS_B ? n : k;
  const int prefetch = LIBXSMM_PREFETCH_NONE;
  const double one = 1;
  const auto kernel = libxsmm_dmmdispatch(m, n, k, &m, &b_rows, &m, &one, &keep, &flags, &prefetch);
  if (kernel == nullptr) throw std::runtime_error("LIBXSMM has no kernel for this shape on this processor");
  return kernel;
}

}  // namespace bench::peers
