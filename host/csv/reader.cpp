// Gives a CSV file's cells column by column, a block at a time, and splits the next block meanwhile.
#include <array>
#include <deque>
#include <exception>
#include <future>
#include <utility>

#include "host/csv/shape.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"

namespace manybayes {
namespace table {
namespace {

// Apart in memory, as two threads would otherwise contend for their cache lines.
struct alignas(128) Block {
  std::vector<std::vector<std::string_view>> columns;
  std::vector<std::int64_t> lines;
  std::deque<std::string> unescaped;
  /// It comes after the rows, which may have an earlier fault of their own.
  std::exception_ptr fault;
  bool last = false;
};

class CsvReader final : public TableReader {
 public:
  CsvReader(const std::string& path, const CsvOptions& options)
      : options_(options), records_(Input(path, options.encoding)) {}

  TableHeader header(const std::vector<std::string>& required, const ReadOptions& options,
                     const TableListener& listener) override {
    // In order of preference, which matters only for a table of one column.
    const std::string delimiters = options_.delimiter != 0  ? std::string(1, options_.delimiter)
                                   : options.decimal == "," ? ";\t|, "
                                                            : ",;\t| ";
    std::vector<Dialect> dialects;
    for (const char delimiter : delimiters) dialects.push_back({delimiter, options_.backslash_escapes});
    header_ = find_header(records_, required, dialects, listener);
    overlap_ = options.overlap;
    listener_ = &listener;
    return header_.table;
  }

  void select(const std::vector<Selected>& columns) override {
    selected_ = columns;
    has_bare_words_.resize(columns.size());
  }

  bool next(TableBatch& batch) override {
    if (blocks_[current_].fault) std::rethrow_exception(blocks_[current_].fault);
    if (blocks_[current_].last) {
      shape_.conclude(*listener_);
      return false;
    }
    current_ = 1 - current_;
    const Block& block = blocks_[current_];
    ahead_.valid() ? ahead_.get() : read(blocks_[current_]);
    if (overlap_ && !block.last && !block.fault)
      ahead_ = std::async(std::launch::async, [this, other = 1 - current_] { read(blocks_[other]); });
    batch = {.rows = std::ssize(block.lines), .lines = block.lines};
    for (const std::vector<std::string_view>& texts : block.columns) batch.columns.push_back({.texts = texts});
    return true;
  }

 private:
  void read(Block& block) {
    block.columns.resize(selected_.size());
    for (std::vector<std::string_view>& texts : block.columns) texts.clear();
    block.lines.clear();
    block.unescaped.clear();
    try {
      records_.turn_block();
      Split split = records_.peek(header_.dialect, record_);
      block.last = split == Split::no_more;
      if (!block.last && split != Split::complete) throw TableError(records_.describe(split, record_));
      for (; split == Split::complete; split = records_.peek_in_block(header_.dialect, record_)) {
        if (shape_.is_row(record_, records_.line())) add_row(block);
        records_.advance(record_);
      }
    } catch (const TableError&) {
      block.fault = std::current_exception();
    }
    for (const auto& [j, row] : std::exchange(bare_nulls_, {})) {
      if (!has_bare_words_[j]) block.columns[j][row] = {};
    }
  }

  void add_row(Block& block) {
    const std::span<const Cell> cells = std::span(record_.cells).subspan(shape_.row_names());
    auto texts = block.columns.begin();
    for (const Selected& column : selected_) {
      // A cell is absent behind a header's last delimiter.
      const Cell& cell = column.place < cells.size() ? cells[column.place] : absent_cell;
      (texts++)->emplace_back(cell.text.data(), cell.text.size());  // Not by way of the stack, which stalls.
      if (cell.quoted || header_.quoted) heed_quotes(cell, &column - selected_.data(), block);
    }
    block.lines.push_back(records_.line());
  }

  void heed_quotes(const Cell& cell, std::size_t j, Block& block) {
    const bool backslashes = header_.dialect.backslashes;
    if (cell.quoted) {
      if (!backslashes && cell.text.find('"') == std::string_view::npos) return;
      block.columns[j].back() = block.unescaped.emplace_back(cell.unescaped(backslashes));
    } else if (selected_[j].use != Use::hint && !cell.text.empty() && !is_digit(cell.text.back())) {
      if (cell.text == "NA") bare_nulls_.emplace_back(j, block.lines.size());
      if (cell.text != "NA" && !is_one_of(cell.text, {"true", "false"})) has_bare_words_[j] = true;
    }
  }

  static constexpr Cell absent_cell = {};

  CsvOptions options_;
  Records records_;
  CsvHeader header_;
  Shape shape_{header_};
  bool overlap_ = false;
  const TableListener* listener_ = nullptr;
  std::vector<Selected> selected_;
  /// R quotes every text, and leaves a null as a bare NA. These are such cells of the block, by column and row.
  std::vector<std::pair<std::size_t, std::size_t>> bare_nulls_;
  std::vector<bool> has_bare_words_;
  Record record_;
  std::array<Block, 2> blocks_;
  std::size_t current_ = 0;
  /// Last, so that it is waited for before the others are destroyed.
  std::future<void> ahead_;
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
