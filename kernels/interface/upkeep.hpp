// What every backend does to keep models over time: the rules of combining triangles, and of maximum likelihood.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/interface/record.hpp"
#include "manybayes/view.hpp"

namespace manybayes::kernels {

class Batch;

/// A model R with the prior P, the factor f and the sources S becomes
///
///     R'R  =  f R'R + (1 - f) P'P + the sum of S'S.
///
///                    f             sources
///     forgetting     any           none
///     resetting      `restart`     none
///     merging        1             any number for each model
///     conditioning   `restart`     one for each model, in order
///
/// The factor multiplies a model's rows, log weights and extra dof. The rest of its tally stays, and f = 1 changes no
/// bit. Decay must end before it reaches the subnormal numbers, where reflections are not orthogonal. So in sqrt(f) R,
/// an entry below `smallest_normal` becomes zero, as does a whole column of U whose squared length is. A model left
/// with less than `fewest_rows` has none, and is exactly its prior.
///
/// A model adds its sources' rows, log weights and rejected rows to its own, and its bits depend only on itself and on
/// them, in their order. If any of them has been given rows, its `latest_rejected` becomes all the flags of theirs.
/// If its triangle or tally would overflow it takes none of them, but gets `rejected_call` and adds their
/// rejected rows to its own. Without `restart` it adds their rows too, rounded up.
struct Combining {
  /// The model of each entry. Left out, entry i is for model i. With `sources` they may repeat, and -1 passes an entry
  /// over. Otherwise they differ, except for those of a `restart` in device memory.
  View<const Index, 1> ids = {};
  /// One for each entry, in the same memory as `ids`. Left out, all have `factor`.
  View<const Real, 1> factors = {};
  double factor = 1;
  /// Makes f zero, and clears the whole tally.
  bool restart = false;
  /// Another batch on the same backend, of summaries with the same features and state. Its model i is entry i's source.
  const Batch* sources = nullptr;
  /// If set, a merge waits, and appends the ids of the models that would have overflowed, in any order.
  std::vector<std::int64_t>* overflowed = nullptr;
};

constexpr double smallest_normal(Element state) {
  return state == Element::float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

constexpr double epsilon_of(Element state) {
  return state == Element::float64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
}

/// With fewer, the rounding errors of rows of unit size have subnormal squares.
constexpr double fewest_rows(Element state) { return smallest_normal(state) / epsilon_of(state) / epsilon_of(state); }

/// The most that one overflow adds to a count of rejected rows, since counts need be neither whole nor small.
inline constexpr double most_rejected_rows = 0x1p48;

/// Under a flat prior with known noise, `describe` gives the coefficients and the status of maximum likelihood. This
/// noise is too small to hide a response that underflows.
inline constexpr PriorTerms least_squares_terms = {.noise_variance = smallest_normal(Element::float64)};

/// A residual is only rounding, and so counts as zero, up to this many epsilons of sqrt(|y|^2 + |D m|^2), where m holds
/// the coefficients and D the lengths of their columns.
inline constexpr double exact_fit_epsilons = 16;

}  // namespace manybayes::kernels
