// Triangles as Eigen's matrices, in extended precision.
#pragma once

#include <Eigen/Core>

#include "kernels/reference/triangle.hpp"

namespace manybayes::kernels::reference {

using Dense = Eigen::Matrix<Wide, Eigen::Dynamic, Eigen::Dynamic>;
using Column = Eigen::Matrix<Wide, Eigen::Dynamic, 1>;

/// Eigen's blocked products are slow to compile, and gain nothing in this type.
inline Dense times(const Dense& left, const Dense& right) { return left.lazyProduct(right); }

inline Dense dense_of(const Triangle& triangle) {
  return Dense::Map(triangle.rows().data(), triangle.order(), triangle.order()).transpose();
}

/// The triangle with the same cross products.
inline Triangle triangle_of(const Dense& rows) {
  Triangle triangle(static_cast<int>(rows.cols()));
  const Dense by_rows = rows.transpose();
  triangle.absorb({by_rows.data(), static_cast<std::size_t>(by_rows.size())});
  return triangle;
}

}  // namespace manybayes::kernels::reference
