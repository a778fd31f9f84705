// What a model is, on every backend.
//
// With d features, it is the upper triangle R of order d + 1 for which
//
//     R'R = [X y]' W [X y] + P'P,      R = | U z |
//                                          | 0 r |
//
// where P is its prior written as rows. R's diagonal is never negative. For the families that iterate, U'U is the
// posterior's precision, U^-1 z is its mean, and r means nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/interface/array.hpp"

namespace manybayes::kernels {

constexpr int triangle_size(int order) { return order * (order + 1) / 2; }

/// Where R(i, j) is, for i <= j. The triangle is packed row by row.
constexpr int packed_index(int order, int i, int j) { return i * (2 * order - i - 1) / 2 + j; }

// What became of the last call that gave a model rows. A merge can leave it with both.
inline constexpr std::int16_t rejected_call = 1;
inline constexpr std::int16_t rejected_some = 2;

// What a model's site is like. kernels/interface/iteration.hpp says what that is.
inline constexpr std::uint8_t site_at_mode = 1;          ///< It is Laplace's.
inline constexpr std::uint8_t site_lacks_intercept = 2;  ///< The first feature was not 1 in all its rows.

/// What a model keeps beside its triangle.
struct Tally {
  double rows = 0;         ///< The sum of the counts.
  double log_weights = 0;  ///< The sum of count * log(weight). If it iterates, its log evidence.
  std::int64_t rejected_rows = 0;
  std::int32_t prior = 0;            ///< Its place in `Priors`.
  std::int16_t latest_rejected = 0;  ///< The flags above.
  std::uint8_t not_converged = 0;    ///< 1 if its last accepted iteration ran out of steps.
  std::uint8_t site = 0;             ///< The flags above.
  /// The degrees of freedom that `Shrinking` gave it, beyond its prior's and its rows'. It decays as the rows do.
  /// Other families sum count times something here: exposure * exp(offset), the logit offset, or a Student-t weight.
  double extra_dof = 0;
};

/// What the formulas need of a prior beside its triangle.
struct PriorTerms {
  double noise_variance = 0;  ///< Zero if unknown.
  double shape = 0;
  double scale = 0;
  double flat_directions = 0;
  double log_determinant = 0;  ///< log|U0|, or NaN if the prior is improper in the coefficients or the noise.
  double log_noise_variance = 0;
  /// Then the noise variance is 1, so that the Gaussian formulas give the distribution of x'w.
  bool iterated = false;
  /// In place of `scale`, which is then 0: the prior's triangle has r^2 = 2 * inner_scale. So a model under it can have
  /// any noise, however low, and still decays to the prior's.
  double inner_scale = 0;

  [[nodiscard]] constexpr bool noise_known() const { return noise_variance > 0; }
};

/// The limits of a type of state, which every backend applies alike.
struct StateLimits {
  /// Rows are rejected as an overflow if they take a diagonal entry of R'R above this.
  double largest_square;
  /// A model is unidentified if the smallest singular value of U, with columns scaled to unit length, is below this.
  double smallest_singular_value;
  /// So it is if a diagonal entry of R'R is below this, as what its rows added may have been lost to underflow. The
  /// response's is exempt if it is zero, or if the prior's own `2 * scale + noise_variance` reaches this limit.
  double smallest_square;
};

constexpr StateLimits limits_of(Element state) {
  return state == Element::float64 ? StateLimits{std::numeric_limits<double>::max(), 1e-11, 1e-280}
                                   : StateLimits{std::numeric_limits<float>::max(), 1e-4, 1e-27};
}

/// A batch's models in memory: for each a `Tally`, then its packed triangle. One model is contiguous, so rows routed
/// by id touch few cache lines. Record -1 exists too: it stays at the default prior, and answers for new models.
struct Records {
  std::byte* zeroth = nullptr;
  int order = 0;
  Element state = Element::float64;

  [[nodiscard]] constexpr int features() const { return order - 1; }

  /// The bytes from one record to the next.
  [[nodiscard]] constexpr std::int64_t pitch() const {
    return static_cast<std::int64_t>(sizeof(Tally) + (triangle_size(order) * size_of(state) + 7) / 8 * 8);
  }

  [[nodiscard]] constexpr Tally& tally(std::int64_t model) const {
    return *static_cast<Tally*>(static_cast<void*>(zeroth + model * pitch()));
  }

  /// `State` is `double` or `float`, as `state` says.
  template <class State>
  [[nodiscard]] constexpr State* triangle(std::int64_t model) const {
    return static_cast<State*>(static_cast<void*>(zeroth + model * pitch() + sizeof(Tally)));
  }
};

/// The packed triangles of `records`, one in each row.
constexpr Array triangles_of(const Records& records) {
  return {.data = records.triangle<std::byte>(0),
          .element = records.state,
          .strides = {records.pitch() / static_cast<std::int64_t>(size_of(records.state)), 1, 0}};
}

/// Entry i of a packed triangle.
constexpr double entry_of(const Records& records, std::int64_t index, int i) {
  return records.state == Element::float64 ? records.triangle<double>(index)[i] : records.triangle<float>(index)[i];
}

}  // namespace manybayes::kernels
