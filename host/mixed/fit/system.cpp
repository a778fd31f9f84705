// A left-looking sparse Cholesky factorisation that ends in a dense one, and Takahashi's recurrence for its inverse.
#include "host/mixed/fit/system.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/interface/huge_pages.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes::mixed {

System::System(const SparseRows& rows, const Shape& shape, const CheckMemory& check) : rows_(rows), shape_(shape) {
  index_rows();
  find_pattern(check);
  rows_of_.resize(row_starts_[head_]);
  rows_of_.shrink_to_fit();
  index_uses();
  for (std::vector<double>* const values : {&lower_.values, &inverse_}) {
    values->reserve(lower_.columns.size());
    kernels::prefer_huge_pages(values->data(), sizeof(double) * values->capacity());
    values->resize(lower_.columns.size());
  }
  tail_.resize(shape.size - head_, shape.size - head_);
  kernels::prefer_huge_pages(tail_.data(), sizeof(double) * tail_.size());
}

void System::index_rows() {
  row_starts_.assign(shape_.effects + 2, 0);
  offsets_.resize(shape_.effects);
  const auto for_each_effect = [&](auto visit) {
    for (std::int32_t row = 0; row < rows_.rows(); ++row) {
      for (std::int32_t k = 0; k < shape_.row_effects; ++k) visit(row, k, rows_.columns[rows_.starts[row] + k]);
    }
  };
  for_each_effect([&](std::int32_t /*row*/, std::int32_t k, std::int32_t column) {
    ++row_starts_[column + 2];
    offsets_[column] = k;
  });
  std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
  rows_of_.resize(row_starts_.back());
  for_each_effect(
      [&](std::int32_t row, std::int32_t /*k*/, std::int32_t column) { rows_of_[row_starts_[column + 1]++] = row; });
}

// A column has what its rows have, and what the columns have whose first entry it is.
void System::find_pattern(const CheckMemory& check) {
  constexpr std::int64_t dense_speed = 8;  // In the length of a column that takes as long.
  constexpr double entry_bytes = 32;
  std::vector<std::int32_t> seen(shape_.size, -1);
  std::vector<std::int32_t> first_child(shape_.size, -1);
  std::vector<std::int32_t> next_child(shape_.size, -1);
  std::vector<std::int32_t> found;
  const auto add = [&](const SparseRows& from, std::int64_t row, std::int32_t offset) {
    for (std::int64_t at = from.starts[row] + offset; at < from.starts[row + 1]; ++at) {
      if (std::exchange(seen[from.columns[at]], head_) != head_) found.push_back(from.columns[at]);
    }
  };
  for (; head_ < shape_.effects; ++head_) {
    found.clear();
    for (std::int64_t at = row_starts_[head_]; at < row_starts_[head_ + 1]; ++at)
      add(rows_, rows_of_[at], offsets_[head_]);
    for (std::int32_t child = first_child[head_]; child >= 0; child = next_child[child]) add(lower_, child, 1);
    if (head_ >= shape_.apart && dense_speed * std::ssize(found) > shape_.size - head_) break;
    std::ranges::sort(found);
    if (found.size() > 1) next_child[head_] = std::exchange(first_child[found[1]], head_);
    lower_.columns.insert(lower_.columns.end(), found.begin(), found.end());
    lower_.end_row();
    if (head_ % 1024 == 0) check(entry_bytes * std::ssize(lower_.columns), head_, 0);
  }
  const std::int32_t tail = shape_.size - head_;
  check(entry_bytes * std::ssize(lower_.columns) + 8.0 * tail * tail, head_, tail);
}

