// Which of a table's records are rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "host/csv/header.hpp"
#include "host/csv/records.hpp"

namespace manybayes::table {

/// Holds a table's records to the shape of its header, so that no cell is read as another column's.
class Shape {
 public:
  explicit Shape(const CsvHeader& header) : header_(header) {}

  /// For the record on this line. Returns false if it is empty or may be a note, and throws if it is neither and its
  /// cells do not fit the header.
  bool is_row(const Record& record, std::int64_t line);
  /// While it is `settled`, such a record is a row, and `is_row` need not be told of it.
  [[nodiscard]] bool is_usual(const Record& record) const;
  [[nodiscard]] bool settled() const { return !apart_; }
  /// How many cells come before those that the header names: 1 if the rows have names, as R and pandas print them.
  [[nodiscard]] std::size_t row_names() const { return row_names_; }
  /// At the table's end: says what was ignored.
  void conclude(const TableListener& listener) const;

 private:
  [[nodiscard]] bool fits(const Record& record) const;
  [[nodiscard]] bool starts_with_row_name(const Record& record) const;
  [[nodiscard]] std::string complaint(const Record& record, std::int64_t line) const;
  [[nodiscard]] bool is_note(const Record& record) const;

  const CsvHeader& header_;
  /// Zero before the first row.
  std::size_t first_width_ = 0;
  std::size_t row_names_ = 0;
  /// The first row has a number.
  bool numeric_ = false;
  std::int64_t empty_rows_ = 0;
  /// An empty row or a note has come since the latest row, and one has parted two rows.
  bool apart_ = false;
  bool spaced_ = false;
  std::int64_t notes_ = 0;
  std::int64_t first_note_line_ = 0;
  /// What is wrong with the first note since the latest row, should another row follow.
  std::string if_no_note_;
  std::string warning_;
};

}  // namespace manybayes::table
