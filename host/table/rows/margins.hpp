// Tells the units above a table's rows, and the notes below them, from rows with bad or missing cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/table/rows/slice.hpp"
#include "manybayes/key_index.hpp"

namespace manybayes::table {

/// A row that cannot be used.
struct Incomplete {
  /// In its chunk, and in the table.
  std::size_t row = 0;
  std::int64_t place = 0;
  /// Its raw id, or -1.
  std::int64_t key = -1;
  /// How many of its cells are numbers.
  std::int64_t numbers = 0;
  bool lacks_a_cell = false;
  bool lacks_its_key = false;
  bool dash_for_key = false;
  /// It says "NA" or the like, where a note would be empty.
  bool marked = false;
  std::optional<Fault> fault = {};
  /// An empty row comes before it, where none has parted the rows so far.
  bool apart = false;
};

/// It is told of each row in turn. Whatever is neither a unit nor a note has its fault thrown.
class Margins {
 public:
  /// `is_known` says if the models have a raw key. Each of the `queries` must get its line, so fewer pass for notes.
  Margins(const TableHeader& table, std::function<bool(std::int64_t)> is_known, bool queries)
      : table_(table), is_known_(std::move(is_known)), queries_(queries) {}

  /// Complete rows that follow one another, from one place to another. `keys` has their raw ids, of which the table has
  /// had `all_keys`, or is empty if there are none.
  void add_complete(std::int64_t first_place, std::int64_t last_place, std::int64_t rows,
                    std::span<const std::int64_t> keys, std::int64_t all_keys);
  /// The header has come again, as where files were joined.
  void add_header() { unit_lines_left_ = most_unit_lines; }
  /// Returns true for a line of units.
  bool add_incomplete(Incomplete row);

  /// The latest rows may yet turn out to be notes, so their chunk must not end here.
  [[nodiscard]] bool undecided() const { return !trailing_.empty() && trailing_.size() < most_notes; }
  /// Takes them for rows. With `new_keys`, the raw ids start again from 0.
  void end_chunk(bool new_keys);
  /// At the table's end: the rows of the last chunk that are notes.
  std::vector<std::size_t> notes(const KeyIndex* keys);

 private:
  static constexpr std::size_t most_notes = 100;
  static constexpr std::int64_t most_unit_lines = 3;

  /// Takes the trailing rows for data.
  void settle();
  void throw_fault(const Incomplete& row) const;
  [[nodiscard]] bool is_prose(const KeyIndex& keys, const Incomplete& row) const;

  const TableHeader& table_;
  std::function<bool(std::int64_t)> is_known_;
  bool queries_;
  bool has_rows_ = false;
  bool spaced_ = false;
  std::int64_t latest_place_ = 0;
  /// Raw ids below this have come in a row that is no note.
  std::int64_t data_keys_ = 0;
  std::optional<Incomplete> units_;
  std::int64_t units_key_ = -2;
  std::int64_t unit_lines_left_ = most_unit_lines;
  /// Those since the latest complete row.
  std::vector<Incomplete> trailing_;
};

}  // namespace manybayes::table
