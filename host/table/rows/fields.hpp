// The used columns of one table, and how each becomes part of a row of numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/table/rows/categories.hpp"
#include "host/table/rows/number_reader.hpp"
#include "host/table/rows/selection.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::table {

/// Where a row's numbers lie: the features, and then the others.
struct RowLayout {
  std::size_t features = 0;
  std::size_t others = 0;
  /// Among the others.
  std::optional<std::size_t> y, weight, count, time, logit_offset, exposure;

  [[nodiscard]] std::size_t stride() const { return features + others; }
  /// Views of whole rows, with no groups.
  [[nodiscard]] Rows rows_of(std::span<const double> numbers) const;
};

/// All but the keys. A row has one number for each feature, which for a categorical one is a raw id until `widen`.
class Fields {
 public:
  Fields(Selection& selection, const Request& request);

  /// Decides what the columns hold, as far as that is still open.
  void begin_batch(std::span<const Column> columns, std::int64_t rows);
  /// Comes last, as it lists the slice's unusual rows.
  void skim(std::span<const Column> columns, Slice& slice, Scratch& scratch) const;
  /// Reads those rows.
  void read(std::span<const Column> columns, Slice& slice);
  /// Tells it of an unusual row that is used.
  void use(const double* row);
  /// That of a row's categories.
  [[nodiscard]] std::uint64_t hash(const double* row) const;
  /// At the table's end.
  void settle();

  /// How many of a row's cells were read as numbers or dates.
  [[nodiscard]] std::int64_t numbers_in(const double* row) const;
  [[nodiscard]] const RowLayout& layout() const { return layout_; }
  [[nodiscard]] ColumnRoles& roles() { return roles_; }

  [[nodiscard]] bool has_categories() const { return !categories_.empty(); }
  /// While this is so, the number of terms is not known.
  [[nodiscard]] bool finding_categories() const;
  /// That of rows with a number for each term.
  [[nodiscard]] RowLayout wide_layout() const;
  void widen(std::vector<double>& numbers) const;
  /// Those of a categorical feature.
  [[nodiscard]] const Categories& categories(std::size_t slot) const { return categories_.at(slot); }
  /// The features that this table has shown to hold true and false, which are read as 1 and 0.
  [[nodiscard]] const std::vector<std::string>& truths() const { return truths_; }

 private:
  /// A feature whose kind the table has yet to show.
  struct Undecided {
    NumberField field;
    /// Rows were skipped for a word such as "None", which in a categorical feature would have been a category.
    bool skipped_words = false;
  };

  void add_feature(NumberField field, Selection& selection);
  void add_numbers(NumberField field);
  void add_categories(const NumberField& field, bool asked_for);
  /// Returns whether the batch has shown what the feature is.
  bool decide_feature(Undecided& feature, std::span<const Column> columns, std::int64_t rows);
  void decide_times(const Column& column, std::int64_t rows);
  /// Holds the target against the row's trials or its exposure, and makes a number of ones their share.
  void relate_target(Slice& slice, std::int64_t row) const;

  const Request& request_;
  const TableHeader& table_;
  ColumnRoles roles_;
  RowLayout layout_;
  NumberReader reader_;
  std::vector<NumberField> numbers_;
  /// By slot.
  std::map<std::size_t, Categories> categories_;
  std::vector<Undecided> undecided_;
  std::vector<std::string> truths_;
  std::optional<NumberField> undecided_times_;
  std::optional<std::size_t> target_column_;
};

}  // namespace manybayes::table
