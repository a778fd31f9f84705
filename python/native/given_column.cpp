// Describes Arrow arrays, NumPy arrays and lists as the library's cells.
#include "python/native/given_column.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

namespace manybayes::python {
namespace {

namespace nb = nanobind;

const void* memory_of(nb::handle array) {
  return array.is_none() ? nullptr : nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(array, false).data();
}

void append_key(std::string& text, nb::handle key) {
  if (key.is_none()) return;
  nb::object bytes;
  if (PyUnicode_Check(key.ptr())) {
    // The inverse of how keys are decoded, so that one that is not UTF-8 comes back as it was.
    bytes = nb::steal(PyUnicode_AsEncodedString(key.ptr(), "utf-8", "surrogateescape"));
    if (!bytes.is_valid()) throw nb::python_error();
  } else if (PyBytes_Check(key.ptr())) {
    bytes = nb::borrow(key);
  } else if (PyIndex_Check(key.ptr()) && !PyBool_Check(key.ptr())) {
    return append_key(text, nb::str(nb::handle(nb::int_(key))));
  } else {
    throw nb::type_error(nb::str("a key must be a string, an integer or None, not {!r:.80}").format(key).c_str());
  }
  text.append(PyBytes_AsString(bytes.ptr()), PyBytes_Size(bytes.ptr()));
}

}  // namespace

GivenColumn::GivenColumn(nb::handle source) : source_(nb::borrow(source)) {
  if (nb::hasattr(source, "capsules")) take_arrow(source.attr("capsules"));
  if (nb::hasattr(source, "validity")) take_buffers(source);
  if (nb::hasattr(source, "texts")) take_texts(source);
  for (const ArrowArray& chunk : chunks_) size_ += chunk.length;
}

void GivenColumn::take_arrow(nb::handle source) {
  if (nb::len(source) == 2) {
    static_cast<ArrowSchema&>(schema_) = std::exchange(*inside<ArrowSchema>(source[0], "arrow_schema"), {});
    chunks_.emplace_back(inside<ArrowArray>(source[1], "arrow_array"));
    return;
  }
  arrow::Owned stream(inside<ArrowArrayStream>(source[0], "arrow_array_stream"));
  arrow::check(stream, stream.get_schema(&stream, &schema_));
  do {
    arrow::check(stream, stream.get_next(&stream, &chunks_.emplace_back()));
  } while (chunks_.back().release != nullptr);
  chunks_.pop_back();
}

void GivenColumn::take_buffers(nb::handle source) {
  schema_.format = (format_ = nb::cast<std::string>(source.attr("format"))).c_str();
  buffers_ = {memory_of(source.attr("validity")), memory_of(source.attr("values"))};
  ArrowArray& chunk = chunks_.emplace_back();
  chunk.length = nb::cast<std::int64_t>(source.attr("rows"));
  chunk.null_count = -1;
  chunk.buffers = buffers_.data();
}

void GivenColumn::take_texts(nb::handle source) {
  std::vector<std::size_t> ends = {0};
  for (const nb::handle text : source.attr("texts")) {
    append_key(text_, text);
    ends.push_back(text_.size());
  }
  for (std::size_t i = 1; i < ends.size(); ++i) texts_.emplace_back(text_.data() + ends[i - 1], text_.data() + ends[i]);
  const nb::object codes = source.attr("codes");
  codes_ = static_cast<const std::int64_t*>(memory_of(codes));
  chunks_.emplace_back().length = codes.is_none() ? std::ssize(texts_) : static_cast<std::int64_t>(nb::len(codes));
  kind_.values = nb::cast<bool>(source.attr("are_values"));
  if (nb::cast<bool>(source.attr("are_categories"))) kind_.categories = texts_;
}

std::string_view GivenColumn::format() const {
  return schema_.format == nullptr ? "u" : schema_.dictionary != nullptr ? schema_.dictionary->format : schema_.format;
}

std::int64_t GivenColumn::run() {
  for (; chunk_ + 1 < chunks_.size() && row_ == chunks_[chunk_].length; row_ = 0) ++chunk_;
  return chunks_.empty() ? 0 : chunks_[chunk_].length - row_;
}

Cells GivenColumn::take(std::int64_t count) {
  const std::int64_t first = std::exchange(row_, row_ + count);
  if (chunks_.empty()) return {};
  if (schema_.format != nullptr) return {&schema_, &chunks_[chunk_], first};
  Cells cells = kind_;
  cells.texts = codes_ != nullptr ? std::span(texts_) : std::span(texts_).subspan(first, count);
  if (codes_ != nullptr) cells.codes = {codes_ + first, codes_ + row_};
  return cells;
}

}  // namespace manybayes::python
