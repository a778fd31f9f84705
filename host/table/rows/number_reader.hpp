// Reads the columns of one table that hold numbers, outcomes or times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/times.hpp"
#include "host/table/rows/slice.hpp"
#include "manybayes/attachments.hpp"

namespace manybayes::table {

struct NumberField {
  enum class Content : std::uint8_t {
    feature,
    number,
    /// Not negative.
    amount,
    /// 0 or 1, or with counts a share.
    outcome,
    share,
    /// A whole number from 0.
    count,
    /// A number in a column that could have held dates.
    time,
    date,
  };

  std::string name;
  /// Among the batch's columns, and among a row's numbers.
  std::size_t column = 0;
  std::size_t slot = 0;
  Content content = Content::number;
  /// That of its numbers so far, which is the empty text for none.
  std::optional<std::string> unit = {};
  /// The models have had the column, with no percent signs.
  bool never_percent = false;
  bool may_be_categories = false;
  /// For `Content::date`.
  Dates dates = Dates();
};

/// One table has one decimal mark. If that is not given, the first number that could have no other shows it.
class NumberReader {
 public:
  NumberReader(const TableHeader& table, const ReadOptions& options, const ColumnRoles& roles,
               const TableListener& listener);

  /// Gives the batch's rows and its columns of numbers, in which to look for the mark if a number leaves it in doubt.
  void begin_batch(std::int64_t rows, std::vector<const Column*> columns);

  /// Fills the field's slot in each row, with NaN for a cell that is not plain. It sets aside the rows whose numbers
  /// the field may not take, but not those that are NaN or huge.
  void skim(const NumberField& field, const Column& column, Slice& slice, TextSpace& space) const;
  /// Reads the unusual rows, and leaves NaN where it gives one a flaw.
  void read(NumberField& field, const Column& column, Slice& slice);

  /// Takes a tidied text.
  [[nodiscard]] bool is_missing(std::string_view text) const;

 private:
  /// Empty, with a `complaint`, if the cell is neither a number nor missing.
  std::optional<double> read_unusual(NumberField& field, std::string_view text, bool values, std::string& complaint);
  std::optional<double> read_amount(NumberField& field, const Amount& amount, std::string& complaint);
  void seek_mark(const Amount& doubtful);
  /// The decimal mark with which a plain number needs no second look, or zero.
  [[nodiscard]] char plain_mark(const NumberField& field, const Column& column) const;
  [[nodiscard]] bool is_marked(const NumberField& field, double value) const;
  void skim_dates(const NumberField& field, std::span<const std::string_view> texts, Slice& slice) const;
  void read_texts(NumberField& field, const Column& column, Slice& slice);
  void check(const NumberField& field, const Column& column, Slice& slice) const;

  const TableHeader& table_;
  const TableListener& listener_;
  std::vector<std::string> missing_texts_;
  std::vector<double> missing_numbers_;
  /// Zero until it is known.
  char mark_;
  bool noted_thousands_ = false;
  std::int64_t batch_rows_ = 0;
  std::vector<const Column*> batch_columns_;
  TextSpace space_;
};

}  // namespace manybayes::table
