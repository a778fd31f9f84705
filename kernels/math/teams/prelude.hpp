// Algorithms on one model, written once for SIMD lanes, a CPU thread and a CUDA team.
//
// The other files here are included after lane_algebra.hpp, and as it says. Each of `lanes` has a model. The walks'
// `RowCursor` takes a `Port`, through which rows come and predictions go:
//
//     row_at(position)                            the row at a place in the order by model
//     put(row, model, noise, mean, leverage)      as `put_prediction`
//     reject(row)                                 as `put`, for a bad row
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/interface/evidence.hpp"
#include "kernels/math/row_weight.hpp"
#include "kernels/math/summaries.hpp"
#include "kernels/math/teamwork.hpp"
#include "kernels/math/thresholds.hpp"

namespace manybayes::kernels {

/// Some consecutive positions in the order by model. A lane with nothing to do has a valid model and no rows.
struct Stretch {
  std::int64_t model = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// The models and the rows of one call.
struct Walk {
  Records records;
  const PriorTerms* terms = nullptr;
  /// A packed triangle in each row.
  Array priors = {};
  Array x = {};
  Array y = {};
  Array weights = {};
  Array counts = {};
  Array factors = {};
  RowJudge judge = {};
};

constexpr Walk walk_of(const Walking& what, const Records& records, const PriorTerms* terms, const Array& priors) {
  const Rows& rows = what.rows;
  return {records, terms, priors, rows.x, rows.y, rows.weights, rows.counts, what.factors, {what.rules, records.state}};
}

/// How many Values a `WorkingModel` needs.
constexpr int working_values(int order) { return triangle_size(order) + 5 * order; }

/// A `RidgeTuning`, where the kernel can read it.
struct RidgeWalk {
  Records records;
  const std::int32_t* columns = nullptr;
  int unpenalised = 0;
  int max_steps = 0;
  RidgeFit out = {};
  RidgeFit found = {};
  bool plug_in = false;
};

/// Odd, so that a column's entries fall in different banks and cache sets.
constexpr int ridge_pitch(int features) { return (features + 1) | 1; }
constexpr int ridge_values(int features) { return (features + 3) * ridge_pitch(features); }

}  // namespace manybayes::kernels
