// With the normals e and the noise variance s^2 that kernels/interface/random_layout.hpp gives a draw, its coefficients
// are
//
//     w = U^-1 (z + s e),
//
// where s^2 counts as no more than the largest float64. An unidentified model draws NaN.
#pragma once

#include <cstdint>

#include "kernels/interface/array.hpp"
#include "kernels/interface/likelihood.hpp"
#include "kernels/interface/random_layout.hpp"
#include "manybayes/rows.hpp"
#include "manybayes/sampling.hpp"

namespace manybayes::kernels {

/// A `Randomness` that has been given a seed if it had none.
struct Seeded {
  std::uint64_t seed = 0;
  std::int64_t first_draw = 0;
  Array streams = {};
  /// Whether the seed is for this call alone, so that the call must not be replayed.
  bool fresh = false;
};

/// The number of the draw that comes `later` than the call's first.
constexpr std::uint64_t later_draw(const Seeded& random, std::int64_t later) {
  return static_cast<std::uint64_t>(random.first_draw) + static_cast<std::uint64_t>(later);
}

/// That draw, for the model, row, request or arm at `place`.
constexpr DrawName draw_name(const Seeded& random, std::int64_t place, std::int64_t model, std::int64_t later) {
  return {random.seed, static_cast<std::uint64_t>(index_or(random.streams, place, model)), later_draw(random, later)};
}

/// As in `Draws`, and in `PredictiveDraws`.
struct Samples {
  Array coefficients = {};
  Array noise_variance = {};
  Array mean = {};
  Array y = {};
  Array status = {};
};

/// Each row draws from its model. Rows without an x give the coefficients and the noise variance, and rows with one
/// give the mean and y there.
///
/// Those two are NaN if x'w, with the offset, is not finite, or if the row's weight is negative or not finite. The
/// row's status is `invalid_data` if that is so for its first draw, where an unidentified model may take any finite w.
///
/// A linear model's y is x'w + s e / sqrt(weight), and infinite for a weight of zero. A logistic model's is 1 if its
/// uniform is below the probability, and any other's is the quantile at its uniform.
struct Sampling {
  std::int64_t rows = 0;
  Array x = {};
  Array weights = {};
  Array logit_offsets = {};
  /// With neither `ids` nor `offsets`, each model has `rows_per_model` rows.
  Array ids = {};
  Array offsets = {};
  std::int64_t rows_per_model = 1;
  Array row_numbers = {};
  /// At least 1.
  std::int64_t draws = 1;
  Likelihood likelihood = {};
  Seeded random = {};
  Samples out = {};

  [[nodiscard]] constexpr Groups groups() const {
    if (ids.given()) return Groups::ids(View<const Index, 1>(ids));
    return offsets.given() ? Groups::offsets(View<const Index, 1>(offsets)) : Groups::uniform(rows_per_model);
  }

  /// Whatever the offsets hold, they give one of the models.
  [[nodiscard]] constexpr std::int64_t model_of(std::int64_t row) const {
    if (ids.given()) return index_at(ids, row);
    if (!offsets.given()) return row / rows_per_model;
    return last_where(0, offsets.shape[0] - 1, [&](std::int64_t model) { return index_at(offsets, model) <= row; });
  }
};

}  // namespace manybayes::kernels
