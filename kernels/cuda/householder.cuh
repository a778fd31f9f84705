// The safe way to absorb rows: reflect them into the triangle, a tile at a time.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

#include "kernels/cuda/triangle.cuh"

namespace manybayes::kernels::cuda {

/// `Rows` rows, held by column. A thread touches only its own columns of these and of the triangle, so the one thing
/// that a team exchanges is the pivot column.
template <class Value, std::size_t Rows, std::size_t Slots>
using Columns = Dealt<std::array<Value, Rows>, Slots>;

/// The most values that `reflect` broadcasts at once.
constexpr int reflector_size(int rows) { return rows + 1; }

/// Adds A'A to R'R, for rows A that are zero before column `first`, and destroys A.
///
/// Step k folds column k of A, called v, into the pivot p = R(k, k). For each later column a, with R(k, j) above it:
///
///     p' = sqrt(p^2 + v'v)      R'(k, j) = (p R(k, j) + v'a) / p'      a -= v (R(k, j) + R'(k, j)) / (p + p')
///
/// This is the reflection that cannot cancel, with row k negated to keep the pivot positive.
template <class Team, class Value, std::size_t Rows, std::size_t Slots>
__device__ __forceinline__ void reflect(Team& team, Triangle<Value> r, Columns<Value, Rows, Slots>& a, int first = 0) {
  sweep_forward<Team, Slots>(first, r.order, [&](int slot, int owner, int k) {
    Value* const row = r.row(k);
    Dealt<Value, Slots> above{};
    for_own_columns<Team, Slots>(
        k, r.order, [&](int later, int j) { above[later] = row[j]; }, slot);

    std::array<Value, Rows + 1> v;
#pragma unroll
    for (std::size_t i = 0; i < Rows; ++i) v[i] = a[slot][i];
    v[Rows] = above[slot];
    team.broadcast(v, owner);

    const Value pivot = v[Rows];
    Value gain = 0;
#pragma unroll
    for (std::size_t i = 0; i < Rows; ++i) gain = std::fma(v[i], v[i], gain);
    const Value square = std::fma(pivot, pivot, gain);
    // A subnormal square has too few digits for the reflection to be orthogonal. A NaN goes on, to be noticed later.
    if (gain == 0 || square < std::numeric_limits<Value>::min()) return;

    const Value new_pivot = std::sqrt(square);
    const Value over_new = 1 / new_pivot;
    const Value over_sum = 1 / (pivot + new_pivot);
    if (team.rank() == owner) row[k] = new_pivot;
    const auto update = [&](int later, int j) {
      Value product = 0;
#pragma unroll
      for (std::size_t i = 0; i < Rows; ++i) product = std::fma(v[i], a[later][i], product);
      const Value entry = std::fma(pivot, above[later], product) * over_new;
      const Value multiple = (above[later] + entry) * over_sum;
      row[j] = entry;
#pragma unroll
      for (std::size_t i = 0; i < Rows; ++i) a[later][i] = std::fma(-multiple, v[i], a[later][i]);
    };
    for_own_columns<Team, Slots>(k + 1, r.order, update, slot);
  });
}

/// Adds S'S to R'R, where S is a multiple of another triangle.
template <std::size_t Rows, std::size_t Slots, class Team, class Value>
__device__ __forceinline__ void reflect_triangle(Team& team, Triangle<Value> r, Triangle<const Value> other,
                                                 Value multiple = 1) {
  for (int first = 0; first < r.order; first += static_cast<int>(Rows)) {
    Columns<Value, Rows, Slots> a{};
    for_own_columns<Team, Slots>(first, r.order, [&](int slot, int j) {
#pragma unroll
      for (int i = 0; i < static_cast<int>(Rows); ++i) a[slot][i] = first + i <= j ? multiple * other(first + i, j) : 0;
    });
    reflect(team, r, a, first);
  }
}

/// Whether the diagonal of R'R is finite. A NaN, an infinity or an overflow in any absorbed row shows here.
template <std::size_t Slots, class Team, class Value>
__device__ __forceinline__ bool fits(Team& team, Triangle<Value> r) {
  const auto squares = squared_column_norms<Team, Slots>(r, r.order);
  bool spoiled = false;
  for_own_columns<Team, Slots>(0, r.order, [&](int slot, int) { spoiled = spoiled || !std::isfinite(squares[slot]); });
  return !team.any(spoiled);
}

}  // namespace manybayes::kernels::cuda
