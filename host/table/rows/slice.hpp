// A few rows of a batch, while their columns are read one after another.
//
// Each is read in two steps. Skimming changes nothing but the slice, so all threads do it at once. It takes the cells
// that no rule has a word for, and sets the rows of the others aside as unusual. The rules then go through those rows
// in the table's order, on one thread.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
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

/// Are they all so small that four such factors cannot overflow? NaN is not.
inline bool are_usual(std::span<const double> numbers) {
  // Integers let the compiler use vectors. Those of floats' sizes are in the same order as they, with NaN last.
  constexpr std::uint64_t sizes = UINT64_MAX >> 1;
  constexpr std::uint64_t room = sizes - std::bit_cast<std::uint64_t>(1e70);
  std::uint64_t carries = 0;
#pragma GCC unroll 4
  for (const double number : numbers) carries |= (std::bit_cast<std::uint64_t>(number) & sizes) + room;
  return carries <= sizes;
}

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

  /// Rising. Those that `set_aside` was given, once `list_unusual` has been called.
  std::vector<std::int32_t> unusual;
  /// For each row, unless there is none.
  std::vector<std::uint8_t> aside;

  [[nodiscard]] double* row(std::int64_t place) const { return numbers + place * stride; }
  [[nodiscard]] bool is_aside(std::int64_t row) const { return !aside.empty() && aside[row] != 0; }

  void set_aside(std::int64_t row) {
    aside.resize(count);
    aside[row] = 1;
  }

  void list_unusual() {
    unusual.clear();
    for (std::int32_t row = 0; row < std::ssize(aside); ++row) {
      if (aside[row] != 0) unusual.push_back(row);
    }
  }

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
  /// The rows count from `first`.
  std::span<const std::string_view> read(const Column& column, std::int64_t first, std::span<const std::int32_t> rows) {
    column.texts_of(first, rows, views, storage);
    return views;
  }
};

/// One thread's room for a slice's work.
struct alignas(128) Scratch {
  TextSpace texts;
  // For labels.
  std::vector<Imprint> imprints;
  std::vector<std::int32_t> sought;
  std::vector<TextSpace> parts;
  std::vector<std::string_view> joined;
  std::vector<std::int64_t> found;
  /// For categories.
  std::vector<std::int64_t> ids;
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
