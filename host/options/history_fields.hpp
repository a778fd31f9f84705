// The fields of the options for a table's history, by name.
#pragma once

#include "host/options/fields.hpp"
#include "manybayes/table_history.hpp"

namespace manybayes::detail {

MANYBAYES_FIELDS(HistoryOptions, keep_last_row, window_rows, window, horizon, level, quantile, quantiles, keep, carry);

}  // namespace manybayes::detail
