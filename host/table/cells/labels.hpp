// Which keys or categories are the same one.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/key_index.hpp"

namespace manybayes::table {

/// How one column's texts are compared with the known ones.
enum class Likeness : std::uint8_t {
  /// As they are tidied, but that 101.0 is 101.
  spelling,
  /// The table holds values, and the known texts were not: 7 finds "007".
  any_spelling,
  /// The known texts stand for values, so each is in its usual spelling.
  value,
};

constexpr Likeness likeness_of(bool known_values, bool given_values) {
  return known_values ? Likeness::value : given_values ? Likeness::any_spelling : Likeness::spelling;
}

/// The keys of the models, or the categories of a feature.
class Labels {
 public:
  explicit Labels(KeyIndex index) : index_(std::move(index)), usual_(index_.columns()) {}
  Labels(const Labels& other) : Labels(other.index_) {}

  [[nodiscard]] const KeyIndex& index() const { return index_; }
  /// Takes labels that are all new.
  void append(KeyIndex more);

  /// The id of a tidied label, or -1. Throws if it could be any of several.
  [[nodiscard]] std::int64_t find(std::span<const std::string_view> label, std::span<const Likeness> likeness) const;
  /// Is every label in its usual spelling, so that only the very same text finds it?
  [[nodiscard]] bool all_usual() const;

 private:
  void catch_up() const;

  KeyIndex index_;
  // The labels in an unusual spelling, under their usual one. They are gathered when first needed.
  mutable std::mutex mutex_;
  mutable std::int64_t gathered_ = 0;
  mutable KeyIndex usual_;
  mutable std::vector<std::vector<std::int64_t>> spellings_;
};

/// A table's labels as the known ones have them.
struct Matches {
  /// For each of the table's, its id or -1. Ids beyond the known ones are those of `fresh`, in order.
  std::vector<std::int64_t> ids;
  KeyIndex fresh;
};

/// `raw` holds the texts of a table's cells. Those that are not `wanted` get -1, and the others must be UTF-8.
Matches match(const Labels& known, const KeyIndex& raw, std::span<const std::uint8_t> wanted,
              std::span<const Likeness> likeness);

/// The text that a cell has as a label.
std::string label_text(std::string_view cell, Likeness likeness);

/// The texts of some labels, as `KeyIndex::insert_many` takes them.
std::vector<std::string_view> texts_of(const KeyIndex& index, std::span<const std::int64_t> ids);
/// For a message.
std::string shown_label(const KeyIndex& index, std::int64_t id);

/// 0, 1, 2 and so on.
std::vector<std::int64_t> first_ids(std::int64_t count);

}  // namespace manybayes::table
