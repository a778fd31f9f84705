// Reads a table's header, and finds the wanted columns in it.
#include "host/table/rows/selection.hpp"

#include "host/table/messages.hpp"

namespace manybayes::table {
namespace {

std::vector<std::string> required_columns(const Request& request) {
  const ColumnRoles& roles = request.settings.columns;
  std::vector<std::string> names = roles.keys;
  if (request.reading != Reading::keys) {
    names.insert(names.end(), roles.features.begin(), roles.features.end());
    names.insert(names.end(), {roles.logit_offsets, roles.exposure});
  }
  if (request.reading == Reading::rows) {
    names.insert(names.end(), {roles.target, roles.weights, roles.counts, roles.trials, roles.time});
  }
  for (const std::string& name : request.keep) {
    if (!is_among(names, name)) names.push_back(name);
  }
  std::erase(names, "");
  return names;
}

TableHeader header_of(TableReader& reader, const Request& request) {
  if (request.context) reader.use_threads(*request.context);
  return reader.header(required_columns(request), request.options, request.listener);
}

}  // namespace

Selection::Selection(TableReader& reader, const Request& request)
    : table_(header_of(reader, request)), finder_(table_.columns) {}

std::size_t Selection::require(const std::string& name, TableReader::Use use) {
  const std::optional<std::size_t> column = take(name, use);
  if (!column) fail("{}there is no column {}; the columns are {}", about(table_), shown(name), listed(table_.columns));
  return *column;
}

std::optional<std::size_t> Selection::take(const std::string& name, TableReader::Use use) {
  const std::optional<std::size_t> place = name.empty() ? std::nullopt : finder_.find(table_, name);
  if (!place) return std::nullopt;
  if (const std::string& first = claims_.emplace(*place, name).first->second; first != name) {
    fail("{}{} and {} are both column {}", about(table_), shown(first), shown(name), *place + 1);
  }
  return take(*place, use);
}

std::size_t Selection::take(std::size_t place, TableReader::Use use) {
  const auto found = std::ranges::find(selected_, place, &TableReader::Selected::place);
  if (found != selected_.end()) return found - selected_.begin();
  selected_.push_back({place, use});
  return selected_.size() - 1;
}

}  // namespace manybayes::table
