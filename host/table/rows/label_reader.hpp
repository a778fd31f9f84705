// Numbers the distinct cells of key columns or of a categorical one, so that only those need tidying and matching.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "host/table/cells/labels.hpp"
#include "host/table/rows/label_cache.hpp"
#include "host/table/rows/slice.hpp"
#include "manybayes/attachments.hpp"
#include "manybayes/key_index.hpp"

namespace manybayes::table {

class LabelReader {
 public:
  struct Source {
    std::string name;
    /// Among the batch's columns.
    std::size_t column = 0;
  };

  LabelReader(std::vector<Source> sources, const ColumnRoles& roles, bool from_text);

  void begin_batch(std::span<const Column> columns, std::int64_t rows);
  /// Gives the raw ids of the rows from `first`. It may leave -1, as for a new label, and then returns false.
  bool find(std::span<const Column> columns, std::int64_t first, std::span<std::int64_t> ids, Scratch& scratch) const;
  /// Gives those that were left. New labels are numbered in the order of these calls.
  void add(std::span<const Column> columns, std::int64_t first, std::span<std::int64_t> ids);
  /// For a row whose label is not valid: gives it the flaw `if_empty`, or refuses it.
  void judge(std::span<const Column> columns, Slice& slice, std::int64_t row, Slice::Flaw if_empty);
  /// Forgets the labels so far.
  void clear();

  /// The texts as the cells have them.
  [[nodiscard]] const KeyIndex& raw() const { return raw_; }
  /// For each raw id, whether it is a label: not empty, and not refused.
  [[nodiscard]] const std::vector<std::uint8_t>& valid() const { return valid_; }
  /// For each raw id. They are of the texts, so they do not depend on the order of the rows.
  [[nodiscard]] const std::vector<std::uint64_t>& hashes() const { return hashes_; }
  /// The raw id that rows get for this label.
  [[nodiscard]] std::int64_t first_alike(std::int64_t id) const { return first_alike_[id]; }

  /// Adds the columns that hold values to `roles.by_value`.
  void settle(ColumnRoles& roles) const;
  /// How the cells are compared with the labels of models that have these roles.
  [[nodiscard]] std::vector<Likeness> likeness(const ColumnRoles& roles) const;

 private:
  /// Leaves the rows' imprints in the scratch, or none if the cache is not in use.
  void take_imprints(std::span<const Column> columns, std::int64_t first, std::size_t count, Scratch& scratch) const;
  /// Those of one row, or none unless all are given.
  [[nodiscard]] std::span<const Imprint> imprints_of(std::size_t row, const Scratch& scratch) const;
  /// Those of the scratch's sought rows, as a `KeyIndex` takes them.
  std::span<const std::string_view> sought_texts(std::span<const Column> columns, std::int64_t first,
                                                 Scratch& scratch) const;
  /// Takes each new label once.
  void examine(std::span<const Column> columns, std::span<const std::string_view> label);
  /// Labels that are the same once tidied share a raw id, so that a stray space changes no bit of a result.
  std::int64_t find_first_alike(std::span<const std::string_view> label, std::int64_t id);
  /// Why the text is no label: nothing if it is one, and the empty text if it is a null.
  [[nodiscard]] std::optional<std::string> objection(std::string_view text, const Column& column) const;

  std::vector<Source> sources_;
  std::vector<std::string> missing_;
  bool from_text_;
  std::vector<bool> holds_values_;
  KeyIndex raw_;
  /// The tidied forms of the raw labels that are not tidy, and the first raw id of each.
  KeyIndex untidy_;
  std::vector<std::int64_t> first_of_untidy_;
  // For each raw id.
  std::vector<std::int64_t> first_alike_;
  std::vector<std::uint8_t> valid_;
  std::vector<std::uint64_t> hashes_;
  LabelCache cache_;
  bool caching_ = false;
  /// The latest batch's, for their kinds of imprints.
  std::vector<Column> earlier_;
  Scratch scratch_;
};

}  // namespace manybayes::table
