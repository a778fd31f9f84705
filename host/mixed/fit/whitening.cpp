// Whitens the common columns, and sets aside those that follow from earlier ones.
#include "host/mixed/fit/whitening.hpp"

#include <algorithm>
#include <cmath>

namespace manybayes::mixed {

Matrix orthonormalise(Matrix& columns, std::vector<Index>& idle) {
  constexpr double least_share = 1e-9;
  Matrix turn = Matrix::Identity(columns.cols(), columns.cols());
  for (Index j = 0; j < columns.cols(); ++j) {
    const double whole = columns.col(j).norm();
    for (Index i = 0; i < j; ++i) {
      const double part = columns.col(i).dot(columns.col(j));
      columns.col(j) -= part * columns.col(i);
      turn.col(j) -= part * turn.col(i);
    }
    const double rest = columns.col(j).norm();
    const bool follows = !(rest > least_share * whole);
    if (follows) idle.push_back(j);
    columns.col(j) *= follows ? 0 : 1 / rest;
    turn.col(j) /= !follows ? rest : whole > 0 ? whole : 1;
  }
  return turn;
}

CommonColumns::CommonColumns(const Problem& problem, std::span<const double> shares)
    : sizes_(problem.common_width), is_dummy_(problem.common_width, true), places_(problem.common_width) {
  const SparseRows& rows = problem.common;
  std::vector<double> filled(problem.common_width);
  double count = 0;
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    count += problem.counts[row];
    for (std::int64_t at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
      sizes_[rows.columns[at]] += shares[row] * rows.values[at] * rows.values[at];
      filled[rows.columns[at]] += problem.counts[row];
      if (rows.values[at] != 1) is_dummy_[rows.columns[at]] = false;
    }
  }
  for (std::int32_t j = 0; j < problem.common_width; ++j) {
    sizes_[j] = std::sqrt(sizes_[j]);
    is_dense_.push_back(filled[j] > count / 2);
    if (sizes_[j] == 0) set_aside(j, Vector::Unit(problem.common_width, j));
  }
  do {
    whiten(problem, shares);
  } while (!find_idle());
  std::ranges::sort(idle_);
}

void CommonColumns::set_aside(std::int32_t column, Vector null) {
  places_[column] = -1;
  idle_.push_back(column);
  double size = 0;
  for (Index j = 0; j < null.size(); ++j) size += std::abs(null[j]) * sizes_[j];
  nulls_.push_back(size > 0 ? Vector(null / size) : std::move(null));
}

void CommonColumns::whiten(const Problem& problem, std::span<const double> shares) {
  const SparseRows& rows = problem.common;
  sparse_.clear();
  dense_.clear();
  for (std::int32_t j = 0; j < problem.common_width; ++j) {
    if (places_[j] < 0) continue;
    std::vector<std::int32_t>& kind = is_dense_[j] ? dense_ : sparse_;
    places_[j] = static_cast<std::int32_t>(kind.size());
    kind.push_back(j);
  }
  Matrix columns = Matrix::Zero(rows.rows(), std::ssize(dense_));
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const double root = std::sqrt(shares[row]);
    for (std::int64_t at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
      const std::int32_t j = rows.columns[at];
      if (is_dense_[j] && places_[j] >= 0) columns(row, places_[j]) = root * rows.values[at];
    }
  }
  std::vector<Index> idle;
  turn_ = orthonormalise(columns, idle).transpose();
  columns.resize(0, 0);
  for (const Index j : idle) {
    Vector null = Vector::Zero(problem.common_width);
    for (Index i = 0; i <= j; ++i) null[dense_[i]] = turn_(j, i);
    set_aside(dense_[j], std::move(null));
  }
  if (!idle.empty()) return whiten(problem, shares);

  const Index size = std::ssize(sparse_) + std::ssize(dense_);
  gram_.setZero(size, size);
  SparseRows one;
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const std::size_t length = rows.starts[row + 1] - rows.starts[row];
    one.columns.clear();
    one.values.clear();
    encode(std::span(rows.columns).subspan(rows.starts[row], length),
           std::span(rows.values).subspan(rows.starts[row], length), 0, one);
    for (std::size_t j = 0; j < one.columns.size(); ++j) {
      const double factor = shares[row] * one.values[j];
      for (std::size_t i = j; i < one.columns.size(); ++i)
        gram_(one.columns[i], one.columns[j]) += factor * one.values[i];
    }
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < j; ++i) gram_(i, j) = gram_(j, i);
  }
}

