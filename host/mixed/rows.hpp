// All that a mixed model keeps of its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "manybayes/context.hpp"

namespace manybayes::mixed {

struct RowSet {
  /// Row by row, each of `Terms::products`.
  std::size_t width = 0;
  std::vector<double> products;
  /// Transformed. With noise it is less the offset, and for `trials` it is their share.
  std::vector<double> y;
  /// How many of the table's rows each stands for.
  std::vector<double> counts;
  /// With noise: the weight times the count.
  std::vector<double> weights;
  /// Without noise, or for queries. They include the logarithm of any exposure.
  std::vector<double> offsets;
  /// The ids in each key column, and then in each of `Terms::factors`.
  std::vector<std::vector<std::int32_t>> labels;
  /// The sum of count * log(weight).
  double log_weights = 0;
  /// Some row's transformed target was below zero.
  bool has_negatives = false;

  [[nodiscard]] std::size_t size() const { return counts.size(); }
  [[nodiscard]] double bytes() const;
  void reserve(std::size_t rows, std::size_t row_width);
  void append(const RowSet& more);
  /// Keeps these rows, in this order.
  void select(std::span<const std::int32_t> rows);
};

/// The distinct labels that rows have in some columns.
struct Levels {
  Levels(const RowSet& rows, std::vector<std::size_t> some);

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(starts.size()) - 1; }
  /// The level of a row from elsewhere, or `size()` if there is none.
  [[nodiscard]] std::int32_t find(const RowSet& others, std::size_t row) const;

  std::vector<std::size_t> columns;
  /// The rows in the order of their labels, and where each level starts among those.
  std::vector<std::int32_t> order;
  std::vector<std::int32_t> starts;
  /// Level by level.
  std::vector<std::int32_t> labels;
};

/// Sorts the rows by their labels. With `linear`, many that agree in all of those become the few rows of their
/// triangle.
void compact(RowSet& rows, bool linear, const Context& context);

}  // namespace manybayes::mixed
