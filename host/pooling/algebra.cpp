// The search's products, factorisations and solves, on Eigen.
#include "host/pooling/algebra.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/Jacobi>
#include <algorithm>
#include <cmath>

namespace manybayes::detail::pooling {

Matrix product(const Matrix& left, const Matrix& right) { return left * right; }

Matrix congruent(const Matrix& symmetric, const Matrix& transform) {
  return product(transform.transpose(), product(symmetric, transform));
}

Matrix inverse_of_upper(const Matrix& triangle) {
  Matrix inverse = Matrix::Identity(triangle.rows(), triangle.cols());
  for (Eigen::Index j = 0; j < triangle.cols(); ++j) {
    triangle.topLeftCorner(j + 1, j + 1).triangularView<Eigen::Upper>().solveInPlace(inverse.col(j).head(j + 1));
  }
  return inverse;
}

// Rotations keep the digits of a small column beside a large one, which reflections do not.
Matrix upper_root(const Matrix& a, const Matrix& b) {
  const Eigen::Index order = a.rows();
  Matrix both(order, a.cols() + b.cols());
  both.leftCols(a.cols()) = a;
  both.rightCols(b.cols()) = b;
  for (Eigen::Index i = order - 1; i >= 0; --i) {
    for (Eigen::Index j = 0; j < both.cols(); ++j) {
      if ((j >= i && j < order) || both(i, j) == 0) continue;
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(both(i, i), both(i, j));
      both.topRows(i + 1).applyOnTheRight(i, j, rotation);
      both(i, j) = 0;
    }
    if (both(i, i) < 0) both.col(i) *= -1;
  }
  return both.leftCols(order);
}

void absorb_row(Matrix& triangle, Eigen::RowVectorXd row, Eigen::Index first) {
  for (Eigen::Index i = first; i < triangle.rows(); ++i) {
    if (row[i] == 0) continue;
    const double pivot = std::hypot(triangle(i, i), row[i]);
    const double cosine = triangle(i, i) / pivot;
    const double sine = row[i] / pivot;
    for (Eigen::Index j = i; j < triangle.cols(); ++j) {
      const double above = triangle(i, j);
      triangle(i, j) = cosine * above + sine * row[j];
      row[j] = cosine * row[j] - sine * above;
    }
  }
}

Matrix whitener_of(const Matrix& squares) {
  Matrix whitener = Matrix::Identity(squares.rows(), squares.cols());
  for (Eigen::Index j = 0; j < squares.cols(); ++j) {
    // A little is added to each square, which keeps its rounding from making a pivot negative.
    const double least = squares(j, j) * 1e-13 * static_cast<double>(squares.cols());
    double square = squares(j, j) + least;
    Vector combination = whitener.col(j);
    for (Eigen::Index k = 0; k < j; ++k) {
      const double overlap = whitener.col(k).dot(squares.col(j));
      combination -= overlap * whitener.col(k);
      square -= overlap * overlap;
    }
    if (least > 0) whitener.col(j) = combination / std::sqrt(std::max(square, least));
  }
  return whitener;
}

Spectrum::Spectrum(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
  values = solver.eigenvalues().reverse();
  vectors = solver.eigenvectors().rowwise().reverse();
}

Matrix Spectrum::positive_root() const { return vectors * values.cwiseMax(0).cwiseSqrt().asDiagonal(); }

std::vector<double> packed(const Matrix& upper) {
  std::vector<double> triangle;
  for (Eigen::Index i = 0; i < upper.rows(); ++i) {
    for (Eigen::Index j = i; j < upper.cols(); ++j) triangle.push_back(upper(i, j));
  }
  return triangle;
}

Matrix unpacked_symmetric(const double* triangle, Eigen::Index order) {
  Matrix symmetric(order, order);
  for (Eigen::Index i = 0; i < order; ++i) {
    for (Eigen::Index j = i; j < order; ++j) symmetric(i, j) = symmetric(j, i) = *triangle++;
  }
  return symmetric;
}

Matrix unpacked_upper(const double* triangle, Eigen::Index order) {
  return unpacked_symmetric(triangle, order).triangularView<Eigen::Upper>();
}

}  // namespace manybayes::detail::pooling
