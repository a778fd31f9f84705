// Ages the models of a result, names columns and counts statuses.
#include "host/table/models/results.hpp"

#include <algorithm>
#include <cmath>

#include "host/options/ranges.hpp"
#include "kernels/interface/huge_pages.hpp"

namespace manybayes::table {

std::vector<std::pair<std::string, double>> quantile_columns(std::optional<double> quantile,
                                                             const std::vector<double>& quantiles) {
  std::vector<std::pair<std::string, double>> columns;
  if (quantile) columns.emplace_back("quantile", *quantile);
  for (const double probability : quantiles) {
    const std::pair column(fmt::format("quantile_{}", probability), probability);
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  for (const auto& [name, probability] : columns) check_probability("quantile", probability);
  return columns;
}

std::vector<std::string> kept_names(const std::vector<std::string>& keep, const ColumnRoles& roles) {
  std::vector<std::string> names;
  for (const std::string& name : keep) {
    if (!is_among(names, name) && !is_among(roles.keys, name)) names.push_back(name);
  }
  return names;
}

std::vector<double> undefined_column(std::size_t lines) { return kernels::filled_vector(lines, NAN); }

Posterior aged(Posterior models, std::span<const double> times) {
  std::vector<double> factors(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double own = models.times()[i];
    factors[i] = std::isfinite(own) && own < times[i] ? std::exp2((own - times[i]) / *models.half_life()) : 1;
  }
  if (!factors.empty()) models.forget(factors);
  return models;
}

std::size_t models_at_once(std::int64_t terms) {
  return std::max<std::int64_t>((1 << 20) / ((terms + 1) * (terms + 2)), 8);
}

void check_probability(std::string_view option, double value) {
  if (detail::probability_range.holds(value)) return;
  fail<std::invalid_argument>("`{}` is {}, but must be {}", option, value, detail::probability_range.words);
}

void keep_names_apart(TableColumns& columns, std::size_t keys, std::size_t kept, const TableListener& listener) {
  std::vector<std::string> taken;
  for (std::size_t j = keys; j < columns.size() - kept; ++j) taken.push_back(columns[j].name);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (j >= keys && j < columns.size() - kept) continue;
    const std::string& name = taken.emplace_back(distinct_name(columns[j].name, taken));
    if (name != columns[j].name)
      note(listener, "the output has its own {}, so the table's is called {}", shown(columns[j].name), shown(name));
    columns[j].name = name;
  }
}

TableColumn StatusCounts::add(std::span<const Status> statuses) {
  TableColumn column = {.name = "status", .codes = std::vector<std::int64_t>(), .spelt = CellType::text};
  for (std::size_t status = 0; status < counts_.size(); ++status)
    column.texts.emplace_back(to_string(static_cast<Status>(status)));
  column.codes->reserve(statuses.size());
  for (const Status status : statuses) ++counts_.at(column.codes->emplace_back(static_cast<std::int64_t>(status)));
  return column;
}

std::string StatusCounts::summary(std::string_view noun) const {
  std::int64_t total = 0;
  std::string parts;
  for (std::size_t status = 0; status < counts_.size(); ++status) {
    if (counts_[status] == 0) continue;
    parts += fmt::format("{} {} {}", total == 0 ? ":" : ",", counts_[status], to_string(static_cast<Status>(status)));
    total += counts_[status];
  }
  return counted(total, noun) + parts;
}

}  // namespace manybayes::table
