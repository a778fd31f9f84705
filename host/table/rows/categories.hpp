// A categorical feature: which category each cell has, and what the first table's categories are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/table/rows/label_reader.hpp"

namespace manybayes::table {

class Categories {
 public:
  /// If `roles` has none for the column, they are to be found. `asked_for` is false if only its texts made it
  /// categorical. With `settling`, the table also settles whether they are matched by value.
  Categories(const LabelReader::Source& source, const ColumnRoles& roles, bool from_text, bool asked_for,
             bool settling);

  void begin_batch(std::span<const Column> columns, std::int64_t rows, ColumnRoles& roles);
  /// Puts each row's raw id in its `slot`. A row is unusual unless its category has been in one that was used.
  void skim(std::span<const Column> columns, Slice& slice, std::size_t slot, bool queries, Scratch& scratch) const;
  /// Reads the unusual rows. An unknown category is a missing cell in a query, and else a fault.
  void read(std::span<const Column> columns, Slice& slice, std::size_t slot, bool queries, const ColumnRoles& roles);
  /// Tells it of a row that is used.
  void use(double raw_id) { used_[static_cast<std::size_t>(raw_id)] = 1; }
  /// That of the category's text.
  [[nodiscard]] std::uint64_t hash(double raw_id) const { return labels_.hashes()[static_cast<std::size_t>(raw_id)]; }

  [[nodiscard]] bool to_be_found() const { return !known_; }
  /// At the table's end: puts the categories of the used rows in `roles`, or takes the column out if there are none.
  void settle(ColumnRoles& roles, const TableHeader& table);

  /// The category's place among all, or -1.
  [[nodiscard]] std::int64_t place(double raw_id) const { return places_[static_cast<std::size_t>(raw_id)]; }

 private:
  void take_known(const std::vector<std::string>& categories);

  LabelReader::Source source_;
  bool asked_for_;
  bool settling_;
  LabelReader labels_;
  std::optional<Labels> known_;
  std::vector<std::string> own_order_;
  /// For each raw id.
  std::vector<std::int64_t> places_;
  std::vector<std::uint8_t> used_;
  std::vector<std::int64_t> ids_;
};

}  // namespace manybayes::table
