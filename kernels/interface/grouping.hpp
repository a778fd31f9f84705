// Goes through a call's groups, whose ids or offsets are in host memory.
#pragma once

#include <cstdint>

#include "kernels/interface/array.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// The same groups, with their ids or offsets somewhere else.
inline Groups with_indices(const Groups& groups, const Array& indices) {
  if (groups.kind() == Groups::Kind::uniform) return groups;
  const View<const Index, 1> view(indices);
  return groups.kind() == Groups::Kind::ids ? Groups::ids(view) : Groups::offsets(view);
}

/// Whether ids are from `lowest_id` up to `models`, and offsets rise from 0 to `rows`.
inline bool are_valid(const Groups& groups, std::int64_t rows, std::int64_t models, std::int64_t lowest_id) {
  const Array& indices = groups.indices();
  for (std::int64_t row = 0; groups.kind() == Groups::Kind::ids && row < rows; ++row) {
    if (index_at(indices, row) < lowest_id || index_at(indices, row) >= models) return false;
  }
  if (groups.kind() != Groups::Kind::offsets) return true;
  for (std::int64_t model = 0; model < models; ++model) {
    if (index_at(indices, model) > index_at(indices, model + 1)) return false;
  }
  return index_at(indices, 0) == 0 && index_at(indices, models) == rows;
}

enum class Direction : std::uint8_t { forward, backward };

/// Calls `visit(model, first, end)` for runs of rows of one model, which together are all the rows of valid groups.
template <class Visit>
void for_each_run(const Groups& groups, std::int64_t rows, Visit visit, Direction direction = Direction::forward) {
  const Array& indices = groups.indices();
  const auto for_each_of = [direction](std::int64_t runs, auto visit_run) {
    for (std::int64_t step = 0; step < runs; ++step)
      visit_run(direction == Direction::forward ? step : runs - 1 - step);
  };
  if (groups.kind() == Groups::Kind::ids)
    return for_each_of(rows, [&](std::int64_t row) { visit(index_at(indices, row), row, row + 1); });
  if (rows == 0) return;
  const std::int64_t length = groups.rows_per_model().value_or(rows);
  for_each_of(indices.given() ? indices.shape[0] - 1 : rows / length, [&](std::int64_t model) {
    const std::int64_t first = index_or(indices, model, model * length);
    const std::int64_t end = index_or(indices, model + 1, first + length);
    if (first < end) visit(model, first, end);
  });
}

}  // namespace manybayes::kernels