void System::index_uses() {
  use_starts_.assign(shape_.size + 2, 0);
  const auto for_each_entry = [&](auto visit) {
    for (std::int32_t column = 0; column < head_; ++column) {
      const std::int64_t start = lower_.starts[column];
      for (std::int32_t k = 1; start + k < lower_.starts[column + 1]; ++k)
        visit(lower_.columns[start + k], Use{column, k});
    }
  };
  for_each_entry([&](std::int32_t row, Use /*use*/) { ++use_starts_[row + 2]; });
  std::partial_sum(use_starts_.begin(), use_starts_.end(), use_starts_.begin());
  uses_.resize(use_starts_.back());
  for_each_entry([&](std::int32_t row, Use use) { uses_[use_starts_[row + 1]++] = use; });
}

std::int64_t System::first_in_tail(std::int64_t row) const {
  std::int64_t at = rows_.starts[row];
  while (at < rows_.starts[row + 1] && rows_.columns[at] < head_) ++at;
  return at;
}

// The entries of one row of L lie far apart, so those that come soon are fetched meanwhile.
template <class Visit>
void System::for_each_use(std::int32_t row, const Visit& visit) const {
  const std::int64_t end = use_starts_[row + 1];
  for (std::int64_t k = use_starts_[row]; k < end; ++k) {
    if (k + 8 < end) __builtin_prefetch(&lower_.starts[uses_[k + 8].column]);
    if (k + 3 < end) {
      const std::int64_t* const starts = &lower_.starts[uses_[k + 3].column];
      __builtin_prefetch(&lower_.values[starts[0]]);
      for (std::int64_t at = starts[0] + uses_[k + 3].offset; at < starts[1]; at += 8) {
        __builtin_prefetch(&lower_.columns[at]);
        __builtin_prefetch(&lower_.values[at]);
        if (inverted_) __builtin_prefetch(&inverse_[at]);
      }
    }
    visit(uses_[k]);
  }
}

// Column by column of the head while the tail fits in the cache, and else of the tail.
template <class Visit>
void System::for_each_use_in_tail(const Visit& visit) {
  constexpr Index most_cached = 600;
  for (std::int32_t column = 0; tail_.rows() <= most_cached && column < head_; ++column) {
    const std::int64_t start = lower_.starts[column];
    for (std::int32_t k = 1; start + k < lower_.starts[column + 1]; ++k) {
      if (const std::int32_t row = lower_.columns[start + k]; row >= head_)
        visit(Use{column, k}, &tail_(0, row - head_));
    }
  }
  for (std::int32_t row = head_; tail_.rows() > most_cached && row < shape_.size; ++row) {
    Interruption::check();
    for_each_use(row, [&](Use use) { visit(use, &tail_(0, row - head_)); });
  }
}

void System::eliminate(Use use, double* work, std::int32_t origin) const {
  const std::int32_t* const rows = lower_.columns.data();
  const double* const values = lower_.values.data();
  const std::int64_t start = lower_.starts[use.column];
  const std::int64_t end = lower_.starts[use.column + 1];
  const double factor = values[start] * values[start + use.offset];
  for (std::int64_t at = start + use.offset; at < end; ++at) work[rows[at] - origin] -= factor * values[at];
}

bool System::factor(std::span<const double> weights, const Matrix& common_precision) {
  inverted_ = false;
  const auto add_row = [&](std::int64_t row, std::int64_t from, double* work, std::int32_t origin) {
    const double factor = weights[row] * rows_.values[from];
    for (std::int64_t at = from; at < rows_.starts[row + 1]; ++at)
      work[rows_.columns[at] - origin] += factor * rows_.values[at];
  };
  std::vector<double> work(shape_.size);
  for (std::int32_t column = 0; column < head_; ++column) {
    for (std::int64_t k = row_starts_[column]; k < row_starts_[column + 1]; ++k) {
      add_row(rows_of_[k], rows_.starts[rows_of_[k]] + offsets_[column], work.data(), 0);
    }
    for_each_use(column, [&](Use use) { eliminate(use, work.data(), 0); });
    const double pivot = 1 + work[column];
    if (!(pivot > 0 && std::isfinite(pivot))) return false;
    for (std::int64_t at = lower_.starts[column]; at < lower_.starts[column + 1]; ++at) {
      lower_.values[at] = std::exchange(work[lower_.columns[at]], 0) / pivot;
    }
    lower_.values[lower_.starts[column]] = pivot;
  }
  tail_.setIdentity();
  tail_.bottomRightCorner(common_precision.rows(), common_precision.cols()) = common_precision;
  for (std::int64_t row = 0; row < rows_.rows(); ++row) {
    for (std::int64_t at = first_in_tail(row); at < rows_.starts[row + 1]; ++at) {
      add_row(row, at, &tail_(0, rows_.columns[at] - head_), head_);
    }
  }
  for_each_use_in_tail([&](Use use, double* column) { eliminate(use, column, head_); });
  return factor_dense(tail_);
}

