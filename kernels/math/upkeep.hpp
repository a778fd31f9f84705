// The scalar parts of combining triangles and of maximum likelihood. kernels/interface/upkeep.hpp states the rules.
#pragma once

#include <cstdint>

#include "kernels/interface/backend.hpp"
#include "kernels/interface/record.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/math/portable.hpp"

namespace manybayes::kernels {

constexpr double factor_at(const Combining& how, std::int64_t entry) {
  if (how.restart) return 0;
  return how.factors.given() ? real_at(how.factors, entry) : how.factor;
}

constexpr bool keeps_rows(const Tally& tally, double factor, Element state) {
  return tally.rows * factor >= fewest_rows(state);
}

constexpr void forget_rows(Tally& tally, double factor, Element state) {
  const bool kept = keeps_rows(tally, factor, state);
  tally.rows = kept ? tally.rows * factor : 0;
  tally.log_weights = kept ? tally.log_weights * factor : 0;
  tally.extra_dof = kept ? tally.extra_dof * factor : 0;
}

/// `root` is that of the factor, and `smallest` the state's `smallest_normal`.
MANYBAYES_PORTABLE double faded(double entry, double root, double smallest) {
  return std::fabs(entry * root) < smallest ? 0 : entry * root;
}

/// Clears column j of a packed triangle, if it is a feature's and its squared length is subnormal. That is far below
/// `StateLimits::smallest_square`, so what is cleared could not matter to a model that later rows identify.
template <class Value>
MANYBAYES_PORTABLE void clear_if_vanishing(Value* triangle, int order, int j, Element state) {
  if (j + 1 == order) return;
  double square = 0;
  for (int i = j; i >= 0; --i) {
    const double entry = triangle[packed_index(order, i, j)];
    square += entry * entry;
    if (square >= smallest_normal(state)) return;
  }
  for (int i = 0; i <= j; ++i) triangle[packed_index(order, i, j)] = 0;
}

/// Adds up the tallies of a merge's sources, in any grouping.
constexpr void add_source(Tally& sum, const Tally& source) {
  sum.rows += source.rows;
  sum.log_weights += source.log_weights;
  sum.rejected_rows += source.rejected_rows;
  if (source.latest_rejected != 0) sum.latest_rejected = 1;
}

/// Enters the sum of a merge's sources in a tally, and returns whether the new triangle should be kept.
MANYBAYES_PORTABLE bool settle_merge(Tally& tally, const Tally& sources, bool triangle_fits, bool restart) {
  if (restart) tally = {.prior = tally.prior};
  if (triangle_fits && std::isfinite(tally.rows + sources.rows) &&
      std::isfinite(tally.log_weights + sources.log_weights)) {
    if (sources.rows > 0 || sources.rejected_rows > 0) tally.latest_rejected = 0;
    add_source(tally, sources);
    return true;
  }
  const double rows = sources.rows < most_rejected_rows ? std::ceil(sources.rows) : most_rejected_rows;
  tally.rejected_rows += sources.rejected_rows + (restart ? 0 : static_cast<std::int64_t>(rows));
  tally.latest_rejected = 1;
  return false;
}

/// Column j's part in (|y|^2 + |D m|^2) / r^2, which tells whether r is only rounding. It is not finite if r is zero.
template <class Value>
MANYBAYES_PORTABLE double size_over_residual(const Value* triangle, int order, int j, const double* coefficients) {
  const double multiple = (j + 1 < order ? coefficients[j] : 1) / triangle[triangle_size(order) - 1];
  double square = 0;
  for (int i = 0; i <= j; ++i) {
    const double entry = triangle[packed_index(order, i, j)] * multiple;
    square += entry * entry;
  }
  return square;
}

/// Writes the scalars of entry `i`. `size` is the sum of `size_over_residual` over the columns.
MANYBAYES_PORTABLE void put_likelihood(const Describing& what, std::int64_t i, Status status, const Tally& tally,
                                       double r, double size, Element state) {
  constexpr double log_two_pi_e = 2.8378770664093454836;
  const double rounding = exact_fit_epsilons * epsilon_of(state);
  const bool identified = status == Status::ok || status == Status::invalid_data;
  const double variance = !identified ? not_a_number : size * rounding * rounding < 1 ? r * r / tally.rows : 0;
  put_status(what.out.status, status, i);
  put_real(what.noise_variance, variance, i);
  if (!what.log_likelihood.given()) return;
  put_real(what.log_likelihood, (tally.log_weights - tally.rows * (log_two_pi_e + std::log(variance))) / 2, i);
}

}  // namespace manybayes::kernels
