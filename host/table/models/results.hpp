// What predictions and descriptions have in common.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "host/table/models/state.hpp"

namespace manybayes::table {

/// The posteriors of some of a summary's models, each aged until its own time if `times` has those.
Posterior conditioned_at(const Summary& summary, const Prior& prior, std::span<const std::int64_t> ids,
                         std::span<const double> times);
/// How many models to condition at once.
std::size_t models_at_once(std::int64_t terms);

void check_probability(std::string_view option, double value);

/// A column of the table's own whose name the results use gets "_" appended. They are the first `keys` and the last
/// `kept`.
void keep_names_apart(TableColumns& columns, std::size_t keys, std::size_t kept, const TableListener& listener);

/// How many models or predictions had each status.
class StatusCounts {
 public:
  /// Counts them, and makes their column.
  TableColumn add(std::span<const Status> statuses);
  [[nodiscard]] std::int64_t of(Status status) const { return counts_.at(static_cast<std::size_t>(status)); }
  /// Such as "5 models: 4 ok, 1 unidentified".
  [[nodiscard]] std::string summary(std::string_view noun) const;

 private:
  std::array<std::int64_t, static_cast<std::size_t>(Status::new_key) + 1> counts_ = {};
};

}  // namespace manybayes::table
