// Describes each key's model just after each of its rows.
#include "host/table/history/replay.hpp"
#include "host/table/models/estimates.hpp"

namespace manybayes {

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
  table::note(listener, "{} on {}{}", counts.summary("line"), context.name(), table::learning_in_words(learned));
}

}  // namespace manybayes
