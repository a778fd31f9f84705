// The readers of Arrow streams and of columns in memory.
#include <algorithm>
#include <optional>

#include "host/table/arrow.hpp"
#include "host/table/messages.hpp"

namespace manybayes {
namespace table {
namespace {

class ArrowReader final : public TableReader {
 public:
  explicit ArrowReader(ArrowArrayStream* stream) : stream_(stream) {}

  TableHeader header(const std::vector<std::string>& /*required*/, const ReadOptions& /*options*/,
                     const TableListener& /*listener*/) override {
    arrow::check(stream_, stream_.get_schema(&stream_, &schema_));
    if (schema_.format != std::string_view("+s"))
      fail<ColumnTypeError>("the Arrow stream holds one column, and not a table");
    TableHeader table;
    for (const ArrowSchema* column : std::span(schema_.children, schema_.n_children)) {
      table.columns.emplace_back(column->name != nullptr ? column->name : "");
    }
    return table;
  }

  void select(const std::vector<Selected>& columns) override { selected_ = columns; }

  bool next(TableBatch& batch) override {
    array_.reset();
    arrow::check(stream_, stream_.get_next(&stream_, &array_));
    if (array_.release == nullptr) return false;
    batch = {.rows = array_.length};
    for (const Selected& column : selected_) {
      batch.columns.push_back({schema_.children[column.place], array_.children[column.place], array_.offset});
    }
    return true;
  }

 private:
  arrow::Owned<ArrowArrayStream> stream_;
  arrow::Owned<ArrowSchema> schema_;
  arrow::Owned<ArrowArray> array_;
  std::vector<Selected> selected_;
};

class ColumnReader final : public TableReader {
 public:
  explicit ColumnReader(const TableColumns& columns) : columns_(columns) {}

  TableHeader header(const std::vector<std::string>& /*required*/, const ReadOptions& /*options*/,
                     const TableListener& /*listener*/) override {
    TableHeader table;
    for (const TableColumn& column : columns_) {
      const bool mixed = !column.numbers.empty() && (column.codes || !column.texts.empty());
      const auto is_outside = [&](std::int64_t code) { return code < 0 || code >= std::ssize(column.texts); };
      if (mixed || (column.codes && std::ranges::any_of(*column.codes, is_outside))) {
        fail("column {} must have numbers, or else texts and perhaps codes among those", shown(column.name));
      }
      if (column.rows() != columns_.front().rows()) {
        fail("column {} has {} rows, but the first has {}", shown(column.name), column.rows(), columns_.front().rows());
      }
      table.columns.push_back(column.name);
    }
    return table;
  }

  void select(const std::vector<Selected>& columns) override { selected_ = columns; }

  bool next(TableBatch& batch) override {
    const std::size_t rows = std::min<std::size_t>((columns_.empty() ? 0 : columns_.front().rows()) - first_, 1 << 16);
    batch = {.rows = static_cast<std::int64_t>(rows)};
    texts_.resize(selected_.size());
    for (std::size_t j = 0; j < selected_.size() && rows > 0; ++j) {
      const TableColumn& column = columns_[selected_[j].place];
      if (!column.numbers.empty()) {
        batch.columns.push_back({.numbers = std::span(column.numbers).subspan(first_, rows)});
        continue;
      }
      const auto texts = column.codes ? std::span(column.texts) : std::span(column.texts).subspan(first_, rows);
      if (!column.codes || first_ == 0) texts_[j].assign(texts.begin(), texts.end());
      batch.columns.push_back({.texts = texts_[j], .values = column.spelt > CellType::text});
      if (column.codes) batch.columns.back().codes = std::span(*column.codes).subspan(first_, rows);
    }
    first_ += rows;
    return rows > 0;
  }

 private:
  const TableColumns& columns_;
  std::vector<Selected> selected_;
  std::size_t first_ = 0;
  std::vector<std::vector<std::string_view>> texts_;
};

}  // namespace
}  // namespace table

std::unique_ptr<TableReader> arrow_reader(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr)
    throw std::invalid_argument("arrow_reader: the stream is null or was released");
  return std::make_unique<table::ArrowReader>(stream);
}

std::unique_ptr<TableReader> column_reader(const TableColumns& columns) {
  return std::make_unique<table::ColumnReader>(columns);
}

}  // namespace manybayes