double System::log_determinant(std::int32_t count) const {
  long double sum = 0;
  for (std::int32_t j = 0; j < head_; ++j) sum += std::log(lower_.values[lower_.starts[j]]);
  for (std::int32_t j = 0; j < count - head_; ++j) sum += 2 * std::log(tail_(j, j));
  return static_cast<double>(sum);
}

void System::solve(Eigen::Ref<Vector> right) const {
  for (std::int32_t column = 0; column < head_; ++column) {
    const double value = right[column];
    for (std::int64_t at = lower_.starts[column] + 1; value != 0 && at < lower_.starts[column + 1]; ++at) {
      right[lower_.columns[at]] -= lower_.values[at] * value;
    }
  }
  if (inverted_) {
    Vector product = Vector::Zero(tail_.rows());
    for (Index j = 0; j < product.size(); ++j) {
      if (right[head_ + j] != 0) product += right[head_ + j] * tail_.col(j);
    }
    right.tail(product.size()) = product;
  } else {
    solve_dense(tail_, right.tail(tail_.rows()));
  }
  for (std::int32_t column = head_ - 1; column >= 0; --column) {
    double value = right[column] / lower_.values[lower_.starts[column]];
    for (std::int64_t at = lower_.starts[column] + 1; at < lower_.starts[column + 1]; ++at) {
      value -= lower_.values[at] * right[lower_.columns[at]];
    }
    right[column] = value;
  }
}

void System::propagate(Use use, const double* work, std::int32_t origin) {
  const std::int32_t* const rows = lower_.columns.data();
  const double* const values = lower_.values.data();
  double* const inverse = inverse_.data();
  const std::int64_t own = lower_.starts[use.column] + use.offset;
  const std::int64_t end = lower_.starts[use.column + 1];
  const double factor = values[own];
  double sum = factor * work[rows[own] - origin];
  for (std::int64_t at = own + 1; at < end; ++at) {
    const double entry = work[rows[at] - origin];
    sum += values[at] * entry;
    inverse[at] -= factor * entry;
  }
  inverse[own] -= sum;
}

void System::invert(std::int32_t count) {
  invert_dense(tail_, count - head_);
  inverted_ = true;
  inverse_.assign(lower_.values.size(), 0);
  for_each_use_in_tail([&](Use use, const double* column) { propagate(use, column, head_); });
  std::vector<double> work(shape_.size);
  for (std::int32_t column = head_ - 1; column >= 0; --column) {
    const std::int64_t start = lower_.starts[column];
    double diagonal = 1 / lower_.values[start];
    for (std::int64_t at = start + 1; at < lower_.starts[column + 1]; ++at) {
      diagonal -= lower_.values[at] * inverse_[at];
      work[lower_.columns[at]] = inverse_[at];
    }
    work[column] = inverse_[start] = diagonal;
    for_each_use(column, [&](Use use) { propagate(use, work.data(), 0); });
  }
}

