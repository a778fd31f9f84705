#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/cli/records.hpp"

namespace manybayes::cli {

struct Header {
  char delimiter = ',';
  /// Trimmed, and composed where they are UTF-8.
  std::vector<std::string> names;
  std::int64_t line = 0;
};

/// Moves past the header, which is the first line that holds all the `wanted` columns with some delimiter. So neither
/// the delimiter nor the length of a title is guessed. If there is none, throws with the nearest line's columns.
Header find_header(Records& records, const std::vector<std::string>& wanted, std::string_view delimiters);

/// The place of the column with exactly this name, or else with it in another letter case. Throws if two would do.
std::optional<std::size_t> find_column(const Header& header, const std::string& name, const std::string& file);

}  // namespace manybayes::cli
