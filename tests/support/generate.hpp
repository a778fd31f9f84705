#pragma once

#include <cstdint>
#include <vector>

#include "tests/support/table.hpp"

namespace manybayes::tests {

/// What one model's rows are like. Only `easy` passes the gate, and only given enough rows.
enum class Data : std::uint8_t {
  easy,
  year_column,  ///< An intercept, and a last feature near 2,000.
  close_fit,    ///< The noise is a thousandth of the signal, and the coefficients are large.
  collinear,    ///< The last feature repeats the first.
};

struct Recipe {
  std::int64_t features = 1;
  /// The number of rows of each model.
  Integers lengths = {};
  /// Dealt out to the models in turn.
  std::vector<Data> data = {Data::easy};
  /// Adds weights and counts.
  bool weighted = false;
  std::uint64_t seed = 1;
};

/// Random rows, grouped by offsets. Every number is exact in float32.
Table generate(const Recipe& recipe);

/// A shared design like one model of the recipe, with `responses` columns in `y`.
Table generate_shared(const Recipe& recipe, std::int64_t responses);

/// A shared design, repeated for each model.
Table unshared(const Table& shared, std::int64_t responses);

/// Rows for `models` models, each from coefficients and noise drawn from a prior with a diagonal covariance.
Table draw_from_prior(const Prior& prior, std::int64_t models, std::int64_t rows_each, std::uint64_t seed);

}  // namespace manybayes::tests
