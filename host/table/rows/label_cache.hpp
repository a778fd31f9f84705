// The raw ids of labels that have come before, by their imprints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "host/table/cells/column.hpp"

namespace manybayes::table {

/// A label has `width` imprints, which follow one another. Finding one needs no text.
class LabelCache {
 public:
  explicit LabelCache(std::size_t width) : width_(width) { clear(); }

  void clear();
  /// Beyond this it would take much memory, and gain little.
  [[nodiscard]] bool full() const { return ids_.size() > std::size_t{1} << 19; }

  /// Gives -1 for a label that it lacks, and returns false if there is one.
  bool find(std::span<const Imprint> labels, std::span<std::int64_t> ids) const;
  /// All the label's imprints must be given.
  void add(std::span<const Imprint> label, std::int64_t id);

 private:
  template <class Width>
  bool find(const Imprint* all_labels, std::span<std::int64_t> ids, Width width) const;
  void resize(int bits);

  std::size_t width_;
  /// Each entry's imprints and id. The first entry stands for a free slot, with the id -1.
  std::vector<Imprint> labels_;
  std::vector<std::int64_t> ids_;
  /// Open addressing with linear probing, over the entries' numbers.
  std::vector<std::uint32_t> slots_;
  int bits_ = 0;
  /// Each id is one less than its entry's number, so `ids_` need not be fetched.
  bool numbered_alike_ = true;
};

}  // namespace manybayes::table
