// The arguments for drawing coefficients and outcomes.
#pragma once

#include <cstdint>
#include <optional>

#include "manybayes/view.hpp"

namespace manybayes {

/// Which random numbers a call uses. Those of a draw depend on the seed, its stream and its number, and on nothing
/// else. Draws that differ in any of the three are independent.
struct Randomness {
  /// Left out, each call takes a new one from the system, and cannot be captured in a CUDA graph. With one, a call that
  /// is repeated gives the same draws: advance `first_draw` for new ones.
  std::optional<std::uint64_t> seed = {};
  /// The number of the call's first draw. The others follow it.
  std::int64_t first_draw = 0;
  /// One for each model, query row, request or arm of the call. Left out, it is the model's id, so an id that is
  /// repeated in a call draws the same, and so does every -1. Give each model a stream of its own that does not change,
  /// and its draws stay the same however the models are sharded.
  View<const Index, 1> streams = {};
};

/// Where `sample` writes. What is left out is not computed. An unidentified model draws NaN.
struct Draws {
  View<Real, 3> coefficients = {};  ///< models x draws x features
  /// models x draws. Not for logistic models. A very vague prior can draw a variance that overflows: it is infinite
  /// here, and counts as the largest float64 in all else.
  View<Real, 2> noise_variance = {};
  /// `new_key` for id -1; else `unidentified` or `ok`.
  View<Status, 1> status = {};
};

/// Where `sample_predictions` writes. Column k uses draw k of `sample` with the row's stream, so by default all the
/// rows of a model share its coefficients, and a column is a draw from their joint distribution.
struct PredictiveDraws {
  /// rows x draws. The regression function: x'w, or for a logistic model the probability of a 1.
  View<Real, 2> mean = {};
  /// rows x draws. New observations, each with noise of its own. A logistic model's are 0 or 1.
  View<Real, 2> y = {};
  /// As in `Predictions`.
  View<Status, 1> status = {};
};

struct SampleOptions {
  Randomness random = {};
  /// As in `DescribeOptions`. `sample_predictions` takes its models from the queries, and refuses `ids`.
  View<const Index, 1> ids = {};
  std::optional<double> as_of = {};
  /// For `sample_predictions`: the number that sets each row's noise apart from that of other rows with its stream.
  /// Left out, it is the row's place in the call. Give them, and a row keeps its noise however the rows are split up.
  View<const Index, 1> row_numbers = {};
};

}  // namespace manybayes
