// The raw ids of labels that have come before, by their imprints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "host/table/cells/column.hpp"

namespace manybayes::table {

/// A label has `width` imprints, which follow one another. Finding one takes a single visit to memory, and no text.
class LabelCache {
 public:
  explicit LabelCache(std::size_t width) : width_(width) { clear(); }

  void clear();
  /// Beyond this it would take much memory, and gain little.
  [[nodiscard]] bool full() const { return size_ >= std::size_t{1} << 19; }

  /// Gives -1 for a label that it lacks, and returns false if there is one.
  bool find(std::span<const Imprint> labels, std::span<std::int64_t> ids) const;
  /// All the label's imprints must be given.
  void add(std::span<const Imprint> label, std::int64_t id);

 private:
  template <class Width>
  bool find(const Imprint* labels, std::span<std::int64_t> ids, Width width) const;
  void resize(int bits);

  std::size_t width_;
  std::size_t size_ = 0;
  int bits_ = 0;
  /// Open addressing with linear probing. A slot is its id plus one, or zero if it is free, and then its imprints.
  std::vector<std::uint64_t> slots_;
};

}  // namespace manybayes::table
