// Gives a CSV file's cells column by column, a block at a time.
//
// All threads split a block's pieces at once, each as if a record started there, and as far as the records are usual.
// One then goes through the pieces in order, and splits again what rested on a wrong guess, or was left.
#include <algorithm>
#include <deque>
#include <exception>
#include <utility>

#include "host/csv/shape.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"
#include "host/table/workers.hpp"

namespace manybayes {
namespace table {
namespace {

// Apart in memory, as two threads would otherwise contend for their cache lines.
struct alignas(128) Piece {
  /// In the block's text. It has the records that start from `start` up to `end`, and has split those before `at`.
  std::size_t start = 0;
  std::size_t end = 0;
  std::size_t at = 0;
  std::int64_t lines_split = 0;
  /// Those of its start, in the file and in the batch.
  std::int64_t first_line = 0;
  std::size_t first_row = 0;

  std::vector<std::vector<std::string_view>> columns;
  /// For each row, from `first_line`.
  std::vector<std::int64_t> lines;
  std::deque<std::string> unescaped;
  /// R quotes every text, and leaves a null as a bare NA. These are such cells, by column and row.
  std::vector<std::pair<std::size_t, std::size_t>> bare_nulls;
  std::vector<bool> has_bare_words;

  void begin(std::size_t place, std::size_t width) {
    start = at = place;
    lines_split = 0;
    columns.resize(width);
    for (std::vector<std::string_view>& texts : columns) texts.clear();
    lines.clear();
    unescaped.clear();
    bare_nulls.clear();
    has_bare_words.assign(width, false);
  }
};

struct alignas(128) OwnRecord : Record {};

class CsvReader final : public TableReader {
 public:
  CsvReader(const std::string& path, const CsvOptions& options)
      : options_(options), records_(Input(path, options.encoding)) {}

  void use_threads(const Context& context) override { context_ = context; }

  TableHeader header(const std::vector<std::string>& required, const ReadOptions& options,
                     const TableListener& listener) override {
    // In order of preference, which matters only for a table of one column.
    const std::string delimiters = options_.delimiter != 0  ? std::string(1, options_.delimiter)
                                   : options.decimal == "," ? ";\t|, "
                                                            : ",;\t| ";
    std::vector<Dialect> dialects;
    for (const char delimiter : delimiters) dialects.push_back({delimiter, options_.backslash_escapes});
    header_ = find_header(records_, required, dialects, listener);
    workers_ = Workers(context_, options);
    own_records_.resize(workers_.count());
    listener_ = &listener;
    return header_.table;
  }

  void select(const std::vector<Selected>& columns) override {
    selected_ = columns;
    has_bare_words_.resize(columns.size());
    columns_.resize(columns.size());
  }

  bool next(TableBatch& batch) override {
    if (fault_) std::rethrow_exception(fault_);
    if (ended_) {
      shape_.conclude(*listener_);
      return false;
    }
    used_pieces_ = 0;
    try {
      split_block();
    } catch (const TableError&) {
      fault_ = std::current_exception();
    }
    join_pieces(batch);
    return true;
  }

 private:
  void split_block() {
    records_.turn_block();
    const Split first = records_.peek(header_.dialect, own_records_.front());
    ended_ = first == Split::no_more;
    if (ended_) return;
    if (first != Split::complete) throw TableError(records_.describe(first, own_records_.front()));

    constexpr std::size_t piece_bytes = std::size_t{1} << 16;
    text_ = records_.lines();
    std::size_t pieces = 0;
    for (std::size_t start = 0; start < text_.size(); start = pieces_[pieces++].end) {
      if (pieces == pieces_.size()) pieces_.emplace_back();
      pieces_[pieces].begin(start, selected_.size());
      pieces_[pieces].end = next_line(text_, start + piece_bytes);
    }
    const std::size_t reads = records_.can_read_ahead() ? 1 : 0;
    workers_.for_each(reads + pieces, [&](std::size_t task, std::size_t worker) {
      if (task < reads) return records_.read_ahead(next_bytes_);
      split(pieces_[task - reads], own_records_[worker], false);
    });

    for (std::size_t at = 0; used_pieces_ < pieces;) {
      Piece& piece = pieces_[used_pieces_++];
      if (piece.start != at || !shape_.settled()) piece.begin(at, selected_.size());
      piece.first_line = records_.line();
      split(piece, own_records_.front(), true);
      records_.advance(piece.at - at, piece.lines_split);
      at = piece.at;
      if (at < piece.end) break;
    }
  }

  // It stops at a record that is faulty or that the block cuts short, which is then the first of the next block.
  void split(Piece& piece, Record& record, bool in_order) {
    while (piece.at < piece.end && split_record(text_.substr(piece.at), header_.dialect, record) == Split::complete) {
      if ((piece.at > 0 && record.bytes > max_record_bytes) || !(in_order || shape_.is_usual(record))) return;
      if (!in_order || shape_.is_row(record, piece.first_line + piece.lines_split)) add_row(record, piece);
      piece.at += record.bytes;
      piece.lines_split += record.lines;
    }
  }

