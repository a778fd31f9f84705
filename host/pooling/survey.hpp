// What is found out about the models before the search: their intercept, which are far, and their typical residual.
#pragma once

#include <cstdint>

#include "host/pooling/algebra.hpp"
#include "host/pooling/messages.hpp"

namespace manybayes::detail::pooling {

/// A model is far if, in some column, it lies 20 times as far from the median of the models' means as their upper
/// quartile does. That takes three models which differ there. An intercept that is not given is looked for.
Screen find_screen(Shards& shards, std::optional<std::int64_t> given_intercept);

/// All the rows of the near models.
struct PooledRows {
  double models = 0;
  double rows = 0;
  /// Those with more than one row.
  double long_models = 0;
  /// Upper triangular, with the cross products of [X y].
  Matrix triangle;
};

/// With many columns, each model may be far in one of them. Then this changes the screen, so that none is.
PooledRows pool_near_rows(Shards& shards, Screen& screen);

/// Of the near models that have more rows than their rank.
struct Residuals {
  /// That of their variances which are more than rounding, or zero if none is.
  double median = 0;
  std::int64_t exact_fits = 0;
};

Residuals find_residuals(Shards& shards, const Screen& screen, double rounded_variance);

}  // namespace manybayes::detail::pooling
