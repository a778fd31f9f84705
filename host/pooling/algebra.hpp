// The dense algebra of the search for a prior. It is compiled once here, as Eigen's kernels are slow to compile.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace manybayes::detail::pooling {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

Matrix product(const Matrix& left, const Matrix& right);
/// T' S T
Matrix congruent(const Matrix& symmetric, const Matrix& transform);
Matrix inverse_of_upper(const Matrix& triangle);

/// The upper triangle F with F F' = A A' + B B' and no negative pivot.
Matrix upper_root(const Matrix& a, const Matrix& b);

/// Adds a row, from column `first` on, to the cross products of an upper triangle.
void absorb_row(Matrix& triangle, Eigen::RowVectorXd row, Eigen::Index first);

/// An upper triangle K for which K' S K is nearly the identity. Where S has a zero column, K is the identity's.
Matrix whitener_of(const Matrix& squares);

/// A symmetric matrix's eigenvalues, largest first, and its eigenvectors as columns.
struct Spectrum {
  explicit Spectrum(const Matrix& symmetric);

  /// The F for which F F' is the matrix with its negative eigenvalues set to zero.
  [[nodiscard]] Matrix positive_root() const;

  Vector values;
  Matrix vectors;
};

/// Between a matrix and its upper triangle, packed as a model's is.
std::vector<double> packed(const Matrix& upper);
Matrix unpacked_upper(const double* triangle, Eigen::Index order);
Matrix unpacked_symmetric(const double* triangle, Eigen::Index order);

}  // namespace manybayes::detail::pooling
