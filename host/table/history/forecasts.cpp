// Predicts each line from its model of the time.
#include "host/table/history/forecasts.hpp"

#include <algorithm>
#include <cmath>

namespace manybayes::table {

Forecasts::Forecasts(const Context& context, const History& history, const Replaying& how, std::optional<double> level,
                     const std::vector<double>& probabilities)
    : log_density(undefined_column(history.lines())), statuses(history.lines(), Status::invalid_data) {
  if (level) {
    results.fill(log_density);
    quantiles.assign(probabilities.size(), log_density);
    earlier_rows = log_density;
    if (facts_of(how.settings.family).outcome == Outcome::count) exceedance = log_density;
  }
  priors_learned = replay(context, history, how, [&](const Moments& some) {
    predict(history, how, some, level.value_or(PredictOptions().level), probabilities);
  });
}

const std::vector<double>& Forecasts::of(View<Real, 1> Predictions::*moment) const {
  return results.at(std::ranges::find(moments, moment) - moments.begin());
}

void Forecasts::predict(const History& history, const Replaying& how, const Moments& some, double level,
                        const std::vector<double>& probabilities) {
  const std::size_t count = some.lines.size();
  const std::size_t stride = history.layout.stride();
  std::vector<double> numbers(count * stride);
  std::vector<std::int64_t> ids(some.ids.begin(), some.ids.end());
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(history.row(some.lines[i]), stride, &numbers[i * stride]);
    if (some.ranges[i].to == 0 && !how.settings.columns.keys.empty()) ids[i] = -1;
    if (!earlier_rows.empty()) earlier_rows[some.lines[i]] = static_cast<double>(some.ranges[i].to);
  }
  const Rows rows = history.layout.rows_of(numbers);
  const Queries queries = {.x = rows.x,
                           .y = rows.y,
                           .weights = rows.weights,
                           .groups = Groups::ids(ids),
                           .thresholds = rows.y,
                           .times = how.settings.half_life ? rows.times : View<const Real, 1>(),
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

double say_of(const History& history, std::int64_t line) {
  const RowLayout& layout = history.layout;
  const bool omitted = history.other(line, layout.weight) == 0 || history.other(line, layout.exposure) == 0;
  return history.is_usable(line) && !omitted ? history.other(line, layout.count) : 0;
}

}  // namespace manybayes::table