// Cholesky's method in the order of the table's columns, so that the later of two alike is the idle one.
bool CommonColumns::find_idle() {
  constexpr double least_pivot = 1e-10;
  const auto sparse = static_cast<std::int32_t>(sparse_.size());
  std::vector<std::int32_t> kept;
  Matrix upper = Matrix::Zero(gram_.rows(), gram_.rows());
  for (std::int32_t column = 0; column < std::ssize(places_); ++column) {
    if (places_[column] < 0) continue;
    const std::int32_t own = places_[column] + (is_dense_[column] ? sparse : 0);
    const Index count = std::ssize(kept);
    auto next = upper.col(count);
    for (Index i = 0; i < count; ++i)
      next[i] = (gram_(kept[i], own) - upper.col(i).head(i).dot(next.head(i))) / upper(i, i);
    if (const double pivot = gram_(own, own) - next.head(count).squaredNorm(); pivot > least_pivot) {
      next[count] = std::sqrt(pivot);
      kept.push_back(own);
      continue;
    }
    Vector null = Vector::Zero(std::ssize(places_));
    const auto add = [&](std::int32_t whitened, double weight) {
      if (whitened < sparse) null[sparse_[whitened]] += weight / sizes_[sparse_[whitened]];
      for (Index i = 0; i <= whitened - sparse; ++i) null[dense_[i]] += weight * turn_(whitened - sparse, i);
    };
    add(own, 1);
    for (Index i = count - 1; i >= 0; --i) {
      next[i] /= upper(i, i);
      next.head(i) -= next[i] * upper.col(i).head(i);
      add(kept[i], -next[i]);
    }
    set_aside(column, std::move(null));
  }
  return std::ssize(kept) == gram_.rows();
}

Vector CommonColumns::dummy_precisions() const {
  Vector precisions = Vector::Zero(width());
  for (std::size_t j = 0; j < sparse_.size(); ++j) {
    if (is_dummy_[sparse_[j]]) precisions[static_cast<Index>(j)] = std::pow(sizes_[sparse_[j]], -2);
  }
  return precisions;
}

double CommonColumns::log_determinant() const {
  double sum = 0;
  for (const std::int32_t j : sparse_) sum -= std::log(sizes_[j]);
  for (Index j = 0; j < turn_.rows(); ++j) sum += std::log(turn_(j, j));
  return sum;
}

void CommonColumns::encode(std::span<const std::int32_t> columns, std::span<const double> values, std::int32_t origin,
                           SparseRows& out) const {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const std::int32_t j = columns[k];
    if (!is_dense_[j] && places_[j] >= 0) out.add(origin + places_[j], values[k] / sizes_[j]);
  }
  const std::size_t first = out.values.size();
  for (std::size_t j = 0; j < dense_.size(); ++j) out.add(origin + static_cast<std::int32_t>(sparse_.size() + j), 0);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const std::int32_t place = is_dense_[columns[k]] ? places_[columns[k]] : -1;
    for (Index j = place; place >= 0 && j < turn_.rows(); ++j) out.values[first + j] += turn_(j, place) * values[k];
  }
}

bool CommonColumns::determines(std::span<const std::int32_t> columns, std::span<const double> values) const {
  constexpr double rounding = 1e-7;
  return std::ranges::all_of(nulls_, [&](const Vector& null) {
    double sum = 0;
    double size = 0;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      sum += null[columns[k]] * values[k];
      if (sizes_[columns[k]] > 0) size = std::max(size, std::abs(values[k]) / sizes_[columns[k]]);
    }
    return std::abs(sum) <= rounding * size;
  });
}

}  // namespace manybayes::mixed
