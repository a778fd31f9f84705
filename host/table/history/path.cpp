// Describes each key's model just after each of its rows.
#include <algorithm>

#include "host/table/history/replay.hpp"
#include "host/table/models/estimates.hpp"

namespace manybayes {
namespace table {
namespace {

// The columns cannot wait for a category, so least squares must.
void warn_of_late_categories(const History& history, const TableListener& listener) {
  const TableSettings& settings = history.settings;
  if (history.prior_fixes_terms || (!settings.prior && !settings.columns.keys.empty())) return;
  for (const auto& [feature, arrivals] : history.arrivals) {
    const auto last = std::ranges::max_element(arrivals);
    std::int64_t earlier = 0;
    for (std::int64_t line = 0; line < history.lines(); ++line) earlier += history.time(line) < *last ? 1 : 0;
    if (10 * earlier <= history.lines()) continue;
    warn(listener, "column {} does not hold {} in its {}, which the flat prior so leaves unidentified", shown(feature),
         shown(settings.columns.categories.at(feature)[last - arrivals.begin()]), counted(earlier, "earliest row"));
  }
}

}  // namespace
}  // namespace table

void coefficient_path(const Context& context, const TableSettings& settings, TableReader& table,
                      const TakeColumns& take, const HistoryOptions& options, const TableListener& listener) {
  if (settings.family != Family::gaussian) {
    table::fail<std::invalid_argument>("a path is only for linear models, but the `family` is {}",
                                       facts_of(settings.family).name);
  }
  if (!options.horizon.empty() || options.quantile || !options.quantiles.empty())
    table::fail<std::invalid_argument>("a path forecasts nothing, so it takes no `horizon` or `quantile`");
  if (options.level) table::check_probability("level", *options.level);
  table::History history(context, settings, table, options, listener);
  table::warn_of_late_categories(history, listener);
  table::Estimates estimates(history.lines(), history.layout.features, options.level);

  const auto describe = [&](const table::Moments& moments) {
    if (!settings.half_life) return estimates.put(moments.lines, moments.models, {.ids = moments.ids}, true);
    std::vector<double> times;
    for (const std::int64_t line : moments.lines) times.push_back(history.time(line));
    estimates.put(moments.lines, table::aged(moments.models.select(moments.ids), times), {}, true);
  };
  const int learned = table::replay(context, history, {history.settings, history.reach, true}, describe);

  table::StatusCounts counts;
  history.deliver(estimates.wide(table::term_names(history.settings.columns), counts), take, listener);
  table::note_replay(context, settings, counts.summary("line"), learned, listener);
}

}  // namespace manybayes
