// Scores the forecasts of a backtest, and those of its baselines on the same rows.
#pragma once

#include <vector>

#include "host/table/history/forecasts.hpp"

namespace manybayes::table {

/// Each falls back on the one before, for a line that it cannot forecast.
struct Contenders {
  const Forecasts& model;
  const Forecasts& one_for_all;
  const Forecasts& each_alone;
};

/// A line for each method, over all rows and then by how many the key had. `probabilities` are those of the
/// forecasts' quantiles.
TableColumns scores_of(const History& history, const Contenders& contenders, double level,
                       const std::vector<double>& probabilities);

}  // namespace manybayes::table
