// Asks a data frame for just the columns that are used, and reads them side by side.
#include "python/native/frame_reader.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "python/native/given_column.hpp"

namespace manybayes::python {
namespace {

namespace nb = nanobind;

class FrameReader final : public TableReader {
 public:
  explicit FrameReader(nb::handle frame) : frame_(frame), left_(static_cast<std::int64_t>(nb::len(frame))) {}

  TableHeader header(const std::vector<std::string>& required, const ReadOptions& /*options*/,
                     const TableListener& /*listener*/) override {
    const nb::gil_scoped_acquire locked;
    return {.columns = nb::cast<std::vector<std::string>>(frame_.attr("header")(required))};
  }

  void select(const std::vector<Selected>& columns) override {
    constexpr std::array uses = {"numbers", "labels", "hint"};
    const nb::gil_scoped_acquire locked;
    for (const auto& [place, use] : columns) {
      const nb::object source = frame_.attr("given")(place, uses.at(static_cast<std::size_t>(use)));
      std::optional<GivenColumn>& column = columns_.emplace_back();
      if (!source.is_none() && column.emplace(source).size() != left_)
        throw TableError("the table's columns differ in length");
    }
  }

  // A frame with no rows has one batch, as its columns' types count. The first batch is searched for what the columns
  // hold, so it is short. The others are long, as a dictionary's codes are learned anew in each.
  bool next(TableBatch& batch) override {
    const bool first = !std::exchange(begun_, true);
    if (!first && left_ == 0) return false;
    batch = {.rows = first ? std::min<std::int64_t>(left_, 1 << 16) : left_};
    for (std::optional<GivenColumn>& column : columns_)
      batch.rows = column ? std::min(batch.rows, column->run()) : batch.rows;
    for (std::optional<GivenColumn>& column : columns_)
      batch.columns.push_back(column ? column->take(batch.rows) : Cells());
    left_ -= batch.rows;
    return true;
  }

 private:
  nb::handle frame_;
  std::int64_t left_;
  bool begun_ = false;
  std::deque<std::optional<GivenColumn>> columns_;
};

}  // namespace

std::unique_ptr<TableReader> reader_of(nb::handle source) {
  if (!nb::isinstance<nb::capsule>(source)) return std::make_unique<FrameReader>(source);
  return arrow_reader(inside<ArrowArrayStream>(source, "arrow_array_stream"));
}

}  // namespace manybayes::python
