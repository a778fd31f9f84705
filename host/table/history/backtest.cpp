// Forecasts each row of a table from earlier times, beside two baselines.
#include <cmath>

#include "host/table/history/scores.hpp"

namespace manybayes {
namespace table {
namespace {

Replaying baseline(const History& history, bool by_key) {
  Replaying how = {.settings = history.settings, .reach = history.reach, .known_categories = true};
  how.settings.prior = flat_prior(how.settings.family);
  how.settings.pooling = {};
  if (by_key) {  // Faded rows would leave least squares no degrees of freedom.
    how.settings.half_life.reset();
    return how;
  }
  how.settings.columns.keys.clear();
  // So many rows for each key.
  how.reach.rows = how.reach.rows < history.lines() ? how.reach.rows * history.models : INT64_MAX;
  return how;
}

// Their status alone would suggest a bad cell.
void warn_of_unknown_categories(const History& history, const Forecasts& model, const TableListener& listener) {
  std::int64_t rows = 0;
  for (std::int64_t line = 0; line < history.lines(); ++line) {
    const bool refused = model.statuses[line] == Status::invalid_data && history.is_usable(line);
    rows += refused && !history.reach.knows(history.category_time(line), history.time(line)) ? 1 : 0;
  }
  if (rows > 0)
    warn(listener, "{} had a category that had not yet occurred, and so no forecast (invalid_data)",
         counted(rows, "row"));
}

}  // namespace
}  // namespace table

TableColumns backtest(const Context& context, const TableSettings& settings, TableReader& table,
                      const TakeColumns& take, const HistoryOptions& options, const TableListener& listener) {
  table::require_time(settings, "a backtest");
  const double level = options.level.value_or(ForecastOptions().level);
  table::check_probability("level", level);
  auto quantiles = table::quantile_columns(options.quantile, options.quantiles);
  // The interval of a count is that of its mean, which cannot be scored.
  if (quantiles.empty() && facts_of(settings.family).outcome == Outcome::count)
    quantiles = {{"lower_count", (1 - level) / 2}, {"upper_count", (1 + level) / 2}};
  std::vector<double> probabilities;
  probabilities.reserve(quantiles.size());
  for (const auto& [name, probability] : quantiles) probabilities.push_back(probability);
  HistoryOptions with_time = options;
  with_time.keep.insert(with_time.keep.begin(), settings.columns.time);
  table::History history(context, settings, table, with_time, listener);

  const auto forecast = [&](const table::Replaying& how) {
    return table::Forecasts(context, history, how, level, probabilities);
  };
  table::Forecasts model = forecast(table::as_asked(history));
  table::warn_of_unknown_categories(history, model, listener);
  TableColumns scores = table::scores_of(
      history, {model, forecast(table::baseline(history, false)), forecast(table::baseline(history, true))}, level,
      probabilities);

  table::StatusCounts counts;
  TableColumns columns;
  for (std::size_t j = 0; j < table::moments.size(); ++j)
    columns.push_back({table::moment_names[j], std::move(model.results[j])});
  columns.push_back(counts.add(model.statuses));
  for (std::size_t j = 0; j < quantiles.size(); ++j)
    columns.push_back({quantiles[j].first, std::move(model.quantiles[j])});
  columns.push_back({"actual"});
  for (std::int64_t line = 0; line < history.lines(); ++line) {
    const bool lacks_trials = std::isnan(history.other(line, history.layout.count));
    columns.back().numbers.push_back(lacks_trials ? NAN : history.other(line, history.layout.y));
  }
  columns.push_back({"log_density", std::move(model.log_density)});
  columns.push_back({"earlier_rows", std::move(model.earlier_rows)});
  history.deliver(std::move(columns), take, listener);
  table::note_replay(context, settings, counts.summary("prediction"), model.priors_learned, listener);
  return scores;
}

}  // namespace manybayes
