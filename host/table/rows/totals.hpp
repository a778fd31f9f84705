// The watch for rows of totals.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "manybayes/table_reader.hpp"

namespace manybayes::table {

/// Looks out for rows of totals, which would be fitted as data. Even as keys of their own, they would distort a pooled
/// prior. It is told of each row in turn.
class Totals {
 public:
  enum class Label : std::uint8_t { ordinary, subtotal, total };

  static Label label_of(std::string_view cell);

  /// A row that reaches a model. `complete` says that it has all its numbers.
  void add_label(std::int64_t place, Label label, bool complete);
  /// `used` says that the row is fitted. A skipped row's target is in the totals all the same.
  void add_target(std::int64_t place, double target, bool used);

  /// Throws if the last row has a label such as "Total", and warns on any weaker sign.
  void conclude(const TableHeader& table, const TableListener& listener) const;

 private:
  std::int64_t rows_ = 0;
  std::int64_t labelled_rows_ = 0;
  std::int64_t first_labelled_ = 0;
  /// Empty if a complete row has followed, like the next.
  std::optional<std::int64_t> last_labelled_;
  std::optional<std::int64_t> place_of_sum_;
  double sum_ = 0;
  double largest_ = 0;
};

}  // namespace manybayes::table
