#pragma once

#include <cstdint>
#include <optional>

#include "manybayes/view.hpp"

namespace manybayes {

/// Which random numbers a call uses. A draw depends on the seed, its stream and its number, and on nothing else, so a
/// call that is repeated gives the same draws: advance `first_draw` for new ones.
struct Randomness {
  std::uint64_t seed = 0;
  /// The number of the call's first draw. The others follow it.
  std::int64_t first_draw = 0;
  /// One for each model, query or request of the call. Left out, it is the model's id. Give each model a stream of
  /// its own that does not change, and its draws stay the same however the models are sharded.
  View<const Index, 1> streams = {};
};

/// Where `sample` writes. What is left out is not computed. An unidentified model draws NaN.
struct Draws {
  View<Real, 3> coefficients = {};    ///< models x draws x features
  View<Real, 2> noise_variance = {};  ///< models x draws
  View<Status, 1> status = {};
};

/// Where `sample_predictions` writes. Draw k of every query of a model uses that model's draw k of `sample`.
struct PredictiveDraws {
  /// rows x draws. The regression function: x'w, or for a logistic model the probability of a 1.
  View<Real, 2> mean = {};
  /// rows x draws. New observations, which have noise too. A logistic model's are 0 or 1.
  View<Real, 2> y = {};
  View<Status, 1> status = {};
};

struct SampleOptions {
  Randomness random = {};
  /// As in `DescribeOptions`. `sample_predictions` takes its models from the queries, and refuses `ids`.
  View<const Index, 1> ids = {};
  std::optional<double> time = {};
};

}  // namespace manybayes
