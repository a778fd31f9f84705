// Dense matrices, held as their columns.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/reference/triangle.hpp"

namespace manybayes::kernels::reference {

using Columns = std::vector<Vector>;

inline Columns columns_of(const Triangle& triangle) {
  Columns columns(triangle.order(), Vector(triangle.order()));
  for (int j = 0; j < triangle.order(); ++j) {
    for (int i = 0; i <= j; ++i) columns[j][i] = triangle(i, j);
  }
  return columns;
}

inline void add_multiple(Vector& to, Wide multiple, const Vector& of) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += multiple * of[i];
}

inline Vector product(const Columns& matrix, const Vector& vector) {
  Vector image(matrix.front().size());
  for (std::size_t j = 0; j < matrix.size(); ++j) {
    if (vector[j] != 0) add_multiple(image, vector[j], matrix[j]);
  }
  return image;
}

inline Columns product(const Columns& left, const Columns& right) {
  Columns images;
  for (const Vector& column : right) images.push_back(product(left, column));
  return images;
}

}  // namespace manybayes::kernels::reference
