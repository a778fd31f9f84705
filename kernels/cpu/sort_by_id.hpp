// Rows in a stable order of their ids.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/runtime/threads.hpp"
#include "manybayes/view.hpp"

namespace manybayes::kernels::cpu {

/// Rows in the order of their ids, and in their own order within an id. Each is one word: id + 1 above the row number.
struct SortedRows {
  const std::uint64_t* words = nullptr;
  int row_bits = 0;

  [[nodiscard]] std::int64_t model(std::int64_t position) const {
    return static_cast<std::int64_t>(words[position] >> row_bits) - 1;
  }

  /// With no words, the rows are in order as they stand.
  [[nodiscard]] std::int64_t row(std::int64_t position) const {
    if (words == nullptr) return position;
    return static_cast<std::int64_t>(words[position] & ((std::uint64_t{1} << row_bits) - 1));
  }
};

/// `space` holds two words for each id, and the result points into it. O(rows), however many models there are.
SortedRows sort_by_id(Threads& threads, const Array& ids, std::int64_t models, std::uint64_t* space);

/// The models whose count is not zero, and the rows that they have in all.
struct SomeModels {
  std::span<const std::uint32_t> counts;
  std::int64_t rows = 0;
};

/// The same for their rows alone. It touches no more of `space` than two words for each of those.
SortedRows sort_by_id(Threads& threads, const Array& ids, const SomeModels& some, std::uint64_t* space);

}  // namespace manybayes::kernels::cpu
