// A model's triangle, as a plain matrix.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/reference/wide.hpp"
#include "manybayes/view.hpp"

namespace manybayes::kernels::reference {

/// A model's R = [U z; 0 r], as a dense matrix in extended precision.
class Triangle {
 public:
  Triangle(int order, const double* packed);
  /// All zeros.
  explicit Triangle(int order) : order_(order), entries_(static_cast<std::size_t>(order) * order) {}

  [[nodiscard]] std::vector<double> packed() const;

  [[nodiscard]] int order() const { return order_; }
  [[nodiscard]] int features() const { return order_ - 1; }
  [[nodiscard]] Wide operator()(int i, int j) const { return entries_[static_cast<std::size_t>(i) * order_ + j]; }
  /// Row by row, with zeros below the diagonal.
  [[nodiscard]] std::span<const Wide> rows() const { return entries_; }

  /// Adds A'A to R'R, where A is row-major with `order` columns.
  void absorb(std::span<const Wide> rows);

  /// U b.
  [[nodiscard]] Vector times(const Vector& b) const;
  /// U^-1 b and U^-T b.
  [[nodiscard]] Vector solve(Vector b) const;
  [[nodiscard]] Vector solve_transposed(Vector b) const;

  /// U^-1 z.
  [[nodiscard]] Vector mean() const;
  /// r.
  [[nodiscard]] Wide residual() const { return entries_.back(); }
  /// log|U|.
  [[nodiscard]] Wide log_determinant() const;
  /// The roots of the diagonal of R'R.
  [[nodiscard]] Vector column_norms() const;
  /// Of U with its columns scaled to unit length.
  [[nodiscard]] Wide smallest_singular_value() const;
  /// Whether U passes both tests of `StateLimits`.
  [[nodiscard]] bool regular(Element state) const;
  /// The second of them: whether no column of U is below `smallest_square`.
  [[nodiscard]] bool long_enough(Element state) const;
  /// Whether the last column is below that limit without being zero.
  [[nodiscard]] bool response_underflows(Element state) const;

 private:
  int order_;
  Vector entries_;
};

/// Over the length of `a`.
Wide dot(const Vector& a, const Vector& b);

}  // namespace manybayes::kernels::reference
