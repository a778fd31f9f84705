// The three structs of Arrow's C data interface. Their layout is frozen, so that a reader needs no Arrow library.
#pragma once

#include <cstdint>
#include <utility>

namespace manybayes::python::arrow {

struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* private_data;
};

struct Array {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  Array** children;
  Array* dictionary;
  void (*release)(Array*);
  void* private_data;
};

struct Stream {
  int (*get_schema)(Stream*, Schema*);
  int (*get_next)(Stream*, Array*);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* private_data;
};

/// Gives a schema or an array back to its producer at the end.
template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(Owned&& other) noexcept : Struct(std::exchange<Struct>(other, {})) {}
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace manybayes::python::arrow
