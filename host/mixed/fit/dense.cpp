// Factors and inverts a wide matrix in place, a panel at a time.
#include "host/mixed/fit/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>

#include "host/mixed/fit/product.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes::mixed {
namespace {

// Wide panels pass through memory less often, but leave more to the slower triangular solves.
Index panel_width(Index size) { return size > 3000 ? 192 : 48; }

}  // namespace

bool factor_dense(Matrix& matrix) {
  const Index size = matrix.rows();
  for (Index first = 0; first < size; first += panel_width(size)) {
    Interruption::check();
    const Index width = std::min(panel_width(size), size - first);
    const Index next = first + width;
    const Index rest = size - next;
    const Eigen::LLT<Matrix> corner(Matrix(matrix.block(first, first, width, width)));
    if (corner.info() != Eigen::Success || !corner.matrixLLT().diagonal().allFinite()) return false;
    matrix.block(first, first, width, width) = corner.matrixLLT();
    if (rest == 0) break;
    Matrix panel = matrix.block(next, first, rest, width);
    corner.matrixU().solveInPlace<Eigen::OnTheRight>(panel);
    matrix.block(next, first, rest, width) = panel;
    const Strided below = {panel.data(), 1, rest};
    subtract({&matrix(next, next), size, rest, rest, width, below, below, true});
  }
  return true;
}

void solve_dense(const Matrix& factor, Eigen::Ref<Vector> right) {
  const Index size = right.size();
  for (Index j = 0; j < size; ++j) {
    right[j] /= factor(j, j);
    right.tail(size - j - 1) -= right[j] * factor.col(j).segment(j + 1, size - j - 1);
  }
  for (Index j = size - 1; j >= 0; --j) {
    right[j] = (right[j] - factor.col(j).segment(j + 1, size - j - 1).dot(right.tail(size - j - 1))) / factor(j, j);
  }
}

void invert_dense(Matrix& factor, Index count) {
  const Index size = factor.rows();
  factor.rightCols(size - count).setZero();
  factor.bottomRows(size - count).setZero();
  for (Index next = count; next > 0; next -= panel_width(size)) {
    Interruption::check();
    const Index first = std::max<Index>(next - panel_width(size), 0);
    const Index width = next - first;
    const Index rest = count - next;
    // With U = L21 / L11 and the inverse Z, Z21 = -Z22 U and Z11 = inverse(L11 L11') - U' Z21.
    Matrix root = Matrix::Identity(width, width);
    const Matrix corner = factor.block(first, first, width, width);
    corner.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(root);
    factor.block(first, first, width, width) = times(root, root.transpose());
    if (rest == 0) continue;
    Matrix minus_u = Matrix::Zero(rest, width);
    subtract({minus_u.data(), rest, rest, width, width, {&factor(next, first), 1, size}, {root.data(), 1, width}});
    const Matrix u = -minus_u;
    const Strided u_transposed = {u.data(), rest, 1};
    factor.block(next, first, rest, width).setZero();
    subtract({&factor(next, first), size, rest, width, rest, {&factor(next, next), 1, size}, u_transposed});
    subtract({&factor(first, first), size, width, width, rest, u_transposed, {&factor(next, first), size, 1}});
    // Rounding that is not symmetric would grow from panel to panel.
    for (Index i = first; i < count; ++i) {
      for (Index j = first; j < std::min(i, next); ++j) factor(j, i) = factor(i, j);
    }
  }
}

Spectrum::Spectrum(const Matrix& matrix) {
  if (matrix.size() == 0) return;
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix);
  values = solver.eigenvalues().reverse();
  vectors = solver.eigenvectors().rowwise().reverse();
}

Matrix Spectrum::with(const Vector& others) const { return times(vectors * others.asDiagonal(), vectors.transpose()); }

Matrix times(const Matrix& first, const Matrix& second) {
  Matrix product = Matrix::Zero(first.rows(), second.cols());
  subtract({product.data(),
            product.rows(),
            product.rows(),
            product.cols(),
            first.cols(),
            {first.data(), 1, first.rows()},
            {second.data(), second.rows(), 1}});
  return -product;
}

}  // namespace manybayes::mixed
