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
  constexpr int most = 24;
  for (int halvings = 0; halvings < most && std::isfinite(length); ++halvings) {
    const double half_life = std::exp2(std::floor(std::log2(length)) - halvings);
    if (half_life > step / 2) half_lives.push_back(half_life);
  }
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
  struct Sums {
    double gain = 0;
    double squares = 0;
    double rows = 0;
    double lost = 0;
  };
  std::vector<Sums> keys(history.models);
  for (std::int64_t line = 0; line < history.lines(); ++line) {
    const double say = std::isnan(plain.log_density[line]) ? 0 : say_of(history, line);
    if (say == 0) continue;
    Sums& own = keys[history.keys[line]];
    const double gain = say * (forgetting.log_density[line] - plain.log_density[line]);
    own.rows += say;
    own.lost += std::isnan(gain) ? say : 0;
    own.gain += std::isnan(gain) ? 0 : gain;
    own.squares += std::isnan(gain) ? 0 : gain * gain;  // A row's trials are forecast at once, so they err together.
  }
  // A key with one wild row gains much by forgetting it, and must not choose for all the others.
  std::ranges::sort(keys, {}, &Sums::gain);
  const std::size_t left_out = keys.size() < 10 ? 0 : (keys.size() + 49) / 50;
  Sums all;
  for (const Sums& own : std::span(keys).subspan(left_out, keys.size() - 2 * left_out))
    all = {all.gain + own.gain, all.squares + own.squares, all.rows + own.rows, all.lost + own.lost};
  return all.rows > 0 ? Gain{all.gain / all.rows, std::sqrt(all.squares) / all.rows, all.lost / all.rows} : Gain();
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

  table::Replaying how = table::as_asked(history);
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
    table::note(listener,
                "half-life {}{}: its backtest has the best log score, about {:.2g} a row above that with none", *best,
                history.settings.columns.dates ? "d" : "", best_gain.mean);
  } else {
    table::note(listener, "half-life none: forgetting makes the backtest's log score no better");
  }
  return best;
}

}  // namespace manybayes
