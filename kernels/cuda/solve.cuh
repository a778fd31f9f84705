// Triangular solves, and the two verdicts that rest on them. Each subtracts a multiple of one row or column at a time,
// so the order of every sum is the same for a team of any size.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "kernels/cuda/storage.hpp"
#include "kernels/cuda/triangle.cuh"
#include "kernels/small/thresholds.hpp"

namespace manybayes::kernels::cuda {

/// Solves U'v = x in place for `Count` right-hand sides, where U is the leading `size` columns of `r`, and returns
/// each v'v. `entry(slot, rest)` turns what is left of an entry of x into that of v.
///
/// A further column c of `r` takes part too: its entry of x loses v'c.
template <class Team, class Value, std::size_t Count, std::size_t Slots, class Entry>
__device__ __forceinline__ std::array<Value, Count> solve_transposed(Team& team, Triangle<Value> r, int size,
                                                                     Dealt<std::array<Value, Count>, Slots>& x,
                                                                     Entry entry) {
  std::array<Value, Count> squares{};
  sweep_forward<Team, Slots>(0, size, [&](int slot, int owner, int k) {
    std::array<Value, Count> v;
#pragma unroll
    for (std::size_t i = 0; i < Count; ++i) v[i] = entry(slot, x[slot][i]);
    if (team.rank() == owner) x[slot] = v;
    team.broadcast(v, owner);
#pragma unroll
    for (std::size_t i = 0; i < Count; ++i) squares[i] = std::fma(v[i], v[i], squares[i]);

    const Value* const row = r.row(k);
    const auto subtract = [&](int later, int j) {
      const Value above = row[j];
#pragma unroll
      for (std::size_t i = 0; i < Count; ++i) x[later][i] = std::fma(-v[i], above, x[later][i]);
    };
    for_own_columns<Team, Slots>(k + 1, r.order, subtract, slot);
  });
  return squares;
}

/// Solves U m = z in place.
template <class Team, class Value, std::size_t Slots>
__device__ __forceinline__ void solve(Team& team, Triangle<Value> r, int size, const Dealt<Value, Slots>& reciprocals,
                                      Dealt<Value, Slots>& z) {
  sweep_backward<Team, Slots>(size, [&](int slot, int owner, int k) {
    std::array<Value, 1> m = {z[slot] * reciprocals[slot]};
    if (team.rank() == owner) z[slot] = m[0];
    team.broadcast(m, owner);
    for_own_columns<Team, Slots>(0, k, [&](int earlier, int j) {
      if (earlier <= slot) z[earlier] = std::fma(-m[0], r(j, k), z[earlier]);
    });
  });
}

/// Estimates |S^-1|^2, where S is U with its columns scaled to unit length, as LINPACK does: solve S'w = e with each
/// sign in e chosen to make w grow, then S z = w, and compare their lengths. NaN or infinite if U is singular.
template <class Team, class Value, std::size_t Slots>
__device__ __forceinline__ Value squared_inverse_norm(Team& team, Triangle<Value> r, int size,
                                                      const Dealt<Value, Slots>& squared_norms,
                                                      const Dealt<Value, Slots>& reciprocals) {
  Dealt<Value, Slots> norms{};
  for_own_columns<Team, Slots>(0, size, [&](int slot, int) { norms[slot] = std::sqrt(squared_norms[slot]); });

  Dealt<std::array<Value, 1>, Slots> w{};
  const Value before = solve_transposed(team, r, size, w, [&](int slot, Value rest) {
    return (rest + (rest < 0 ? -norms[slot] : norms[slot])) * reciprocals[slot];
  })[0];

  Dealt<Value, Slots> z{};
  for_own_columns<Team, Slots>(0, size, [&](int slot, int) { z[slot] = w[slot][0]; });
  solve(team, r, size, reciprocals, z);
  Value after = 0;
  for_own_columns<Team, Slots>(0, size, [&](int slot, int) {
    const Value scaled = z[slot] * norms[slot];
    after = std::fma(scaled, scaled, after);
  });
  return team.sum(after) / before;
}

/// Whether no column is too short for `state`, and |S^-1|^2 seems to be below `limit`. The volume of S settles that for
/// most models, without a solve.
template <class Team, class Value, std::size_t Slots>
__device__ __forceinline__ bool is_conditioned_within(double limit, Element state, Team& team, Triangle<Value> r,
                                                      int size, const Dealt<Value, Slots>& squared_norms,
                                                      const Dealt<Value, Slots>& reciprocals) {
  Value inverse_volume = 1;
  const auto smallest = static_cast<Value>(limits_of(state).smallest_square);
  for_own_columns<Team, Slots>(0, size, [&](int slot, int) {
    inverse_volume *= squared_norms[slot] < smallest ? 0 : squared_norms[slot] * reciprocals[slot] * reciprocals[slot];
  });
  inverse_volume = team.reduce(inverse_volume, [](Value a, Value b) { return a * b; });
  if (!(inverse_volume > 0)) return false;  // No other factor is below 1.
  if (inverse_volume < static_cast<Value>(1 / squared_volume_within(limit))) return true;
  return squared_inverse_norm(team, r, size, squared_norms, reciprocals) < static_cast<Value>(limit);
}

/// Whether the Cholesky factor of a Gram matrix is accurate enough to keep. One that holds a NaN is not.
template <std::size_t Slots, class Team>
__device__ __forceinline__ bool passes_gate(Team& team, Triangle<double> r) {
  const auto squared_norms = squared_column_norms<Team, Slots>(r, r.order);
  return is_conditioned_within(gate_limit, Element::float64, team, r, r.order, squared_norms,
                               reciprocal_pivots<Team, Slots>(r, r.order));
}

/// Whether the rows so far leave some direction of the coefficients undetermined.
template <class Team, class Value, std::size_t Slots>
__device__ __forceinline__ bool is_singular(Element state, Team& team, Triangle<Value> r,
                                            const Dealt<Value, Slots>& reciprocals) {
  const int features = r.order - 1;
  return !is_conditioned_within(identification_limit(state), state, team, r, features,
                                squared_column_norms<Team, Slots>(r, features), reciprocals);
}

}  // namespace manybayes::kernels::cuda
