// Where a table's rows come from, and the columns in which results go back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/context.hpp"
#include "manybayes/export.hpp"

// Those of Arrow's C data interface.
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

namespace manybayes {

/// A table cannot be used as it is. The message names the place, the cause and, in backquotes, any option that helps.
class MANYBAYES_API TableError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A used column holds lists, structs or the like.
class MANYBAYES_API ColumnTypeError : public TableError {
 public:
  using TableError::TableError;
};

/// Hears how a call on a table goes, on the calling thread. Any of these may be left out, and any may throw.
struct TableListener {
  /// The job goes on, but perhaps not as was meant.
  std::function<void(const std::string& message)> warning = {};
  /// What was counted, ignored or assumed.
  std::function<void(const std::string& message)> note = {};
  std::function<void(std::int64_t further_rows)> rows_read = {};
  /// As `PoolOptions::progress`.
  std::function<void(int step, double log_evidence)> search_step = {};
};

/// How the texts of one table are read.
struct ReadOptions {
  /// "." or ",". Left out, the numbers show it.
  std::string decimal = {};
  /// In the notation of `strptime`, for dates that do not start with the year or name the month.
  std::string time_format = {};
  /// False reads the table on the calling thread alone.
  bool overlap = true;
  /// At most so many of the context's threads read it. Zero means all. Results do not depend on it.
  int threads = 0;
};

/// Some rows of one column, in Arrow's layout, or else as texts or as numbers. It owns nothing.
struct Cells {
  const ArrowSchema* schema = nullptr;
  const ArrowArray* array = nullptr;
  /// Where the rows start in `array`, beyond its own offset.
  std::int64_t offset = 0;
  /// Empty for a null.
  std::span<const std::string_view> texts = {};
  /// NaN for a null.
  std::span<const double> numbers = {};
  /// The texts stand for numbers, truth values or dates.
  bool values = false;
  /// Makes the texts categories, in this order.
  std::optional<std::span<const std::string_view>> categories = {};
  /// If given, row i holds `texts[codes[i]]`, or a null if that code is negative.
  std::span<const std::int64_t> codes = {};
};

struct TableBatch {
  std::int64_t rows = 0;
  /// One for each selected column.
  std::vector<Cells> columns = {};
  /// In a text file, the line that each row starts on.
  std::span<const std::int64_t> lines = {};
};

struct TableHeader {
  /// For messages. It may be empty.
  std::string name = {};
  std::vector<std::string> columns = {};
  /// Its line in a text file, and else zero.
  std::int64_t line = 0;
  /// False where 1.234 may well be a thousand and more.
  bool decimal_points = true;
};

/// A table that is read once, a batch at a time. Its three calls come in this order.
class MANYBAYES_API TableReader {
 public:
  enum class Use : std::uint8_t {
    numbers,
    labels,
    /// Only looked at for a word such as "Total". A reader may leave its `Cells` empty.
    hint,
  };
  struct Selected {
    std::size_t place = 0;
    Use use = Use::numbers;
  };

  virtual ~TableReader() = default;

  /// `required` names the columns that the job cannot do without. The other two arguments outlive the reading.
  virtual TableHeader header(const std::vector<std::string>& required, const ReadOptions& options,
                             const TableListener& listener) = 0;
  /// No place comes twice.
  virtual void select(const std::vector<Selected>& columns) = 0;
  /// Returns false after the last batch. A batch is valid until the next call.
  virtual bool next(TableBatch& batch) = 0;

  /// Comes before the others, if the reader may do its own work on the context's threads.
  virtual void use_threads(const Context& /*context*/) {}
};

/// The last is an instant from a column with a time zone. It is spelt in UTC.
enum class CellType : std::uint8_t { text, integer, real, truth, date, instant, zoned_instant };

/// One column of results, or of a table in memory. It has `numbers` or `texts`.
struct TableColumn {
  std::string name = {};
  /// NaN is undefined.
  std::vector<double> numbers = {};
  /// The empty text is a null.
  std::vector<std::string> texts = {};
  /// If given, row i holds `texts[(*codes)[i]]`.
  std::optional<std::vector<std::int64_t>> codes = {};
  /// Set if the column has `texts`, to what they spell.
  std::optional<CellType> spelt = {};

  [[nodiscard]] std::size_t rows() const { return codes ? codes->size() : numbers.size() + texts.size(); }
  [[nodiscard]] const std::string& text(std::size_t row) const {
    return texts[codes ? static_cast<std::size_t>((*codes)[row]) : row];
  }
};

using TableColumns = std::vector<TableColumn>;

struct CsvOptions {
  /// Zero leaves it to be found. A space stands for any run of spaces and tabs.
  char delimiter = 0;
  /// Any name that iconv knows. Empty for UTF-8.
  std::string encoding = {};
  /// Inside quotes, a backslash makes the next character plain, as Spark and MySQL write.
  bool backslash_escapes = false;
};

/// Reads a file, which may be packed by gzip. Path "-" is standard input. Throws `FileError` if it cannot be opened.
MANYBAYES_API std::unique_ptr<TableReader> csv_reader(const std::string& path, const CsvOptions& options = {});
/// Takes over a stream of record batches, and releases it at the end.
MANYBAYES_API std::unique_ptr<TableReader> arrow_reader(ArrowArrayStream* stream);
/// Reads columns of equal length, which must outlive the reader.
MANYBAYES_API std::unique_ptr<TableReader> column_reader(const TableColumns& columns);

/// The header line, and the other lines. A text that a spreadsheet would run as a formula gets an apostrophe.
MANYBAYES_API std::string csv_header(const TableColumns& columns);
MANYBAYES_API std::string csv_lines(const TableColumns& columns);
/// The trimmed cells of one record with commas between them. Throws `TableError` if it is not one.
MANYBAYES_API std::vector<std::string> csv_cells(std::string_view record);

/// The place of the column with this name, or else with one that differs only in letter case. Throws if two would do.
MANYBAYES_API std::optional<std::size_t> find_column(const std::vector<std::string>& columns, const std::string& name);

/// Puts the texts of `texts.size()` rows there. Values are spelt out in `storage`, which the next call may reuse.
MANYBAYES_API void spell_cells(const Cells& cells, std::span<std::string_view> texts, std::string& storage);
/// The one text of a value, however it is written: "7" for "07" and "7.0". Any other text stays as it is.
MANYBAYES_API std::string usual_spelling(std::string_view text);

}  // namespace manybayes
