// Predicts each line from its model of the time.
#include "host/table/history/forecasts.hpp"

#include <algorithm>
#include <cmath>

namespace manybayes::table {

Forecasts::Forecasts(const Context& context, const History& history, const Replaying& how, double level,
                     const std::vector<double>& probabilities)
    : log_density(undefined_column(history.lines())), statuses(history.lines(), Status::invalid_data) {
  results.fill(log_density);
  quantiles.assign(probabilities.size(), log_density);
  earlier_rows = log_density;
  const Outcome outcome = facts_of(how.settings.family).outcome;
  if (outcome == Outcome::count && !probabilities.empty()) exceedance = log_density;
  priors_learned =
      replay(context, history, how, [&](const Moments& some) { predict(history, how, some, level, probabilities); });
  const std::vector<double>& lower = of(&Predictions::lower);
  const std::vector<double>& upper = of(&Predictions::upper);
  for (std::int64_t line = 0; line < history.lines(); ++line) {
    constexpr double rounding = 1e-12;
    const bool exact = outcome == Outcome::number && std::abs(1 - lower[line] / upper[line]) <= rounding;
    if (exact || std::isinf(log_density[line])) log_density[line] = NAN;
  }
}

const std::vector<double>& Forecasts::of(View<Real, 1> Predictions::*moment) const {
  return results.at(std::ranges::find(moments, moment) - moments.begin());
}

void Forecasts::predict(const History& history, const Replaying& how, const Moments& some, double level,
                        const std::vector<double>& probabilities) {
  const std::size_t count = some.lines.size();
  std::vector<std::int64_t> ids(some.ids.begin(), some.ids.end());
  for (std::size_t i = 0; i < count; ++i) {
    if (some.ranges[i].to == 0 && !how.settings.columns.keys.empty()) ids[i] = -1;
    earlier_rows[some.lines[i]] = static_cast<double>(some.ranges[i].to);
  }
  Runs own_rows(history, some.terms, some.lines, how.settings.half_life.has_value());
  own_rows.add({0, 0, std::ssize(some.lines)});
  const Rows rows = own_rows.rows();
  const Queries queries = {.x = rows.x,
                           .y = rows.y,
                           .weights = rows.weights,
                           .groups = Groups::ids(ids),
                           .thresholds = rows.y,
                           .times = rows.times,
                           .logit_offsets = rows.logit_offsets,
                           .exposures = rows.exposures};

  // The models write side by side, and the lines lie all over the table.
  std::vector<std::pair<std::vector<double>*, std::vector<double>>> found;
  const auto room_for = [&](std::vector<double>& column) {
    return column.empty() ? View<Real, 1>() : View<Real, 1>(found.emplace_back(&column, count).second);
  };
  std::vector<Status> found_statuses(count);
  Predictions out = {
      .log_density = room_for(log_density), .status = found_statuses, .exceedance = room_for(exceedance)};
  for (std::size_t j = 0; j < moments.size(); ++j) out.*moments[j] = room_for(results[j]);
  for (std::size_t j = 0; j == 0 || j < quantiles.size(); ++j) {
    PredictOptions options = {.level = level};
    if (j < quantiles.size()) {
      options.quantile = probabilities[j];
      out.quantile = room_for(quantiles[j]);
    }
    some.models.predict(queries, std::exchange(out, {}), options);
  }
  for (const auto& [column, values] : found) {
    for (std::size_t i = 0; i < count; ++i) (*column)[some.lines[i]] = values[i];
  }
  for (std::size_t i = 0; i < count; ++i) statuses[some.lines[i]] = found_statuses[i];
}

Replaying as_asked(const History& history) {
  return {.settings = history.settings, .reach = history.reach, .known_categories = !history.prior_fixes_terms};
}

double say_of(const History& history, std::int64_t line) {
  const RowLayout& layout = history.layout;
  const bool omitted = history.other(line, layout.weight) == 0 || history.other(line, layout.exposure) == 0;
  return history.is_usable(line) && !omitted ? history.other(line, layout.count) : 0;
}

}  // namespace manybayes::table
