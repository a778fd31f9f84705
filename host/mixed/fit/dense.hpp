// The dense algebra of mixed models. Eigen's heavy templates are instantiated once, behind these.
#pragma once

#include <Eigen/Core>

namespace manybayes::mixed {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// Replaces the lower triangle by its Cholesky factor. Returns false if there is none.
bool factor_dense(Matrix& matrix);
/// Takes such a factor.
void solve_dense(const Matrix& factor, Eigen::Ref<Vector> right);
/// Replaces a factor by the whole inverse of the matrix's first rows and columns, and zeros around that.
void invert_dense(Matrix& factor, Index count);

/// Of a symmetric matrix, with the largest value first.
struct Spectrum {
  explicit Spectrum(const Matrix& matrix);
  /// The matrix with the same vectors and other values.
  [[nodiscard]] Matrix with(const Vector& others) const;

  Vector values;
  Matrix vectors;
};

Matrix times(const Matrix& first, const Matrix& second);

}  // namespace manybayes::mixed
