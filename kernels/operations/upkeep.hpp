// What every backend does to keep models over time. Ids in host memory name each model at most once, except in
// `select`. A call's ids and factors are either all on the host or all on the device.
//
// `select` takes ids on the host, -1 among them, and shares the table of priors. `reset` puts models at their own
// priors with a tally of zero. `maximum_likelihood` is asked only of summaries.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "manybayes/view.hpp"

namespace manybayes::kernels {

/// For a model with the factor f and the prior P:
///
///     R'R  =  f R'R + (1 - f) P'P,      and its rows and log weights are multiplied by f.
///
/// The rest of its tally stays, and f = 1 changes no bit. Decay must end before it reaches the subnormal numbers, where
/// reflections are not orthogonal. So in sqrt(f) R, an entry below `smallest_normal` becomes zero, as does a whole
/// column of U whose squared length is. A model left with less than `fewest_rows` has none,
/// and is exactly its prior.
struct Forgetting {
  /// Left out, all models.
  View<const Index, 1> ids = {};
  /// One for each of those models. Left out, all have `factor`.
  View<const Real, 1> factors = {};
  double factor = 1;
};

constexpr double smallest_normal(Element state) {
  return state == Element::float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

constexpr double epsilon_of(Element state) {
  return state == Element::float64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
}

/// With fewer, the rounding errors of rows of unit size have subnormal squares.
constexpr double fewest_rows(Element state) { return smallest_normal(state) / epsilon_of(state) / epsilon_of(state); }

/// The other batch is another summary on the same backend, with the same features and state. The sources of a model
/// are those of the other's models that go into it. Its bits depend only on itself and on them, in their order.
///
/// It absorbs their triangles, and adds their rows, log weights and rejected rows to its own. If any of them has been
/// given rows, its `latest_rejected` becomes whether any of theirs is set. If its triangle or tally would overflow it
/// stays as it was, but sets `latest_rejected` and adds their rejected rows, and their rows rounded up, to its own.
struct Merging {
  /// As in `MergeOptions`, so these ids may repeat. Left out, the two batches are of one size.
  View<const Index, 1> into = {};
  /// If set, the call waits, and appends the ids of the models that would have overflowed, in any order.
  std::vector<std::int64_t>* overflowed = nullptr;
};

/// The most that one overflow adds to a count of rejected rows, since counts need be neither whole nor small.
inline constexpr double most_rejected_rows = 0x1p48;

/// A residual is only rounding, and so counts as zero, up to this many epsilons of sqrt(|y|^2 + |D m|^2), where m holds
/// the coefficients and D the lengths of their columns.
inline constexpr double exact_fit_epsilons = 16;

}  // namespace manybayes::kernels
