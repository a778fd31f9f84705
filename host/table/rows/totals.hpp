// The watch for rows of totals.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "host/table/cells/text.hpp"
#include "manybayes/table_reader.hpp"

namespace manybayes::table {

/// Looks out for rows of totals, which would be fitted as data. Even as keys of their own, they would distort a pooled
/// prior. It is told of each row in turn.
class Totals {
 public:
  enum class Label : std::uint8_t { ordinary, average, subtotal, total };

  static Label label_of(std::string_view cell) {
    return cell.empty() || is_digit(cell.back()) ? Label::ordinary : label_of_word(cell);
  }

  /// The targets of some rows.
  struct Targets {
    std::int64_t count = 0;
    double sum = 0;
    double largest = 0;

    void add(const Targets& more) {
      count += more.count;
      sum += more.sum;
      largest = std::max(largest, more.largest);
    }
    void add(double target) { add({1, target, std::abs(target)}); }
  };

  /// Complete rows with ordinary labels, which another such row follows.
  void add_ordinary(const Targets& targets) {
    rows_ += targets.count;
    targets_.add(targets);
  }
  /// A row that reaches a model. `complete` says that it has all its numbers.
  void add_label(std::int64_t place, Label label, bool complete);
  /// `used` says that the row is fitted. A skipped row's target is in the totals all the same.
  void add_target(std::int64_t place, double target, bool used);

  /// Throws if the last row has a label such as "Total", and warns on any weaker sign.
  void conclude(const TableHeader& table, const TableListener& listener) const;

 private:
  static Label label_of_word(std::string_view cell);

  std::int64_t rows_ = 0;
  std::int64_t labelled_rows_ = 0;
  std::int64_t first_labelled_ = 0;
  /// Empty if a complete row has followed, like the next.
  std::optional<std::int64_t> last_labelled_;
  std::optional<std::int64_t> place_of_sum_;
  /// The latest target is the mean of those before it.
  bool is_mean_ = false;
  bool had_average_ = false;
  Targets targets_;
};

}  // namespace manybayes::table
