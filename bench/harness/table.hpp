// The seeded random data that all the contenders of a workload share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

struct Shape {
  std::int64_t models = 0;
  /// For each model, or on average where lengths differ. In a prediction, the queries; or the draws, or the candidates.
  std::int64_t rows = 0;
  int features = 0;

  [[nodiscard]] std::int64_t all_rows() const { return models * rows; }
  /// Such as "65536x64x8".
  [[nodiscard]] std::string name() const;
};

/// Row-major rows. Without `ids` or `offsets`, each model has an equal run of them.
struct Table {
  Shape shape = {};
  std::vector<double> x = {};
  std::vector<double> y = {};
  std::vector<std::int64_t> ids = {};
  std::vector<std::int64_t> offsets = {};
  /// `shape.rows` for each model, in a table for predictions.
  std::vector<double> queries = {};
};

/// The rows that each model has seen before it predicts. They make its factor dense, and more would cost the same.
inline constexpr int training_rows = 4;

/// Independent and uniform, with mean 0 and variance 1. Each depends only on the seed and its place.
std::vector<double> random_values(std::int64_t count, std::uint64_t seed);

/// y is the first feature plus noise.
Table uniform_table(Shape shape);
/// Takes each y for a logit, and draws 1 or 0 in its place.
Table with_binary_draws(Table table);
/// Takes each y for the logarithm of a mean below 100, and draws a Poisson count in its place.
Table with_count_draws(Table table);
/// Those draws, of the first feature.
Table binary_table(Shape shape);
Table count_table(Shape shape);
/// The rows of `uniform_table`, each for a model drawn at random.
Table id_table(Shape shape);
/// The same, but a row's model is the cube of a uniform number, times the models: the first 0.1% get 10% of the rows.
Table long_tailed_id_table(Shape shape);
/// `training_rows` for each model.
Table training_table(Shape shape);
/// Those, and the queries.
Table query_table(Shape shape);
Table ragged_table(const std::vector<std::int64_t>& lengths, int features);

/// Makes the first two features an intercept, and a year from 2020 to 2024. Their angle is at most 1e-3, so the gate's
/// measure is at least 1e6.
Table with_year(Table table);

}  // namespace bench
