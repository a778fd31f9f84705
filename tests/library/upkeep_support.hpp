// What the tests of selecting, forgetting, merging and half-lives share.
#pragma once

#include "tests/support/support.hpp"

namespace manybayes::tests {

/// Has a mean, so that a prior that was counted twice or not at all would show.
inline Prior leaning_prior(std::int64_t features, double mean = 0.5) {
  return Prior::normal_inverse_gamma({.mean = Numbers(features, mean), .covariance = {2}, .shape = 3, .scale = 2});
}

inline Summary summarised(const Context& context, std::int64_t models, const Table& table,
                          const ModelOptions& options = {}) {
  Summary summary(context, models, table.features, options);
  summary.update(table.rows());
  return summary;
}

inline Described describe(const Summary& summary) {
  return describe(summary.condition(leaning_prior(summary.features())));
}

/// The table with ids, and with each row's count multiplied by `factor(row, model)`.
template <class Factor>
Table recounted(const Table& table, Factor factor) {
  Table copy = table.slice(0, table.size());
  copy.counts.resize(copy.size(), 1);
  for (std::int64_t row = 0; row < copy.size(); ++row) copy.counts[row] *= factor(row, copy.ids[row]);
  return copy;
}

inline Buffer place_numbers(const Numbers& numbers, const Layout& layout) {
  return {layout.real(), {std::ssize(numbers), 1, 1}, layout, numbers};
}

/// The same, but for the record of rejections.
inline testing::AssertionResult unchanged(Described actual, const Described& before) {
  actual.rejected_rows = before.rejected_rows;
  actual.status = before.status;
  return identical(actual, before);
}

}  // namespace manybayes::tests
