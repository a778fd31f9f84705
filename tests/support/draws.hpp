// The calls that sample and choose, on poisoned outputs of exactly the right size. Results are row-major.
#pragma once

#include <cstdint>
#include <optional>

#include "tests/support/results.hpp"

namespace manybayes::tests {

/// What is empty is left out.
struct DrawRequest {
  /// The draws, or the k of a choice.
  std::int64_t width = 1;
  std::uint64_t seed = 0;
  std::int64_t first_draw = 0;
  /// The models to sample, or the arms.
  Integers ids = {};
  Integers streams = {};
  /// Of the rows, or of the requests' draws.
  Integers numbers = {};
  Numbers logit_offsets = {};
  Policy policy = Policy::thompson;
  double factor = 1;
  std::optional<double> as_of = {};
  Layout layout = {};
};

struct Sampled {
  Numbers coefficients;
  /// Only for linear models.
  Numbers noise_variance;
  Statuses status;
};

struct SampledRows {
  Numbers mean;
  Numbers y;
  Statuses status;
};

struct Chosen {
  Numbers choice;
  Numbers score;
  Statuses status;
};

Sampled sample(const Posterior& posterior, const DrawRequest& request = {});
SampledRows sample_predictions(const Posterior& posterior, const Table& queries, const DrawRequest& request = {});
/// The table's ids and offsets are those of the requests.
Chosen choose(const Posterior& posterior, const Table& candidates, const DrawRequest& request = {});
Chosen choose_arms(const Posterior& posterior, const Table& contexts, const DrawRequest& request = {});

/// `count` numbers from `first`.
Numbers part_of(const Numbers& numbers, std::int64_t first, std::int64_t count);

}  // namespace manybayes::tests