  void add_row(const Record& record, Piece& piece) const {
    const std::span<const Cell> cells = std::span(record.cells).subspan(shape_.row_names());
    auto texts = piece.columns.begin();
    for (const Selected& column : selected_) {
      // A cell is absent behind a header's last delimiter.
      const Cell& cell = column.place < cells.size() ? cells[column.place] : absent_cell;
      (texts++)->emplace_back(cell.text.data(), cell.text.size());  // Not by way of the stack, which stalls.
      if (cell.quoted || header_.quoted) heed_quotes(cell, &column - selected_.data(), piece);
    }
    piece.lines.push_back(piece.lines_split);
  }

  void heed_quotes(const Cell& cell, std::size_t j, Piece& piece) const {
    const bool backslashes = header_.dialect.backslashes;
    if (cell.quoted) {
      if (!backslashes && cell.text.find('"') == std::string_view::npos) return;
      piece.columns[j].back() = piece.unescaped.emplace_back(cell.unescaped(backslashes));
    } else if (selected_[j].use != Use::hint && !cell.text.empty() && !is_digit(cell.text.back())) {
      if (cell.text == "NA") piece.bare_nulls.emplace_back(j, piece.lines.size());
      if (cell.text != "NA" && !is_one_of(cell.text, {"true", "false"})) piece.has_bare_words[j] = true;
    }
  }

  void join_pieces(TableBatch& batch) {
    const auto pieces = std::span(pieces_).first(used_pieces_);
    std::size_t rows = 0;
    for (Piece& piece : pieces) {
      piece.first_row = std::exchange(rows, rows + piece.lines.size());
      for (std::size_t j = 0; j < selected_.size(); ++j)
        has_bare_words_[j] = has_bare_words_[j] || piece.has_bare_words[j];
    }
    lines_.resize(rows);
    for (std::vector<std::string_view>& texts : columns_) texts.resize(rows);
    workers_.for_each(pieces.size(), [&](std::size_t task, std::size_t /*worker*/) {
      Piece& piece = pieces[task];
      for (const auto& [j, row] : piece.bare_nulls) {
        if (!has_bare_words_[j]) piece.columns[j][row] = {};
      }
      for (std::size_t j = 0; j < columns_.size(); ++j)
        std::ranges::copy(piece.columns[j], columns_[j].data() + piece.first_row);
      std::ranges::transform(piece.lines, lines_.data() + piece.first_row,
                             [first = piece.first_line](std::int64_t line) { return first + line; });
    });
    batch = {.rows = std::ssize(lines_), .lines = lines_};
    for (const std::vector<std::string_view>& texts : columns_) batch.columns.push_back({.texts = texts});

    // Enough rows to share among threads, but no more, as a short cell takes far more memory than its text does.
    constexpr std::size_t ample_rows = std::size_t{1} << 15;
    if (rows > 0) next_bytes_ = std::clamp(text_.size() / rows * ample_rows, block_bytes, 8 * block_bytes);
  }

  static constexpr Cell absent_cell = {};

  CsvOptions options_;
  Records records_;
  CsvHeader header_;
  Shape shape_{header_};
  std::optional<Context> context_;
  Workers workers_;
  const TableListener* listener_ = nullptr;
  std::vector<Selected> selected_;
  std::vector<bool> has_bare_words_;
  std::size_t next_bytes_ = block_bytes;
  bool ended_ = false;
  /// It comes after the block's rows, which may have an earlier fault of their own.
  std::exception_ptr fault_;

  // The block's.
  std::string_view text_;
  std::vector<Piece> pieces_;
  std::size_t used_pieces_ = 0;
  /// For each worker.
  std::vector<OwnRecord> own_records_;
  std::vector<std::vector<std::string_view>> columns_;
  std::vector<std::int64_t> lines_;
};

}  // namespace
}  // namespace table

std::unique_ptr<TableReader> csv_reader(const std::string& path, const CsvOptions& options) {
  const char delimiter = options.delimiter;
  if (delimiter == '"' || delimiter == '\r' || delimiter == '\n' || !table::is_ascii({&delimiter, 1})) {
    throw std::invalid_argument("`delimiter` must be an ASCII character other than a quote or a line end");
  }
  return std::make_unique<table::CsvReader>(path, options);
}

std::vector<std::string> csv_cells(std::string_view record) {
  const std::string line = std::string(record) + '\n';
  table::Record split;
  if (table::split_record(line, {}, split) != table::Split::complete || split.bytes != line.size()) {
    table::fail("{} is not a list with commas between its entries", table::shown(record));
  }
  std::vector<std::string> cells;
  cells.reserve(split.cells.size());
  for (const table::Cell& cell : split.cells)
    cells.push_back(table::tidied(cell.unescaped()).value_or(cell.unescaped()));
  return cells;
}

}  // namespace manybayes
