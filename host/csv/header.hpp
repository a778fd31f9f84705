// A table's header, and the dialect in which it was found.
#pragma once

#include <string>
#include <vector>

#include "host/csv/records.hpp"
#include "manybayes/table_reader.hpp"

namespace manybayes::table {

struct CsvHeader {
  /// Its names are tidied where they are UTF-8.
  TableHeader table = {};
  Dialect dialect = {};
  /// Every name is in quotes, as R writes them.
  bool quoted = false;
};

/// Moves past the header, which is the first line that holds all the `wanted` columns with one of the dialects, unless
/// a fuller one follows it. So neither the delimiter nor the length of a title is guessed. If there is none, throws
/// with the nearest line's columns.
CsvHeader find_header(Records& records, const std::vector<std::string>& wanted, const std::vector<Dialect>& dialects,
                      const TableListener& listener);

/// Is any cell a number, however it is written?
bool has_a_number(const Record& record);

}  // namespace manybayes::table
