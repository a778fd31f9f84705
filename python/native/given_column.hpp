// One column of a table or of keys, in whichever form Python gave it.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/table/arrow.hpp"

namespace manybayes::python {

/// It is read from start to end. Making and destroying one need the GIL, and reading does not.
class GivenColumn {
 public:
  /// Takes one of the forms of manybayes/_columns.py.
  explicit GivenColumn(nanobind::handle source);
  GivenColumn(const GivenColumn&) = delete;
  GivenColumn& operator=(const GivenColumn&) = delete;
  ~GivenColumn() = default;

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Arrow's for its values, or for those of its dictionary.
  [[nodiscard]] std::string_view format() const;
  /// How many of the next rows lie together.
  [[nodiscard]] std::int64_t run();
  /// The next rows, no more than `run`.
  Cells take(std::int64_t count);

 private:
  void take_arrow(nanobind::handle source);
  void take_buffers(nanobind::handle source);
  void take_texts(nanobind::handle source);

  /// Keeps its memory alive.
  nanobind::object source_;
  arrow::Owned<ArrowSchema> schema_;
  std::vector<arrow::Owned<ArrowArray>> chunks_;
  std::string format_;
  std::array<const void*, 2> buffers_ = {};

  // If it has no schema.
  std::string text_;
  std::vector<std::string_view> texts_;
  const std::int64_t* codes_ = nullptr;
  Cells kind_;

  std::int64_t size_ = 0;
  std::size_t chunk_ = 0;
  std::int64_t row_ = 0;
};

/// What a capsule of Arrow's PyCapsule interface holds.
template <class Struct>
Struct* inside(nanobind::handle capsule, const char* name) {
  auto* const content = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (content == nullptr) throw nanobind::python_error();
  if (content->release == nullptr) throw std::invalid_argument("the Arrow data was already released");
  return content;
}

}  // namespace manybayes::python
