// A table's used columns, read in chunks of a bounded size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/cli/commands.hpp"
#include "host/cli/header.hpp"
#include "host/cli/numbers.hpp"
#include "host/cli/records.hpp"
#include "manybayes/attachments.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::cli {

/// What a row lacks. A key outranks a number.
enum class Gap : std::uint8_t { none, number, key };

struct Chunk {
  /// For each row, `stride` numbers side by side: x, then those of y, the weight and the count that the table has.
  std::vector<double> numbers;
  std::size_t stride = 0;
  /// For each row, one text for each key column.
  std::vector<std::string_view> keys;
  std::vector<Gap> gaps;

  /// What `keys` points into, and where each ends.
  std::string key_text;
  std::vector<std::size_t> key_ends;

  [[nodiscard]] std::size_t rows() const { return gaps.size(); }
};

class Table {
 public:
  /// Reads as far as the header. With no target in `roles`, the table holds queries and may lack the weights.
  Table(const TableOptions& options, const ColumnRoles& roles);

  /// Gives `consume` each chunk in turn, until it returns false. With `overlap`, another thread reads the next chunk
  /// meanwhile. Throws at the first bad cell or record.
  void for_each_chunk(bool overlap, const std::function<bool(Chunk&)>& consume);

  /// Views of a chunk's first `count` rows, with no groups.
  [[nodiscard]] Rows rows_of(const Chunk& chunk, std::size_t count) const;

  [[nodiscard]] const std::string& name() const { return records_.name(); }

 private:
  struct Column {
    std::size_t place = 0;
    /// For weights and counts.
    bool never_negative = false;
  };

  /// Returns whether there may be more.
  bool read_chunk(Chunk& chunk);
  void read_row(Chunk& chunk);
  [[nodiscard]] bool record_is_empty() const;
  void check_width();
  double read_number(const Column& column);
  /// Returns false if the key is empty.
  bool append_key(std::size_t place, Chunk& chunk) const;
  /// For a row that has all its numbers.
  void look_for_totals();
  void report_totals() const;
  void settle_decimal_mark();
  [[nodiscard]] std::string about_cell(std::size_t place) const;

  Records records_;
  Header header_;
  Numbers numbers_;
  bool intercept_;
  std::size_t features_;
  bool seeking_totals_;
  std::vector<Column> number_columns_;
  std::vector<std::size_t> key_places_;
  /// Where they are among a row's numbers.
  std::optional<std::size_t> y_;
  std::optional<std::size_t> weight_;
  std::optional<std::size_t> count_;

  Record record_;
  std::size_t first_width_ = 0;
  std::int64_t empty_rows_ = 0;
  /// The line of the latest row that was used, if it begins with a label such as "Total"; and that label's column.
  std::int64_t totals_line_ = 0;
  std::size_t totals_place_ = 0;
  std::string first_doubt_;
};

}  // namespace manybayes::cli
