// The three structs of Arrow's C data interface. Their layout is frozen, so that a reader needs no Arrow library.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "manybayes/table_reader.hpp"

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace manybayes::arrow {

/// In `ArrowSchema::flags`.
inline constexpr std::int64_t dictionary_is_ordered = 1;

/// Gives a schema, an array or a stream back to its producer at the end.
template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  /// Takes it from its earlier owner.
  explicit Owned(Struct* other) : Struct(std::exchange(*other, {})) {}
  Owned(Owned&& other) noexcept : Owned(static_cast<Struct*>(&other)) {}
  ~Owned() { reset(); }

  void reset() {
    if (this->release != nullptr) this->release(this);
    this->release = nullptr;
  }
};

/// Takes what one of the stream's calls returned.
inline void check(ArrowArrayStream& stream, int error) {
  if (error == 0) return;
  const char* const cause = stream.get_last_error(&stream);
  throw TableError(std::string("the Arrow stream could not be read: ") + (cause != nullptr ? cause : "no cause given"));
}

}  // namespace manybayes::arrow
