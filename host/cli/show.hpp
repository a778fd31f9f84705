#pragma once

#include <optional>
#include <string>

#include "manybayes/attachments.hpp"
#include "manybayes/posterior.hpp"

namespace manybayes::cli {

/// Models that can be applied to a table. They have keys, or there is just one.
struct TableModels {
  Posterior posterior;
  ColumnRoles columns;
  std::optional<KeyIndex> keys;
};

TableModels load_models(const Context& context, const std::string& path);

/// Prints a line for each model, and the counts of their statuses.
void print_models(const Posterior& posterior, const ColumnRoles& columns, const std::optional<KeyIndex>& keys);

}  // namespace manybayes::cli
