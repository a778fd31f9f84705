// Factors and solves with Eigen, in long double.
#include "kernels/reference/triangle.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/interface/record.hpp"
#include "kernels/reference/dense.hpp"

namespace manybayes::kernels::reference {

Wide dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), Wide{0}); }

Triangle::Triangle(int order, const double* packed) : Triangle(order) {
  for (int i = 0; i < order_; packed += order_ - i++) std::copy_n(packed, order_ - i, &entries_[i * (order_ + 1L)]);
}

std::vector<double> Triangle::packed() const {
  std::vector<double> values;
  for (int i = 0; i < order_; ++i) {
    for (int j = i; j < order_; ++j) values.push_back(static_cast<double>((*this)(i, j)));
  }
  return values;
}

// The new R is the triangle of the QR factorisation of [R; A].
void Triangle::absorb(std::span<const Wide> rows) {
  using RowMajorMatrix = Eigen::Matrix<Wide, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  if (rows.empty()) return;
  const Eigen::Index count = std::ssize(rows) / order_;
  Eigen::Map<RowMajorMatrix> dense(entries_.data(), order_, order_);
  Dense stacked(order_ + count, order_);
  stacked.topRows(order_) = dense;
  stacked.bottomRows(count) = Eigen::Map<const RowMajorMatrix>(rows.data(), count, order_);

  const Eigen::HouseholderQR<Eigen::Ref<Dense>> in_place(stacked);
  for (int i = 0; i < order_; ++i) {
    const Wide sign = stacked(i, i) < 0 ? -1 : 1;
    for (int j = i; j < order_; ++j) dense(i, j) = sign * stacked(i, j);
  }
}

Vector Triangle::times(const Vector& b) const {
  Vector product(features());
  for (int i = 0; i < features(); ++i) {
    for (int j = i; j < features(); ++j) product[i] += (*this)(i, j) * b[j];
  }
  return product;
}

Vector Triangle::solve(Vector b) const {
  for (int i = features() - 1; i >= 0; --i) {
    Wide rest = b[i];
    for (int j = i + 1; j < features(); ++j) rest -= (*this)(i, j) * b[j];
    b[i] = rest / (*this)(i, i);
  }
  return b;
}

Vector Triangle::solve_transposed(Vector b) const {
  for (int j = 0; j < features(); ++j) {
    Wide rest = b[j];
    for (int i = 0; i < j; ++i) rest -= (*this)(i, j) * b[i];
    b[j] = rest / (*this)(j, j);
  }
  return b;
}

Vector Triangle::mean() const {
  Vector z(features());
  for (int i = 0; i < features(); ++i) z[i] = (*this)(i, features());
  return solve(std::move(z));
}

Wide Triangle::log_determinant() const {
  Wide sum = 0;
  for (int i = 0; i < features(); ++i) sum += std::log((*this)(i, i));
  return sum;
}

Vector Triangle::column_norms() const {
  Vector norms(order_);
  for (int j = 0; j < order_; ++j) {
    Wide squares = 0;
    for (int i = 0; i <= j; ++i) squares += (*this)(i, j) * (*this)(i, j);
    norms[j] = std::sqrt(squares);
  }
  return norms;
}

// The power method on D (U'U)^-1 D, where D holds the column norms: its largest eigenvalue is 1 / sigma^2.
Wide Triangle::smallest_singular_value() const {
  constexpr int steps = 16;
  const Vector norms = column_norms();
  Vector direction(features());
  // No simple relation between columns is orthogonal to this start.
  for (int i = 0; i < features(); ++i) direction[i] = std::sin(1.0 + i * i);

  Wide growth = 1;
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < features(); ++i) direction[i] *= norms[i] / growth;
    direction = solve(solve_transposed(std::move(direction)));
    for (int i = 0; i < features(); ++i) direction[i] *= norms[i];
    growth = std::sqrt(dot(direction, direction));
    if (!std::isfinite(growth)) return 0;
  }
  return 1 / std::sqrt(growth);
}

bool Triangle::regular(Element state) const {
  return long_enough(state) && smallest_singular_value() >= limits_of(state).smallest_singular_value;
}

bool Triangle::long_enough(Element state) const {
  const Vector norms = column_norms();
  const Wide shortest = *std::min_element(norms.begin(), norms.end() - 1);
  return shortest * shortest >= limits_of(state).smallest_square;
}

bool Triangle::response_underflows(Element state) const {
  const Wide length = column_norms().back();
  return length > 0 && length * length < limits_of(state).smallest_square;
}

}  // namespace manybayes::kernels::reference
