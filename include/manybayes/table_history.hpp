// Goes through a table in the order of time: how the coefficients moved, and how good the forecasts would have been.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "manybayes/table_models.hpp"

namespace manybayes {

/// A span of time is a text such as "90", in the unit of the time column, or "12h" for dates.
struct HistoryOptions {
  ReadOptions reading = {};
  /// As in `AddOptions`.
  bool keep_last_row = false;
  /// A model has only its key's last so many usable rows.
  std::optional<std::int64_t> window_rows = {};
  /// A model has only the rows later than this span ago.
  std::string window = {};
  /// In a backtest, a forecast knows only the rows that are at least this span older. Left out, all earlier ones.
  std::string horizon = {};
  /// For a path as in `ReportOptions`, and for a backtest as in `ForecastOptions`, like the next four.
  std::optional<double> level = {};
  std::optional<double> quantile = {};
  std::vector<double> quantiles = {};
  std::vector<std::string> keep = {};
  bool carry = true;
  /// The results come in one piece, which spares copying them.
  bool whole = false;
  /// Is shown the terms once the table has settled them and any prior has been made. It may throw.
  std::function<void(const std::vector<std::string>& terms)> check_terms = {};
};

// These three hold the table in memory. The settings' `time` needs no half-life. A pooled prior is learned from earlier
// times only, and again whenever the rows have grown by an eighth.

/// A line for each row, in the table's order: the keys, the kept columns, and what `TableModels::describe` would give
/// just after that row. Without a time column, the rows are taken as they come. Only for linear models.
MANYBAYES_API void coefficient_path(const Context& context, const TableSettings& settings, TableReader& table,
                                    const TakeColumns& take, const HistoryOptions& options = {},
                                    const TableListener& listener = {});

/// A line for each row: the keys, the time, the kept columns, what `TableModels::predict` would have given from earlier
/// times, `actual`, `log_density` and `earlier_rows`. Returns the scores of those forecasts, and of two baselines.
MANYBAYES_API TableColumns backtest(const Context& context, const TableSettings& settings, TableReader& table,
                                    const TakeColumns& take, const HistoryOptions& options = {},
                                    const TableListener& listener = {});

/// The power of two whose backtest has the best log score, or nothing if none beats forgetting nothing by more than
/// chance. The settings' own half-life is not read.
MANYBAYES_API std::optional<double> best_half_life(const Context& context, const TableSettings& settings,
                                                   TableReader& table, const HistoryOptions& options = {},
                                                   const TableListener& listener = {});

}  // namespace manybayes
