// Paths and backtests against fits of just the rows that they may know.
#include <cmath>
#include <numeric>
#include <random>

#include "manybayes/table_history.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

struct Event {
  std::string key;
  double time, x, y, weight;

  [[nodiscard]] bool usable() const { return !std::isnan(x) && !std::isnan(y); }
};
using Events = std::vector<Event>;

TableColumns columns_of(const Events& events) {
  TableColumns columns = {{.name = "k"}, {.name = "t"}, {.name = "x"}, {.name = "y"}, {.name = "w"}};
  for (const Event& event : events) {
    columns[0].texts.push_back(event.key);
    for (std::size_t j = 1; const double number : {event.time, event.x, event.y, event.weight})
      columns[j++].numbers.push_back(number);
  }
  return columns;
}

// Keys of very different lengths, in no order, with ties in time and a few gaps.
Events random_events(std::mt19937_64& random, int rows, int keys) {
  std::normal_distribution<double> normal;
  Events events;
  for (int row = 0; row < rows; ++row) {
    const auto key = std::min(random() % keys, random() % keys);
    const double x = normal(random);
    events.push_back({std::string(1, static_cast<char>('a' + key)), static_cast<double>(random() % (rows / 2)), x,
                      static_cast<double>(key) + x + normal(random), 1 + static_cast<double>(random() % 3)});
    if (random() % 16 == 0) (random() % 2 == 0 ? events.back().x : events.back().y) = NAN;
  }
  return events;
}

TakeColumns keeping(TableColumns& whole) {
  return [&whole](TableColumns& piece) {
    whole = std::move(piece);
    return true;
  };
}

const TableColumn& column_named(const TableColumns& columns, const std::string& name) {
  return columns.at(std::ranges::find(columns, name, &TableColumn::name) - columns.begin());
}

// All the columns of `expected` but its key.
void expect_line(const TableColumns& found, std::size_t line, const TableColumns& expected, double tolerance = 1e-10) {
  for (const TableColumn& column : std::span(expected).subspan(1)) {
    const TableColumn& ours = column_named(found, column.name);
    if (column.spelt) {
      EXPECT_EQ(ours.text(line), column.text(0)) << column.name << " of line " << line;
    } else if (const double right = column.numbers[0]; std::isfinite(right)) {
      EXPECT_NEAR(ours.numbers[line], right, tolerance * (1 + std::abs(right))) << column.name << " of line " << line;
    } else {
      EXPECT_EQ(std::to_string(std::abs(ours.numbers[line])), std::to_string(std::abs(right))) << column.name;
    }
  }
}

class History : public BackendTest {
 protected:
  static TableSettings settings(PriorMaker prior, std::optional<double> half_life = {}) {
    return {
        .columns = {.target = "y", .features = {"x"}, .intercept = true, .keys = {"k"}, .weights = "w", .time = "t"},
        .half_life = half_life,
        .prior = std::move(prior)};
  }

  static PriorMaker proper() {
    return [](std::int64_t) {
      return Prior::normal_inverse_gamma({.mean = {1, 0}, .covariance = {4}, .shape = 2, .scale = 1});
    };
  }

  static TableModels fitted(const TableSettings& chosen, const Events& events) {
    TableModels models(Context::reference(), chosen);
    models.update(*column_reader(columns_of(events)), {.keep_last_row = true, .trust_times = true});
    return models;
  }

  [[nodiscard]] TableColumns path_of(const TableSettings& chosen, const Events& events, HistoryOptions options) const {
    TableColumns lines;
    options.whole = true;
    coefficient_path(context(), chosen, *column_reader(columns_of(events)), keeping(lines), options);
    return lines;
  }

  [[nodiscard]] TableColumns backtest_of(const TableSettings& chosen, const Events& events,
                                         const HistoryOptions& options) const {
    TableColumns lines;
    backtest(context(), chosen, *column_reader(columns_of(events)), keeping(lines), options);
    return lines;
  }

  // The window that ends with `line`. An unusable row of its key comes too, so that there is a model.
  static Events window_of(const Events& events, std::size_t line, std::size_t rows, double span) {
    Events own;
    for (std::size_t other = 0; other < events.size(); ++other) {
      const Event& event = events[other];
      if (event.key == events[line].key && event.usable() && event.time > events[line].time - span &&
          std::pair(event.time, other) <= std::pair(events[line].time, line))
        own.push_back(event);
    }
    std::ranges::stable_sort(own, {}, &Event::time);
    own.erase(own.begin(), own.end() - std::min<std::ptrdiff_t>(std::ssize(own), static_cast<std::ptrdiff_t>(rows)));
    own.push_back({events[line].key, 0, 0, NAN, 1});
    return own;
  }

  static TableColumns described(const TableModels& models, const Event& at) {
    TableColumns line;
    models.describe(keeping(line), {.level = 0.9, .as_of = models.settings().half_life ? std::to_string(at.time) : ""});
    return line;
  }
};
MANYBAYES_RUN_ON(History, every_backend());

