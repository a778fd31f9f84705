// What would have been forecast for each line of a history.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "host/table/history/replay.hpp"
#include "host/table/models/results.hpp"

namespace manybayes::table {

/// Each vector that is not empty has an entry for each line.
struct Forecasts {
  /// Without a `level`, only the log densities and the statuses.
  Forecasts(const Context& context, const History& history, const Replaying& how, std::optional<double> level = {},
            const std::vector<double>& probabilities = {});

  [[nodiscard]] const std::vector<double>& of(View<Real, 1> Predictions::*moment) const;

  /// In the order of `moments`.
  std::array<std::vector<double>, moments.size()> results;
  /// One for each of the probabilities.
  std::vector<std::vector<double>> quantiles;
  std::vector<double> log_density;
  /// Of a count's own value.
  std::vector<double> exceedance;
  std::vector<double> earlier_rows;
  std::vector<Status> statuses;
  int priors_learned = 0;

 private:
  void predict(const History& history, const Replaying& how, const Moments& some, double level,
               const std::vector<double>& probabilities);
};

/// How much a line counts in a score. It is zero if the models could not learn from it.
double say_of(const History& history, std::int64_t line);

}  // namespace manybayes::table
