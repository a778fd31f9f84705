// Asks the shards for counts, quantiles and one triangle.
#include "host/pooling/survey.hpp"

#include <cmath>
#include <numeric>

#include "host/checks/checks.hpp"

namespace manybayes::detail::pooling {
namespace {

struct Quantiles {
  /// Each is zero if nothing was counted.
  Numbers values;
  Numbers counts;
  double left_out = 0;
};

Quantiles find_quantiles(Shards& shards, Topic topic, const Screen& screen, double least, double share, int levels) {
  const int columns = histograms_of(topic, shards.features());
  Quantiles found{Numbers(columns), Numbers(columns)};
  Numbers details(2 + columns);
  std::vector<std::uint64_t> prefixes(columns);
  Numbers ranks(columns);
  details[0] = least;
  for (int level = 0; level < levels; ++level) {
    details[1] = level;
    std::ranges::copy(prefixes, details.begin() + 2);
    const Numbers counts = shards.sum(topic, screen, details);
    found.left_out = counts.back();
    for (int j = 0; j < columns; ++j) {
      const double* const bins = &counts[std::size_t{1} * j * Histogram::bins];
      if (level == 0) {
        found.counts[j] = std::reduce(bins, bins + Histogram::bins);
        ranks[j] = std::floor(share * (found.counts[j] - 1));
      }
      int bin = 0;
      while (bin + 1 < Histogram::bins && ranks[j] >= bins[bin]) ranks[j] -= bins[bin++];
      prefixes[j] = prefixes[j] * Histogram::bins + bin;
    }
  }
  for (int j = 0; j < columns; ++j) {
    const double value = Histogram::value_of(prefixes[j], levels);
    if (found.counts[j] > 0 && std::isfinite(value)) found.values[j] = value;
  }
  return found;
}

// The first feature whose squares are those of a column of ones in every model, or -1.
int find_intercept(Shards& shards) {
  const Numbers counts = shards.sum(Topic::ones, {});
  const bool weighted = counts[0] > 0;
  for (int j = 0; j < shards.features(); ++j) {
    if (counts[1 + j + (weighted ? 0 : shards.features())] == 0) return j;
  }
  return -1;
}

PooledRows pool_rows(Shards& shards, const Screen& screen) {
  const int order = shards.features() + 1;
  PooledRows pooled;
  bool overflows = false;
  for (const Numbers& answer : shards.ask(Topic::triangle, screen)) {
    pooled.models += answer[total_models];
    pooled.rows += answer[total_rows];
    pooled.long_models += answer[total_long_models];
    overflows = overflows || answer[total_overflows] != 0;
    const Matrix own = unpacked_upper(&answer[totals], order);
    if (pooled.triangle.size() == 0) pooled.triangle = Matrix::Zero(order, order);
    for (int i = 0; i < order; ++i) absorb_row(pooled.triangle, own.row(i), i);
  }
  if (overflows || !pooled.triangle.colwise().squaredNorm().allFinite() ||
      !(pooled.rows >= 0 && pooled.rows < HUGE_VAL)) {
    misuse(shards.call(), "the columns' sums of squares are not finite; change the units of the data");
  }
  return pooled;
}

}  // namespace

Screen find_screen(Shards& shards, std::optional<std::int64_t> given_intercept) {
  constexpr double far = 20.0001;  // Whole numbers must not tie with it, or rounding would decide.
  constexpr double fewest_models = 3;
  const int intercept = given_intercept ? static_cast<int>(*given_intercept) : find_intercept(shards);
  Screen screen{intercept, Numbers(shards.features() + 1), Numbers(shards.features() + 1)};
  if (intercept >= 0)
    screen.centres = find_quantiles(shards, Topic::means, screen, 0, 0.5, Histogram::most_levels).values;
  const double rounding = shards.state() == Element::float64 ? 1e-10 : 1e-5;
  const Quantiles squares = find_quantiles(shards, Topic::distances, screen, rounding, 0.75, 2);
  for (int j = 0; j <= shards.features(); ++j) {
    if (j == intercept || squares.counts[j] < fewest_models || squares.values[j] <= 0) continue;
    screen.nearnesses[j] = 1 / (far * std::sqrt(squares.values[j]));
  }
  return screen;
}

PooledRows pool_near_rows(Shards& shards, Screen& screen) {
  PooledRows pooled = pool_rows(shards, screen);
  if (pooled.models > 0) return pooled;
  std::ranges::fill(screen.nearnesses, 0);
  return pool_rows(shards, screen);
}

Residuals find_residuals(Shards& shards, const Screen& screen, double rounded_variance) {
  const Quantiles variances = find_quantiles(shards, Topic::residuals, screen, rounded_variance, 0.5, 3);
  return {variances.values.front(), static_cast<std::int64_t>(variances.left_out)};
}

}  // namespace manybayes::detail::pooling
