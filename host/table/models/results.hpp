// What predictions and descriptions have in common.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "host/table/models/state.hpp"

namespace manybayes::table {

/// A forecast's numbers, in their order.
inline constexpr std::array moments = {
    &Predictions::mean,  &Predictions::variance, &Predictions::epistemic_variance, &Predictions::aleatoric_variance,
    &Predictions::lower, &Predictions::upper};
inline constexpr std::array moment_names = {"mean",  "variance", "epistemic_variance", "aleatoric_variance",
                                            "lower", "upper"};
/// The name and the probability of each, once.
std::vector<std::pair<std::string, double>> quantile_columns(std::optional<double> quantile,
                                                             const std::vector<double>& quantiles);
/// Each once, and none that is a key.
std::vector<std::string> kept_names(const std::vector<std::string>& keep, const ColumnRoles& roles);
/// All NaN.
std::vector<double> undefined_column(std::size_t lines);

/// Ages each model until its own time, if `times` has those.
Posterior aged(Posterior models, std::span<const double> times);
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
