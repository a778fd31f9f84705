// The normal equations of all the coefficients, factored sparsely as far as that pays, and then densely.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "host/mixed/fit/dense.hpp"
#include "host/mixed/fit/problem.hpp"

namespace manybayes::mixed {

using SparseVector = std::vector<std::pair<std::int32_t, double>>;

/// H = A'WA + P, where P is the identity for the effects, which come first, and dense for the common columns.
///
/// The columns of the *head* are eliminated one by one as L D L'. Nested groupings fill nothing in, so all of them are
/// there. What crossing has filled in is the *tail*.
class System {
 public:
  struct Shape {
    std::int32_t size = 0;
    /// The first so many columns are one grouping's, and so never tie its levels together.
    std::int32_t apart = 0;
    std::int32_t effects = 0;
    /// Each row has so many effects.
    std::int32_t row_effects = 0;
  };
  /// Is told what the columns until this one need, and how wide a tail that begins there is. It may throw.
  using CheckMemory = std::function<void(double bytes, std::int32_t column, std::int32_t tail)>;

  /// The rows must outlive it. Only their values may change.
  System(const SparseRows& rows, const Shape& shape, const CheckMemory& check);

  [[nodiscard]] Index dense_width() const { return tail_.rows(); }

  /// Returns false if rounding has left H without a factor.
  bool factor(std::span<const double> weights, const Matrix& common_precision);
  /// Of H's first so many rows and columns, which include the effects. Only before `invert`.
  [[nodiscard]] double log_determinant(std::int32_t count) const;
  void solve(Eigen::Ref<Vector> right) const;

  /// Finds those entries of the inverse that L has. With fewer than all columns, it is the inverse of their part of H.
  void invert(std::int32_t count);
  /// An entry of the inverse with `first <= second`, or NaN if L lacks it. It has those within each level.
  [[nodiscard]] double covariance(std::int32_t first, std::int32_t second) const;
  /// The quadratic form in the inverse, of each row and of any vector. `zeros` is left as it was.
  void leverages(std::vector<double>& out) const;
  [[nodiscard]] double variance(const SparseVector& vector, std::vector<double>& zeros) const;
  /// The same with no entry of the inverse in the head, as is needed for levels that no row has together.
  [[nodiscard]] double variance_by_solving(const SparseVector& vector, std::vector<double>& zeros) const;

 private:
  /// An entry of L below the diagonal, by its place in a column of the head.
  struct Use {
    std::int32_t column;
    std::int32_t offset;
  };

  void index_rows();
  void find_pattern(const CheckMemory& check);
  void index_uses();
  [[nodiscard]] std::int64_t first_in_tail(std::int64_t row) const;
  template <class Visit>
  void for_each_use(std::int32_t row, const Visit& visit) const;
  template <class Visit>
  void for_each_use_in_tail(const Visit& visit);
  /// Subtracts a column's part from the later one of that row, whose entry i is `work[i - origin]`.
  void eliminate(Use use, double* work, std::int32_t origin) const;
  /// Passes that later column of the inverse, which is finished, back to it.
  void propagate(Use use, const double* work, std::int32_t origin);

  const SparseRows& rows_;
  Shape shape_;
  std::int32_t head_ = 0;
  /// The rows that have each column of the head, and its place in them.
  std::vector<std::int64_t> row_starts_;
  std::vector<std::int32_t> rows_of_;
  std::vector<std::int32_t> offsets_;
  /// The head's columns of L, with D first in each, and the same entries of the inverse.
  SparseRows lower_;
  std::vector<double> inverse_;
  /// For each row of L, its entries in the head.
  std::vector<std::int64_t> use_starts_;
  std::vector<Use> uses_;
  /// Its factor, and then its inverse.
  Matrix tail_;
  bool inverted_ = false;
};

}  // namespace manybayes::mixed
