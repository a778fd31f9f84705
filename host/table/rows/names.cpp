// Matches names loosely, and keeps those of results apart.
#include "host/table/rows/names.hpp"

#include "host/files/roles.hpp"
#include "host/table/cells/formulas.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"

namespace manybayes {
namespace table {

std::string loose_name(std::string_view name) { return folded(unguarded(trimmed(name))); }

ColumnFinder::ColumnFinder(const std::vector<std::string>& columns) {
  for (const std::string& name : columns) places_.emplace_back(loose_name(name), places_.size());
  std::ranges::sort(places_);
}

bool ColumnFinder::has(std::string_view name) const {
  return std::ranges::binary_search(places_, loose_name(name), {}, &Place::first);
}

std::optional<std::size_t> ColumnFinder::find(const TableHeader& table, const std::string& name) const {
  const auto alike = std::ranges::equal_range(places_, loose_name(name), {}, &Place::first);
  for (const bool exact : {true, false}) {
    std::optional<std::size_t> found;
    for (const auto& [loose, place] : alike) {
      if (exact && tidied(table.columns[place]) != tidied(name)) continue;
      if (found) {
        fail("{}columns {} and {} are both called {}", table.line > 0 ? about(table, table.line) : about(table),
             *found + 1, place + 1, shown(name));
      }
      found = place;
    }
    if (found) return found;
  }
  return std::nullopt;
}

std::string distinct_name(std::string name, const std::vector<std::string>& taken) {
  while (is_among(taken, name)) name += '_';
  return name;
}

std::vector<std::string> term_names(const ColumnRoles& columns) {
  std::vector<std::string> terms;
  if (columns.intercept) terms.emplace_back("intercept");
  for (const std::string& feature : columns.features) {
    if (!columns.categories.contains(feature)) {
      terms.push_back(distinct_name(feature, terms));
      continue;
    }
    for (const std::string& category : files::indicated_categories(columns, feature)) {
      terms.push_back(distinct_name(fmt::format("{}[{}]", feature, category), terms));
    }
  }
  return terms;
}

}  // namespace table

std::optional<std::size_t> find_column(const std::vector<std::string>& columns, const std::string& name) {
  return table::ColumnFinder(columns).find({.columns = columns}, name);
}

}  // namespace manybayes
