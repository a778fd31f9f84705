// A whole table in memory, and which of its rows a model may know at each time.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/table/rows/row_reader.hpp"
#include "manybayes/table_history.hpp"

namespace manybayes::table {

/// The options' windows and horizon, as numbers.
struct Reach {
  std::int64_t rows = INT64_MAX;
  std::optional<double> span;
  double horizon = 0;

  /// May a forecast for `now` use a row from `then`?
  [[nodiscard]] bool knows(double then, double now) const;
  /// Has a row from `then` left the window by `now`?
  [[nodiscard]] bool has_dropped(double then, double now) const;
};

/// Each row of the table is a line of the results.
class History {
 public:
  History(const Context& context, const TableSettings& given, TableReader& table, const HistoryOptions& options,
          const TableListener& listener);

  [[nodiscard]] std::int64_t lines() const { return std::ssize(keys); }
  [[nodiscard]] const double* row(std::int64_t line) const { return &numbers_[line * layout.stride()]; }
  /// One of the layout's others, or 1 if the table has no such column.
  [[nodiscard]] double other(std::int64_t line, std::optional<std::size_t> which) const {
    return which ? row(line)[layout.features + *which] : 1;
  }
  [[nodiscard]] double time(std::int64_t line) const {
    return layout.time ? other(line, layout.time) : static_cast<double>(line);
  }
  [[nodiscard]] bool is_usable(std::int64_t line) const { return gaps_[line] == Gap::none; }

  /// The latest arrival among a line's categories, or infinity if it lacks one.
  [[nodiscard]] double category_time(std::int64_t line) const {
    return category_times_.empty() ? -HUGE_VAL : category_times_[line];
  }

  /// Puts the keys and the kept columns before the results, and hands them over. Call it last.
  void deliver(TableColumns results, const TakeColumns& take, const TableListener& listener);

  /// With all that the table has settled.
  TableSettings settings;
  bool prior_fixes_terms = false;
  Reach reach;
  RowLayout layout;
  /// Each line's model, or -1 if it lacks its key or its time.
  std::vector<std::int64_t> keys;
  std::int64_t models = 0;
  /// For each categorical feature, the time of each category's first usable row, or the greatest number.
  std::map<std::string, std::vector<double>> arrivals;
  Workers workers;

 private:
  void note_arrivals(const Fields& fields, const Chunk& chunk);

  std::vector<double> numbers_;
  std::vector<Gap> gaps_;
  std::vector<double> category_times_;
  TableColumns labels_;
  bool whole_;
};

void require_time(const TableSettings& settings, std::string_view job);

}  // namespace manybayes::table
