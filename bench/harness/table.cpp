// Makes the tables, in parallel and always with the same numbers.
#include "bench/harness/table.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace bench {
namespace {

// SplitMix64's output at a given place, so that threads can fill a table in any order.
std::uint64_t random_bits(std::uint64_t seed, std::uint64_t place) {
  std::uint64_t bits = ((seed << 48) + place + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

template <class Value, class ValueAt>
std::vector<Value> tabulate(std::int64_t count, ValueAt value_at) {
  std::vector<Value> values(count);
  tbb::parallel_for(std::int64_t{0}, count, [&](std::int64_t place) { values[place] = value_at(place); });
  return values;
}

Table random_rows(Shape shape, std::int64_t rows) {
  Table table{.shape = shape, .x = random_values(rows * shape.features, 1), .y = random_values(rows, 2)};
  for (std::int64_t row = 0; row < rows; ++row) table.y[row] += table.x[row * shape.features];
  return table;
}

Table first_feature_table(Shape shape) {
  Table table{.shape = shape, .x = random_values(shape.all_rows() * shape.features, 1)};
  table.y = tabulate<double>(shape.all_rows(), [&](std::int64_t row) { return table.x[row * shape.features]; });
  return table;
}

/// Replaces each y by `draw(y, uniform)`.
template <class Draw>
Table with_draws(Table table, Draw draw) {
  table.y = tabulate<double>(std::ssize(table.y), [&](std::int64_t row) {
    return draw(table.y[row], static_cast<double>(random_bits(2, row) >> 32) * 0x1p-32);
  });
  return table;
}

}  // namespace

std::string Shape::name() const { return fmt::format("{}x{}x{}", models, rows, features); }

std::vector<double> random_values(std::int64_t count, std::uint64_t seed) {
  return tabulate<double>(count, [seed](std::int64_t place) {
    return static_cast<double>(static_cast<std::int64_t>(random_bits(seed, place))) * 0x1p-63 * std::numbers::sqrt3;
  });
}

Table uniform_table(Shape shape) { return random_rows(shape, shape.all_rows()); }

Table with_binary_draws(Table table) {
  return with_draws(std::move(table),
                    [](double logit, double uniform) { return uniform * (1 + std::exp(-logit)) < 1 ? 1 : 0; });
}

Table with_count_draws(Table table) {
  return with_draws(std::move(table), [](double log_mean, double uniform) {
    const double mean = std::exp(log_mean);
    int count = 0;
    double mass = std::exp(-mean);
    while (uniform > mass) {
      uniform -= mass;
      mass *= mean / ++count;
    }
    return count;
  });
}

Table binary_table(Shape shape) { return with_binary_draws(first_feature_table(shape)); }

Table count_table(Shape shape) { return with_count_draws(first_feature_table(shape)); }

Table id_table(Shape shape) {
  Table table = uniform_table(shape);
  table.ids = tabulate<std::int64_t>(shape.all_rows(), [&](std::int64_t row) {
    return static_cast<std::int64_t>(random_bits(3, row) % shape.models);
  });
  return table;
}

Table long_tailed_id_table(Shape shape) {
  Table table = uniform_table(shape);
  table.ids = tabulate<std::int64_t>(shape.all_rows(), [&](std::int64_t row) {
    const double below_one = static_cast<double>(random_bits(3, row) >> 32) * 0x1p-32;
    return static_cast<std::int64_t>(static_cast<double>(shape.models) * below_one * below_one * below_one);
  });
  return table;
}

Table training_table(Shape shape) { return random_rows(shape, shape.models * training_rows); }

Table query_table(Shape shape) {
  Table table = training_table(shape);
  table.queries = random_values(shape.all_rows() * shape.features, 4);
  return table;
}

Table ragged_table(const std::vector<std::int64_t>& lengths, int features) {
  std::vector<std::int64_t> offsets(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
  const std::int64_t models = std::ssize(lengths);
  Table table = random_rows({models, offsets.back() / models, features}, offsets.back());
  table.offsets = std::move(offsets);
  return table;
}

Table with_year(Table table) {
  const Shape shape = table.shape;
  for (std::int64_t row = 0; row < shape.all_rows(); ++row) {
    double* x = &table.x[row * shape.features];
    x[1] = 2022 + std::round(x[0] * 1.4);
    x[0] = 1;
  }
  return table;
}

}  // namespace bench
