// Turns what the table engine reads into a mixed model's rows, and joins the rows of two tables.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "host/mixed/formula/terms.hpp"
#include "host/mixed/rows.hpp"
#include "host/table/rows/row_reader.hpp"
#include "manybayes/mixed_model.hpp"

namespace manybayes::mixed {

/// Some tables' used rows, of which there is at least one.
struct Data {
  /// As the tables have settled them. Their `intercept` is always set, so that a row has a number.
  ColumnRoles roles;
  Terms terms;
  /// For each key column.
  std::vector<table::Labels> keys;
  RowSet rows = {};
};

struct ReadTable {
  /// Null if no row was usable.
  std::unique_ptr<Data> data;
  TableDigest digest;
  /// What messages about the table start with.
  std::string about;
};

/// Features that are categories or dates in the `earlier` rows, if there are any, are that here too.
ReadTable read_table(const Context& context, TableReader& table, const Formula& formula, const MixedSettings& settings,
                     const Data* earlier, const AddOptions& options, const TableListener& listener);

/// Throws `TableError` if a column is of another kind in each.
std::unique_ptr<Data> join(const Formula& formula, const Data& ours, const Data& theirs, const TableListener& listener);

/// Adds the texts of the chunk's keys to an index for each column, and returns their ids for each row. Unless `all` is
/// set, the rows with gaps are left out, and get 0.
std::vector<std::vector<std::int32_t>> split_keys(const table::RowReader& reader, const table::Chunk& chunk, bool all,
                                                  std::vector<KeyIndex>& texts);

/// The `products` and `offsets` of all the chunk's rows, which may not be finite, and the `labels` of their factors.
/// `check(expression, values)` sees what each variable and offset comes to.
using CheckValues = std::function<void(const Expression& expression, const std::vector<double>& values)>;
RowSet features_of(const table::RowReader& reader, const table::Chunk& chunk, const Formula& formula,
                   const ColumnRoles& roles, const Terms& terms, const CheckValues& check);

}  // namespace manybayes::mixed
