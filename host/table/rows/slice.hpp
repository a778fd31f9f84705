// A few rows of a batch, while their columns are read one after another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "host/table/cells/column.hpp"
#include "host/table/messages.hpp"

namespace manybayes::table {

/// A cell that cannot be used. It is an error, unless its row turns out to be no data.
struct Fault {
  /// Without the row's place.
  std::string message;
  /// The cell holds words, and not a number that is mistyped or out of range.
  bool wordy = false;
};

struct Slice {
  /// Their numbers stay in the cache until the last column has been added.
  static constexpr std::int64_t most_rows = 1024;
  enum Flaw : std::uint8_t { missing_cell = 1, empty_key = 2, faulty = 4 };

  /// In the batch.
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// Row by row.
  double* numbers = nullptr;
  std::size_t stride = 0;
  /// For each row.
  std::vector<std::uint8_t> flaws;
  std::map<std::int64_t, Fault> faults;

  /// Keeps each row's first.
  void refuse(std::int64_t row, const std::string& name, std::string_view cell, std::string_view cause,
              bool wordy = false) {
    flaws[row] |= faulty;
    const auto [fault, is_new] = faults.try_emplace(row, Fault{{}, wordy});
    if (is_new) fault->second.message = fmt::format("column {} holds {}, {}", shown(name), shown(cell), cause);
    fault->second.wordy = fault->second.wordy && wordy;
  }
};

/// Room for one column's texts in a slice.
struct TextSpace {
  std::vector<std::string_view> views;
  std::string storage;

  std::span<const std::string_view> read(const Column& column, std::int64_t first, std::int64_t count) {
    return column.texts(first, count, views, storage);
  }
};

/// Calls `visit(row, text)` for a batch's rows, until it returns false.
template <class Visit>
void for_each_text(const Column& column, std::int64_t rows, Visit visit) {
  TextSpace space;
  for (std::int64_t row = 0; row < rows;) {
    for (const std::string_view text : space.read(column, row, std::min(Slice::most_rows, rows - row))) {
      if (!visit(row++, text)) return;
    }
  }
}

}  // namespace manybayes::table
