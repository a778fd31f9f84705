// Factors a prior's covariance or precision.
#include "host/models/prior_factor.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Jacobi>
#include <cmath>

#include "host/checks/checks.hpp"

namespace manybayes::detail {
namespace {

using Matrix = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;
using Vector = Eigen::Matrix<long double, Eigen::Dynamic, 1>;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

enum class Form { covariance, precision, precision_factor };

struct Given {
  Form form;
  const char* name;
  const std::vector<double>& values;
};

Given the_one_given(std::string_view call, const Spread& spread) {
  const int count = static_cast<int>(!spread.covariance.empty()) + static_cast<int>(!spread.precision.empty()) +
                    static_cast<int>(!spread.precision_factor.empty());
  if (count != 1) misuse(call, "{} of covariance, precision and precision_factor were given; give one", count);
  if (!spread.covariance.empty()) return {Form::covariance, "covariance", spread.covariance};
  if (!spread.precision.empty()) return {Form::precision, "precision", spread.precision};
  return {Form::precision_factor, "precision_factor", spread.precision_factor};
}

double diagonal_pivot(std::string_view call, const Given& given, double value) {
  if (given.form == Form::precision_factor) return std::abs(value);
  if (given.form == Form::covariance && value <= 0)
    misuse(call, "covariance holds the variance {}, but must be positive definite", value);
  if (value < 0) misuse(call, "precision holds {} on its diagonal, but must be positive definite", value);
  return given.form == Form::covariance ? 1 / std::sqrt(value) : std::sqrt(value);
}

// A matrix that was computed, as by inverting another, is symmetric only up to rounding.
Matrix symmetric_part(std::string_view call, const Given& given, const Matrix& matrix) {
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < i; ++j) {
      if (std::abs(matrix(i, j) - matrix(j, i)) <= 1e-6L * std::sqrt(std::abs(matrix(i, i) * matrix(j, j)))) continue;
      misuse(call, "{} holds {} at ({}, {}) and {} at ({}, {}), but must be symmetric", given.name,
             static_cast<double>(matrix(i, j)), i, j, static_cast<double>(matrix(j, i)), j, i);
    }
  }
  return (matrix + matrix.transpose()) / 2;
}

// Rotations, unlike reflections, leave a triangle that is already one exactly as it is.
Matrix triangularise(Matrix factor) {
  const Eigen::Index order = factor.cols();
  for (Eigen::Index j = 0; j < order; ++j) {
    for (Eigen::Index i = j + 1; i < factor.rows(); ++i) {
      if (factor(i, j) == 0) continue;
      Eigen::JacobiRotation<long double> rotation;
      rotation.makeGivens(factor(j, j), factor(i, j));
      factor.rightCols(order - j).applyOnTheLeft(j, i, rotation.adjoint());
    }
    if (factor(j, j) < 0) factor.row(j) *= -1;
  }
  return factor.topRows(order).triangularView<Eigen::Upper>();
}

// Of the triangle with its columns scaled to unit length, by inverse iteration.
long double smallest_singular_value(const Matrix& triangle) {
  const Matrix scaled = triangle.colwise().normalized();
  if (!(scaled.diagonal().array() > 0).all()) return 0;
  Vector direction = Vector::LinSpaced(scaled.cols(), 1, 2).array().sqrt();
  for (int step = 0; step < 3; ++step) {
    direction.normalize();
    scaled.transpose().triangularView<Eigen::Lower>().solveInPlace(direction);
    scaled.triangularView<Eigen::Upper>().solveInPlace(direction);
  }
  return 1 / std::sqrt(direction.norm());
}

[[noreturn]] void refuse_singular(std::string_view call, const Given& given) {
  misuse(call, "{} {}; for a flat prior on a feature, give a precision whose row and column for it are zero",
         given.name, given.form == Form::precision_factor ? "is singular" : "is not positive definite");
}

