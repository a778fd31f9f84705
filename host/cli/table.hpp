// A table's used columns, read in chunks of a bounded size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/cli/header.hpp"
#include "host/cli/numbers.hpp"
#include "host/cli/records.hpp"
#include "host/cli/times.hpp"
#include "manybayes/attachments.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::cli {

struct TableOptions {
  /// "-" is standard input.
  std::string path = {};
  /// Zero leaves either to be found from the table.
  char delimiter = 0;
  char decimal = 0;
  /// Empty for UTF-8.
  std::string encoding = {};
  /// Empty for numbers or ISO 8601.
  std::string time_format = {};
  /// Whether a last row that looks like totals is data.
  bool keep_last_row = false;
};

/// What a row lacks. A key outranks a number.
enum class Gap : std::uint8_t { none, number, key };

struct Chunk {
  /// For each row, `Table::stride` numbers side by side: x, then the other number columns. NaN is a missing cell.
  std::vector<double> numbers;
  /// For each row, one text for each key column.
  std::vector<std::string_view> keys;
  std::vector<Gap> gaps;

  /// What `keys` points into, and where each ends.
  std::string key_text;
  std::vector<std::size_t> key_ends;

  [[nodiscard]] std::size_t rows() const { return gaps.size(); }
};

/// Rows with no gap.
struct UsedRows {
  /// As in `Chunk`.
  std::vector<double> numbers;
  /// Each row's model. Empty if the table has no key columns.
  std::vector<std::int64_t> ids;
};

/// With the intercept.
inline std::int64_t feature_count(const ColumnRoles& roles) {
  return std::ssize(roles.features) + (roles.intercept ? 1 : 0);
}

/// A cell of a column that `Table::rows_of` gave, or 1 if the table has no such column.
inline double value_or_one(const View<const Real, 1>& column, std::int64_t row) {
  return column.given() ? static_cast<const double*>(column.data)[row * column.strides[0]] : 1;
}

class Table {
 public:
  /// Reads as far as the header. With no target in `roles`, the table holds queries, and may lack the weights and
  /// the times.
  Table(const TableOptions& options, const ColumnRoles& roles, Family family = Family::gaussian,
        TimeKind times = TimeKind::undecided);

  /// Gives `consume` each chunk in turn, until it returns false. With `overlap`, another thread reads the next chunk
  /// meanwhile. Throws at the first bad cell or record.
  void for_each_chunk(bool overlap, const std::function<bool(Chunk&)>& consume);

  /// Views of a chunk's numbers, with no groups.
  [[nodiscard]] Rows rows_of(std::span<const double> numbers) const;
  [[nodiscard]] Rows rows_of(const UsedRows& used) const;

  [[nodiscard]] std::size_t stride() const { return number_columns_.size() + (intercept_ ? 1 : 0); }
  [[nodiscard]] bool has_times() const { return time_.has_value(); }
  /// Not while `for_each_chunk` runs.
  [[nodiscard]] TimeKind time_kind() const { return time_kind_; }
  [[nodiscard]] const std::string& name() const { return records_.name(); }

 private:
  enum class Content : std::uint8_t { number, amount, outcome, time };

  struct Column {
    std::size_t place = 0;
    Content content = Content::number;
  };

  /// Returns whether there may be more.
  bool read_chunk(Chunk& chunk);
  void read_row(Chunk& chunk);
  [[nodiscard]] bool record_is_empty() const;
  void check_width();
  /// Returns false if one is missing.
  bool append_numbers(Chunk& chunk);
  double read_number(std::size_t place);
  double read_amount(std::size_t place);
  double read_outcome(std::size_t place);
  double read_time(std::size_t place);
  void decide_time_kind(std::size_t place, std::string_view cell);
  /// Returns false if the key is empty.
  bool append_key(std::size_t place, Chunk& chunk) const;
  void look_for_totals(Gap gap);
  void settle_decimal_mark();
  [[nodiscard]] std::string about_cell(std::size_t place) const;

  Records records_;
  Header header_;
  Numbers numbers_;
  Dates dates_;
  TimeKind time_kind_;
  bool intercept_;
  std::size_t features_;
  bool seeking_totals_;
  std::vector<Column> number_columns_;
  std::vector<std::size_t> key_places_;
  /// Where they are among a row's numbers.
  std::optional<std::size_t> y_;
  std::optional<std::size_t> weight_;
  std::optional<std::size_t> count_;
  std::optional<std::size_t> time_;
  std::optional<std::size_t> logit_offset_;

  Record record_;
  std::size_t first_width_ = 0;
  std::int64_t empty_rows_ = 0;
  /// The line of a row that begins with a label such as "Total", if no complete row has followed it.
  std::int64_t totals_line_ = 0;
  std::string first_doubt_;
};

}  // namespace manybayes::cli
