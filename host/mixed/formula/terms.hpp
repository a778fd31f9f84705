// The columns that a formula makes of a table, once its categories are known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "host/mixed/formula/formula.hpp"

namespace manybayes::mixed {

/// A row is kept as some products of its numbers, and its categories. Each column is one of those products, or zero.
struct Terms {
  struct Coding {
    /// Among `factors`.
    std::size_t factor = 0;
    /// 1 if the first category has no column.
    std::int32_t baselines = 0;
    std::int32_t width = 0;
  };
  /// The columns of one interaction. A row has a value in at most one of them.
  struct Run {
    std::size_t product = 0;
    std::vector<Coding> codings = {};
    std::int32_t first = 0;
  };
  /// The common columns, or a grouping's.
  struct Part {
    std::vector<Run> runs;
    /// Each column's place among `names`.
    std::vector<std::size_t> terms;
    /// How many columns each block has.
    std::vector<std::int32_t> blocks;

    /// Calls `visit(column, value)` for a row's values but zeros, in rising order. `category(factor)` gives its own.
    template <class Category, class Visit>
    void for_each_value(const double* values, Category category, Visit visit) const {
      for (const Run& run : runs) {
        std::int32_t column = run.first;
        std::int32_t stride = 1;
        bool present = values[run.product] != 0;
        for (const Coding& coding : run.codings) {
          const std::int32_t place = category(coding.factor) - coding.baselines;
          present = present && place >= 0;
          column += place * stride;
          stride *= coding.width;
        }
        if (present) visit(column, values[run.product]);
      }
    }
  };

  /// Throws `TableError` if there are too many columns.
  Terms(const Formula& formula, const ColumnRoles& roles);

  /// The variables of each. They do not depend on which categories there are.
  std::vector<Interaction> products;
  /// The table's columns that are used as categories.
  std::vector<std::string> factors;
  /// The common terms, and then those that only vary by some grouping.
  std::vector<std::string> names;
  Part common;
  std::vector<Part> groupings;
};

}  // namespace manybayes::mixed