double System::covariance(std::int32_t first, std::int32_t second) const {
  if (first >= head_) return tail_(second - head_, first - head_);
  const auto end = lower_.columns.begin() + lower_.starts[first + 1];
  const auto found = std::lower_bound(lower_.columns.begin() + lower_.starts[first], end, second);
  return found != end && *found == second ? inverse_[found - lower_.columns.begin()] : NAN;
}

void System::leverages(std::vector<double>& out) const {
  out.assign(rows_.rows(), 0);
  const auto add_row = [&](std::int64_t row, std::int64_t from, const double* work, std::int32_t origin) {
    double sum = rows_.values[from] * work[rows_.columns[from] - origin] / 2;
    for (std::int64_t at = from + 1; at < rows_.starts[row + 1]; ++at)
      sum += rows_.values[at] * work[rows_.columns[at] - origin];
    out[row] += 2 * rows_.values[from] * sum;
  };
  std::vector<double> work(shape_.size);
  for (std::int32_t column = 0; column < head_; ++column) {
    for (std::int64_t at = lower_.starts[column]; at < lower_.starts[column + 1]; ++at)
      work[lower_.columns[at]] = inverse_[at];
    for (std::int64_t k = row_starts_[column]; k < row_starts_[column + 1]; ++k) {
      add_row(rows_of_[k], rows_.starts[rows_of_[k]] + offsets_[column], work.data(), 0);
    }
  }
  for (std::int64_t row = 0; row < rows_.rows(); ++row) {
    for (std::int64_t at = first_in_tail(row); at < rows_.starts[row + 1]; ++at) {
      add_row(row, at, &tail_(0, rows_.columns[at] - head_), head_);
    }
    out[row] = std::max(out[row], 0.0);
  }
}

double System::variance(const SparseVector& vector, std::vector<double>& zeros) const {
  double sum = 0;
  double size = 0;
  for (std::size_t j = 0; j < vector.size() && !std::isnan(sum); ++j) {
    for (std::size_t i = 0; i <= j; ++i) {
      const auto [first, second] = std::minmax(vector[i].first, vector[j].first);
      const double part = (i == j ? 1 : 2) * vector[i].second * vector[j].second * covariance(first, second);
      sum += part;
      size += std::abs(part);
    }
  }
  // A level that is known far better than its population would lose its digits here.
  return sum >= 1e-5 * size ? sum : variance_by_solving(vector, zeros);
}

// Only the columns that the vector reaches are visited. One may be listed twice, and is zero the second time.
double System::variance_by_solving(const SparseVector& vector, std::vector<double>& zeros) const {
  zeros.resize(shape_.size);
  std::vector<std::int32_t> heap;
  SparseVector rest;
  rest.reserve(vector.size());
  const auto add = [&](std::int32_t column, double value) {
    const bool listed = zeros[column] != 0;
    zeros[column] += value;
    if (listed) return;
    if (column >= head_) return void(rest.emplace_back(column - head_, 0));
    heap.push_back(column);
    std::ranges::push_heap(heap, std::greater());
  };
  for (const auto& [column, value] : vector) add(column, value);
  double sum = 0;
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, std::greater());
    const std::int32_t column = heap.back();
    heap.pop_back();
    const double value = std::exchange(zeros[column], 0);
    sum += value * value / lower_.values[lower_.starts[column]];
    for (std::int64_t at = lower_.starts[column] + 1; value != 0 && at < lower_.starts[column + 1]; ++at) {
      add(lower_.columns[at], -lower_.values[at] * value);
    }
  }
  for (auto& [column, value] : rest) value = std::exchange(zeros[head_ + column], 0);
  for (std::size_t j = 0; j < rest.size(); ++j) {
    const double* const column = &tail_(0, rest[j].first);
    double inner = rest[j].second * column[rest[j].first] / 2;
    for (std::size_t i = 0; i < j; ++i) inner += rest[i].second * column[rest[i].first];
    sum += 2 * rest[j].second * inner;
  }
  return std::max(sum, 0.0);
}

}  // namespace manybayes::mixed