TEST_P(History, EachLineOfAPathIsARefitOfItsWindow) {
  std::mt19937_64 random(17);
  for (int trial = 0; trial < 8; ++trial) {
    SCOPED_TRACE(trial);
    Events events = random_events(random, 120, 3);
    // While it is in a window it takes most of the digits, so only the lines without it are held to ten.
    if (trial % 4 != 0) events[random() % events.size()].y = 1e7;
    const std::int64_t rows = trial % 2 == 1 ? 1 + static_cast<std::int64_t>(random() % 40) : 1000;
    const std::int64_t span = trial % 4 >= 2 ? 1 + static_cast<std::int64_t>(random() % 30) : 1000;
    const TableSettings chosen =
        settings(trial % 3 == 0 ? proper() : flat_prior(), trial >= 4 ? std::optional(20.0) : std::nullopt);
    const TableColumns found =
        path_of(chosen, events, {.window_rows = rows, .window = std::to_string(span), .level = 0.9});
    for (std::size_t line = 0; line < events.size(); ++line) {
      const Events window = window_of(events, line, rows, static_cast<double>(span));
      const bool wild = std::ranges::count(window, 1e7, &Event::y) > 0;
      expect_line(found, line, described(fitted(chosen, window), events[line]), wild ? 1e-6 : 1e-10);
    }
  }
}

// The times of the rows from which the priors are learned, by the rule in the manual.
std::vector<double> ends_of_eras(const Events& events) {
  std::vector<double> times;
  for (const Event& event : events) {
    if (event.usable()) times.push_back(event.time);
  }
  std::ranges::sort(times);
  std::vector<double> ends;
  for (std::size_t rows = 1, learned = 0; rows <= times.size(); ++rows) {
    if ((rows < times.size() && times[rows] == times[rows - 1]) || 8 * rows < 9 * learned) continue;
    ends.push_back(times[rows - 1]);
    learned = rows;
  }
  return ends;
}

TEST_P(History, ABacktestPredictsFromTheKnownRowsUnderThePriorOfItsEra) {
  std::mt19937_64 random(3);
  Events events = random_events(random, 40, 5);
  for (Event& event : events) event.time = std::floor(event.time / 4);
  const std::vector<double> ends = ends_of_eras(events);
  const auto until = [&](double end) {
    Events known;
    std::ranges::copy_if(events, std::back_inserter(known),
                         [end](const Event& event) { return event.time <= end && event.usable(); });
    return known;
  };
  for (const int horizon : {0, 2}) {
    const TableColumns found = backtest_of(settings({}), events, {.horizon = std::to_string(horizon), .quantile = 0.2});
    int compared = 0;
    for (std::size_t line = 0; line < events.size(); ++line) {
      const double latest = events[line].time - std::max(horizon, 1);
      const auto era = std::ranges::upper_bound(ends, latest);
      if (era == ends.begin()) {
        EXPECT_TRUE(std::isnan(column_named(found, "mean").numbers[line]));
        continue;
      }
      Prior prior = fitted(settings({}), until(*(era - 1))).prior();
      TableColumns expected;
      fitted(settings([&](std::int64_t) { return prior; }), until(latest))
          .predict(*column_reader(columns_of({events[line]})), keeping(expected), {.quantile = 0.2});
      expect_line(found, line, expected, 1e-3);  // The tolerance of the search.
      compared += std::isfinite(expected[1].numbers[0]) ? 1 : 0;
    }
    EXPECT_GT(compared, 15);
  }
}

// Later rows are changed, made unusable, moved to a new key or dropped, wherever they stand in the table.
TEST_P(History, NoLaterRowChangesABitOfAnEarlierLine) {
  std::mt19937_64 random(5);
  Events events = random_events(random, 48, 4);
  for (Event& event : events) event.time = std::floor(event.time / 4);
  constexpr double now = 3;
  Events changed;
  std::vector<std::pair<std::size_t, std::size_t>> earlier;
  for (std::size_t line = 0; Event event : events) {
    const auto fate = event.time <= now ? 4 : random() % 4;
    if (fate == 4) earlier.emplace_back(line, changed.size());
    if (fate == 0) event.y = 1e4;
    if (fate == 1) event.x = NAN;
    if (fate == 2) event.key = "new";
    if (fate != 3) changed.push_back(event);
    ++line;
  }
  const auto expect_same = [&](const TableColumns& before, const TableColumns& after, const std::string& name) {
    int compared = 0;
    for (const auto& [line, moved] : earlier) {
      const double number = column_named(before, name).numbers[line];
      const double other = column_named(after, name).numbers[moved];
      EXPECT_TRUE(number == other || (std::isnan(number) && std::isnan(other))) << name << " of line " << line;
      compared += std::isfinite(number) ? 1 : 0;
    }
    EXPECT_GT(compared, 10) << name;
  };
  expect_same(path_of(settings({}), events, {.window_rows = 5}), path_of(settings({}), changed, {.window_rows = 5}),
              "se_x");
  // Nor does the outcome of a row of the same time reach a forecast.
  for (Event& event : changed) event.y += event.time == now ? 100 : 0;
  expect_same(backtest_of(settings({}, 2), events, {}), backtest_of(settings({}, 2), changed, {}), "upper");
}

}  // namespace
}  // namespace manybayes::tests
