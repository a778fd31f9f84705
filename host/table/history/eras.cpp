// Says when the prior is due to be learned, and which categories have come.
#include "host/table/history/eras.hpp"

#include <algorithm>
#include <cmath>

#include "host/files/roles.hpp"

namespace manybayes::table {

std::vector<double> learning_times(std::vector<double> times, std::vector<double> first_times,
                                   std::optional<double> half_life, const Reach& reach) {
  // Models that forget soon move on from their prior. The least growth bounds what following them costs.
  constexpr double usual_growth = 1.0 / 8;
  constexpr double least_growth = 1.0 / 64;
  constexpr double share_of_memory = 1.0 / 4;
  const double memory = std::min(half_life.value_or(HUGE_VAL), reach.span.value_or(HUGE_VAL));
  std::ranges::sort(times);
  std::ranges::sort(first_times);
  std::vector<double> ends;
  double learned = 0;
  double window_rows = 0;
  for (std::size_t rows = 1; rows <= times.size(); ++rows) {
    const double time = times[rows - 1];
    const double fresh = static_cast<double>(rows) - learned;
    if ((rows < times.size() && times[rows] == time) || fresh < least_growth * learned) continue;
    if (fresh < usual_growth * learned && fresh < share_of_memory * window_rows &&
        time - ends.back() < share_of_memory * memory)
      continue;
    ends.push_back(time);
    learned += fresh;
    window_rows = static_cast<double>(reach.rows) * (std::ranges::upper_bound(first_times, time) - first_times.begin());
  }
  return ends;
}

std::vector<double> arrival_times(const History& history) {
  std::vector<double> times;
  for (const auto& [feature, arrivals] : history.arrivals) times.insert(times.end(), arrivals.begin(), arrivals.end());
  return times;
}

Terms::Terms(const History& history, double time) : until(time), columns(history.settings.columns) {
  const ColumnRoles& all = history.settings.columns;
  for (auto& [feature, categories] : columns.categories) {
    std::erase_if(categories, [&, first = categories.data(), &arrivals = history.arrivals.at(feature)](
                                  const std::string& category) { return arrivals[&category - first] > time; });
  }
  std::size_t place = 0;
  if (all.intercept) places.push_back(place++);
  for (const std::string& feature : all.features) {
    if (!all.categories.contains(feature)) {
      places.push_back(place++);
      continue;
    }
    const auto known = files::indicated_categories(columns, feature);
    for (const std::string& category : files::indicated_categories(all, feature)) {
      if (std::ranges::count(known, category) > 0) places.push_back(place);
      ++place;
    }
  }
}

}  // namespace manybayes::table
