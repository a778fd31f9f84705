// The scalar parts of combining triangles and of maximum likelihood. kernels/interface/upkeep.hpp states the rules.
#pragma once

#include <cstdint>

#include "kernels/interface/backend.hpp"
#include "kernels/interface/record.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/math/portable.hpp"
#include "kernels/math/teamwork.hpp"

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
  sum.latest_rejected = static_cast<std::int16_t>(sum.latest_rejected | source.latest_rejected);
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
  tally.latest_rejected = rejected_call;
  return false;
}

/// Completes entry `i` of `what`, from a model's coefficients and status under `least_squares_terms`.
template <class Team>
MANYBAYES_TEAMWORK void put_likelihood(Team team, const Describing& what, std::int64_t i, const Records& records,
                                       std::int64_t model, const double* coefficients, Status status) {
  const Tally& tally = records.tally(model);
  const double r = entry_of(records, model, triangle_size(records.order) - 1);
  const bool needs_noise = what.noise_variance.given() || what.log_likelihood.given();
  // (|y|^2 + |D m|^2) / r^2 tells whether r is only rounding. It is not finite if r is zero.
  double size = 0;
  for (int j = Team::rank(); j < records.order; j += Team::size) {
    if (j < records.features()) put_real(what.out.mean, coefficients[j], i, j);
    if (!needs_noise) continue;
    const double multiple = (j < records.features() ? coefficients[j] : 1) / r;
    for (int k = 0; k <= j; ++k) {
      const double entry = entry_of(records, model, packed_index(records.order, k, j)) * multiple;
      size += entry * entry;
    }
  }
  size = team.sum(size);
  if (Team::rank() != 0) return;

  constexpr double log_two_pi_e = 2.8378770664093454836;
  const double rounding = exact_fit_epsilons * epsilon_of(records.state);
  const bool identified = status == Status::ok || status == Status::invalid_data;
  const double variance = !identified ? not_a_number : size * rounding * rounding < 1 ? r * r / tally.rows : 0;
  put_status(what.out.status, status, i);
  put_real(what.noise_variance, variance, i);
  if (!what.log_likelihood.given()) return;
  put_real(what.log_likelihood, (tally.log_weights - tally.rows * (log_two_pi_e + std::log(variance))) / 2, i);
}

}  // namespace manybayes::kernels
