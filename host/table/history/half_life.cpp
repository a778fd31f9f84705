// Chooses a half-life by the log score of its backtest.
#include <algorithm>
#include <cmath>

#include "host/table/history/forecasts.hpp"

namespace manybayes {
namespace table {
namespace {

double quantile_of(std::vector<double>& values, double probability) {
  const auto place = values.begin() + std::llround(probability * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

// The powers of two from the length of the history down to a key's usual step.
std::vector<double> half_lives_to_try(const History& history) {
  const Timelines rows(history, true, true);
  std::vector<double> times;
  std::vector<double> steps;
  for (std::int64_t key = 0; key < rows.keys(); ++key) {
    for (std::int64_t place = rows.starts[key]; place < rows.starts[key + 1]; ++place) {
      const double time = history.time(rows.lines[place]);
      if (place > rows.starts[key] && time > times.back()) steps.push_back(time - times.back());
      times.push_back(time);
    }
  }
  if (steps.empty()) return {};
  // A few mistyped times must not stretch it.
  const double length = quantile_of(times, 0.99) - quantile_of(times, 0.01);
  const double step = quantile_of(steps, 0.5);
  std::vector<double> half_lives;
  constexpr std::size_t most = 24;
  double half_life = std::exp2(std::floor(std::log2(length)));
  for (; std::isfinite(half_life) && half_life > step / 2 && half_lives.size() < most; half_life /= 2)
    half_lives.push_back(half_life);
  return half_lives;
}

/// In the mean log score, over the lines that are forecast without forgetting.
struct Gain {
  double mean = 0;
  double standard_error = 0;
  /// The share of those lines that is no longer forecast. They gain nothing.
  double lost = 0;
};

Gain gain_of(const History& history, const Forecasts& forgetting, const Forecasts& plain) {
  double rows = 0;
  double squares = 0;
  Gain gain;
  for (std::int64_t line = 0; line < history.lines(); ++line) {
    const double say = std::isfinite(plain.log_density[line]) ? say_of(history, line) : 0;
    const double difference = forgetting.log_density[line] - plain.log_density[line];
    rows += say;
    if (!std::isfinite(difference)) {
      gain.lost += say;
      continue;
    }
    gain.mean += say * difference;
    // A row's trials are all forecast at once, so they err together.
    squares += std::pow(say * difference, 2);
  }
  return rows > 0 ? Gain{gain.mean / rows, std::sqrt(squares) / rows, gain.lost / rows} : Gain();
}

}  // namespace
}  // namespace table

std::optional<double> best_half_life(const Context& context, const TableSettings& settings, TableReader& table,
                                     const HistoryOptions& options, const TableListener& listener) {
  // Shorter ones would only be worse.
  constexpr double hopeless_shortfall = 0.05;
  constexpr double most_lost = 0.1;
  table::require_time(settings, "`half_life` auto");
  TableSettings unfading = settings;
  unfading.half_life.reset();
  HistoryOptions reading = options;
  reading.keep.clear();
  reading.carry = false;
  // The job that follows reads the table too, and says what it finds.
  const table::History history(context, unfading, table, reading, {.rows_read = listener.rows_read});

  table::Replaying how = {history.settings, history.reach};
  const table::Forecasts plain(context, history, how);
  std::optional<double> best;
  table::Gain best_gain;
  for (const double half_life : table::half_lives_to_try(history)) {
    how.settings.half_life = half_life;
    const table::Gain gain = table::gain_of(history, table::Forecasts(context, history, how), plain);
    if (gain.lost > most_lost || gain.mean + 2 * gain.standard_error < best_gain.mean - hopeless_shortfall) break;
    if (gain.mean <= std::max(best_gain.mean, 2 * gain.standard_error)) continue;
    best = half_life;
    best_gain = gain;
  }
  if (best) {
    table::note(listener, "half-life {}{}: its backtest has the best log score, {:.3g} a row above that with none",
                *best, history.settings.columns.dates ? "d" : "", best_gain.mean);
  } else {
    table::note(listener, "half-life none: forgetting makes the backtest's log score no better");
  }
  return best;
}

}  // namespace manybayes