Matrix cholesky(std::string_view call, const Given& given, const Matrix& matrix) {
  // A singular matrix that was rounded to double can still have positive pivots, of about the root of epsilon.
  constexpr long double rounding_of_a_square = 3e-8L;
  const Eigen::LLT<Matrix> factored(matrix);
  Matrix triangle = factored.matrixU();
  if (factored.info() != Eigen::Success || !(smallest_singular_value(triangle) > rounding_of_a_square)) {
    refuse_singular(call, given);
  }
  return triangle;
}

Matrix inverse_of(const Matrix& triangle) {
  Matrix inverse = Matrix::Identity(triangle.rows(), triangle.cols());
  for (Eigen::Index j = 0; j < triangle.cols(); ++j) {
    triangle.topLeftCorner(j + 1, j + 1).triangularView<Eigen::Upper>().solveInPlace(inverse.col(j).head(j + 1));
  }
  return inverse;
}

/// The factor for the features in `proper`, which are those that are not flat.
Matrix factor_matrix(std::string_view call, const Given& given, const Matrix& matrix, const std::vector<int>& proper) {
  if (given.form == Form::precision_factor) return triangularise(matrix(Eigen::indexing::all, proper));
  if (given.form == Form::precision) return cholesky(call, given, matrix(proper, proper));
  // Factoring the reversed covariance gives W W' with W upper triangular, and so F = W^-1.
  return inverse_of(cholesky(call, given, matrix.reverse()).transpose().reverse());
}

}  // namespace

std::vector<double> factor_precision(std::string_view call, int features, const Spread& spread) {
  const Given given = the_one_given(call, spread);
  const std::int64_t size = std::ssize(given.values);
  if (size != 1 && size != features && size != std::int64_t{features} * features) {
    misuse(call, "{} has {} numbers, but with {} in mean it needs 1, {} or {}", given.name, size, features, features,
           features * features);
  }
  for (const double value : given.values) {
    if (!std::isfinite(value)) misuse(call, "{} holds {}, but must be finite", given.name, value);
  }

  std::vector<double> packed(kernels::triangle_size(features));
  if (size <= features) {
    for (int j = 0; j < features; ++j) {
      packed[kernels::packed_index(features, j, j)] = diagonal_pivot(call, given, given.values[size == 1 ? 0 : j]);
    }
    return packed;
  }

  Matrix matrix = Eigen::Map<const RowMajor>(given.values.data(), features, features).cast<long double>();
  if (given.form != Form::precision_factor) matrix = symmetric_part(call, given, matrix);
  std::vector<int> proper;
  for (int j = 0; j < features; ++j) {
    if (given.form == Form::covariance || (matrix.col(j).array() != 0).any()) proper.push_back(j);
  }
  if (proper.empty()) return packed;

  const Matrix factor = factor_matrix(call, given, matrix, proper);
  if (!(smallest_singular_value(factor) > kernels::limits_of(Element::float64).smallest_singular_value)) {
    refuse_singular(call, given);
  }
  for (int i = 0; i < std::ssize(proper); ++i) {
    for (int j = i; j < std::ssize(proper); ++j) {
      packed[kernels::packed_index(features, proper[i], proper[j])] = static_cast<double>(factor(i, j));
    }
  }
  return packed;
}

std::vector<double> covariance_of(int features, const std::vector<double>& factor) {
  const auto flat = [&](int j) { return factor[kernels::packed_index(features, j, j)] == 0; };
  Matrix triangle = Matrix::Identity(features, features);
  for (int i = 0; i < features; ++i) {
    for (int j = i; j < features && !flat(i); ++j) triangle(i, j) = factor[kernels::packed_index(features, i, j)];
  }
  const Matrix root = inverse_of(triangle).transpose();
  std::vector<double> covariance;
  for (int i = 0; i < features; ++i) {
    for (int j = 0; j < features; ++j) {
      covariance.push_back(i == j && flat(i) ? HUGE_VAL : static_cast<double>(root.col(i).dot(root.col(j))));
    }
  }
  return covariance;
}

}  // namespace manybayes::detail
