// Reads a whole table apart from the models, so that all is known of it before any of them changes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "host/table/models/spool.hpp"
#include "host/table/rows/row_reader.hpp"

namespace manybayes::table {

struct Staged {
  /// With a model for each raw key. Empty if the rows themselves were asked for.
  std::optional<Summary> summary;
  UsedRows rows;
  /// With a half-life, each raw key's latest time.
  std::vector<double> times;
  /// Rows so large that the summary could not take them.
  std::int64_t rejected = 0;
  /// The one that the settings give, if it was asked for.
  std::optional<Prior> prior;
};

struct Wanted {
  /// A family that iterates needs all its rows at once instead, as each chunk's solution would be only an approximate
  /// prior for the next.
  bool summary = true;
  bool prior = true;
};

Staged stage(const Context& context, RowReader& reader, const Request& request, const Wanted& wants);

}  // namespace manybayes::table
