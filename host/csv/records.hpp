// Cuts text into CSV records.
//
// libcsv would not do: it either refuses the quote in `5" nail` or swallows the rows after an unclosed one, and it
// copies every byte of every cell, used or not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "host/csv/input.hpp"

namespace manybayes::table {

/// The least that is read at once.
inline constexpr std::size_t block_bytes = std::size_t{1} << 19;
inline constexpr std::size_t max_record_bytes = std::size_t{16} << 20;
/// A cell takes far more memory than its delimiter does.
inline constexpr std::size_t max_record_cells = std::size_t{1} << 20;

struct Cell {
  /// If `quoted`, what was between the quotes, which is still escaped. Blanks are not trimmed.
  std::string_view text;
  bool quoted = false;

  [[nodiscard]] std::string unescaped(bool backslashes = false) const;
};

struct Dialect {
  /// A space stands for any run of spaces and tabs.
  char delimiter = ',';
  bool backslashes = false;
};

struct Record {
  std::vector<Cell> cells;
  /// Its length and its lines, with its line end.
  std::size_t bytes = 0;
  std::int64_t lines = 0;
};

enum class Split : std::uint8_t {
  complete,
  /// The next cell opens a quote, which the text does not close.
  unclosed_quote,
  /// The next cell opens a quote, and its closing quote is not at the end of a cell.
  stray_quote,
  /// The next cell's quote would close behind a backslash, and before the end of a cell.
  escaped_quote,
  too_many_cells,
  // The last two come only from `Records`.
  too_long,
  no_more,
};

/// Splits the first record of `text`, which must end with a line end: LF, CRLF or CR.
Split split_record(std::string_view text, Dialect dialect, Record& record);

/// Where the first line starts that does so after `place`. `text` must end with a line end.
std::size_t next_line(std::string_view text, std::size_t place);

/// The records of an input, with no more than the longest of them and two blocks in memory.
class Records {
 public:
  explicit Records(Input input);

  /// Splits the next record without moving past it. Its cells are valid until the next `peek`.
  Split peek(Dialect dialect, Record& record);
  /// Moves past complete records.
  void advance(std::size_t bytes, std::int64_t lines);
  /// Adds another block to what is left, if there is one.
  void turn_block();
  /// The whole lines that are in memory, from the next record on. They are valid until the next `peek` or `turn_block`.
  [[nodiscard]] std::string_view lines() const { return {buffer_.data() + start_, end_ - start_}; }
  /// Reads a block of about so many bytes, for `turn_block`. Other threads may use the `lines` meanwhile.
  void read_ahead(std::size_t bytes);
  [[nodiscard]] bool can_read_ahead() const { return more_ && !ahead_.valid(); }
  /// Moves past one line, whatever its quotes, and returns it. `peek` must have found some record or fault there.
  std::string_view skip_line();

  /// Some of the whole lines that follow, from the next record on. They are valid until the next `peek`,
  /// and the cells of the last one are no longer.
  [[nodiscard]] std::string_view lines_ahead();

  /// The message for a fault that `peek` found.
  [[nodiscard]] std::string describe(Split fault, const Record& record) const;

  [[nodiscard]] const std::string& name() const { return input_.name(); }
  /// Where the next record starts, from 1.
  [[nodiscard]] std::int64_t line() const { return line_; }

 private:
  void read_block();

  Input input_;
  std::string buffer_;
  /// The whole lines of `buffer_` that are still to be read.
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  bool more_ = true;
  std::int64_t line_ = 1;
  /// The next block, once it has been asked for. Getting it gives whether there are more, or throws.
  std::future<bool> ahead_;
  std::string next_buffer_;
};

}  // namespace manybayes::table
