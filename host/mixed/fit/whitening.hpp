// The columns in which a mixed model is solved, so that years, units and near collinearity cost no digits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/mixed/fit/dense.hpp"
#include "host/mixed/fit/problem.hpp"
#include "host/mixed/fit/system.hpp"

namespace manybayes::mixed {

/// Makes the columns orthonormal, in order and in place, and returns the triangle that does so. One that follows from
/// the earlier ones becomes zero, and is listed in `idle`.
Matrix orthonormalise(Matrix& columns, std::vector<Index>& idle);

/// Dummies are only scaled, and so stay sparse. The other columns come after them, and are made orthogonal.
class CommonColumns {
 public:
  /// Each row's `share` of the weight.
  CommonColumns(const Problem& problem, std::span<const double> shares);

  /// How many there are, without the idle ones.
  [[nodiscard]] std::int32_t width() const { return static_cast<std::int32_t>(gram_.rows()); }
  [[nodiscard]] const std::vector<std::int32_t>& idle() const { return idle_; }
  [[nodiscard]] const Matrix& gram() const { return gram_; }
  /// The precision, in these columns, of a unit prior for each dummy.
  [[nodiscard]] Vector dummy_precisions() const;
  [[nodiscard]] double log_determinant() const;

  /// Appends a row's values in these columns, which are numbered from `origin`. Its own columns must rise.
  void encode(std::span<const std::int32_t> columns, std::span<const double> values, std::int32_t origin,
              SparseRows& out) const;
  /// Does it lie among the combinations of the rows?
  [[nodiscard]] bool determines(std::span<const std::int32_t> columns, std::span<const double> values) const;

 private:
  void whiten(const Problem& problem, std::span<const double> shares);
  /// Returns whether it found none.
  bool find_idle();
  void set_aside(std::int32_t column, Vector null);

  /// For each of the table's columns.
  std::vector<double> sizes_;
  std::vector<bool> is_dense_, is_dummy_;
  /// Among the sparse or the dense ones, or -1 if it is idle.
  std::vector<std::int32_t> places_;
  std::vector<std::int32_t> sparse_, dense_, idle_;
  /// Column j is what the j-th dense column adds to each whitened one.
  Matrix turn_;
  Matrix gram_;
  /// For each idle column, a combination that is zero in every row.
  std::vector<Vector> nulls_;
};

}  // namespace manybayes::mixed
