// Finds columns by name, and names terms and results.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "manybayes/attachments.hpp"
#include "manybayes/table_reader.hpp"

namespace manybayes::table {

/// What two names share if they differ only in letter case, in what `tidied` removes, or in the apostrophe that our
/// output puts before a formula.
std::string loose_name(std::string_view name);

/// A header's columns by name.
class ColumnFinder {
 public:
  explicit ColumnFinder(const std::vector<std::string>& columns);

  [[nodiscard]] bool has(std::string_view name) const;
  /// The column with exactly this name, or else with a like one. Throws if two would do.
  [[nodiscard]] std::optional<std::size_t> find(const TableHeader& table, const std::string& name) const;

 private:
  using Place = std::pair<std::string, std::size_t>;

  /// Sorted by their loose names.
  std::vector<Place> places_;
};

/// `name`, with "_" appended until it is not among `taken`.
std::string distinct_name(std::string name, const std::vector<std::string>& taken);

/// A distinct name for each of the models' features, in order.
std::vector<std::string> term_names(const ColumnRoles& columns);

inline bool is_among(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace manybayes::table
