// One model's triangle, and the vectors that a team holds beside it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "kernels/cuda/team.cuh"
#include "kernels/record.hpp"

namespace manybayes::kernels::cuda {

/// A packed upper triangle, in shared or global memory.
template <class Value>
struct Triangle {
  Value* values;
  int order;

  /// Indexed by column, from `i` on.
  [[nodiscard]] __device__ Value* row(int i) const { return values + packed_index(order, i, 0); }
  __device__ Value& operator()(int i, int j) const { return row(i)[j]; }
};

/// One entry for each column, dealt out cyclically: column j is in slot `j / size` of the thread with rank `j % size`.
/// The loops below are unrolled over slots, which keeps these arrays in registers.
template <class Entry, std::size_t Slots>
using Dealt = std::array<Entry, Slots>;

/// Calls `visit(slot, j)` for this thread's columns from `first` up to `end`. None lies before `first_slot`.
template <class Team, std::size_t Slots, class Visit>
__device__ __forceinline__ void for_own_columns(int first, int end, Visit visit, int first_slot = 0) {
#pragma unroll
  for (int slot = 0; slot < static_cast<int>(Slots); ++slot) {
    const int j = slot * Team::size + Team::rank();
    if (slot >= first_slot && j >= first && j < end) visit(slot, j);
  }
}

/// Calls `step(slot, owner, k)` on the whole team, for each column k from `first` up to `end`.
template <class Team, std::size_t Slots, class Step>
__device__ __forceinline__ void sweep_forward(int first, int end, Step step) {
#pragma unroll
  for (int slot = 0; slot < static_cast<int>(Slots); ++slot) {
#pragma unroll 1
    for (int owner = 0; owner < Team::size; ++owner) {
      const int k = slot * Team::size + owner;
      if (k >= end) break;
      if (k >= first) step(slot, owner, k);
    }
  }
}

/// The same from `end - 1` down to 0.
template <class Team, std::size_t Slots, class Step>
__device__ __forceinline__ void sweep_backward(int end, Step step) {
#pragma unroll
  for (int slot = static_cast<int>(Slots) - 1; slot >= 0; --slot) {
#pragma unroll 1
    for (int owner = Team::size - 1; owner >= 0; --owner) {
      const int k = slot * Team::size + owner;
      if (k < end) step(slot, owner, k);
    }
  }
}

/// The squared lengths of the first `size` columns: the diagonal of R'R.
template <class Team, std::size_t Slots, class Value>
__device__ __forceinline__ Dealt<Value, Slots> squared_column_norms(Triangle<Value> r, int size) {
  Dealt<Value, Slots> squares{};
  for_own_columns<Team, Slots>(0, size, [&](int slot, int j) {
    const Value* entry = r.values + j;
    for (int i = 0; i <= j; ++i) {
      squares[slot] = std::fma(*entry, *entry, squares[slot]);
      entry += r.order - 1 - i;
    }
  });
  return squares;
}

template <class Team, std::size_t Slots, class Value>
__device__ __forceinline__ Dealt<Value, Slots> reciprocal_pivots(Triangle<Value> r, int size) {
  Dealt<Value, Slots> reciprocals{};
  for_own_columns<Team, Slots>(0, size, [&](int slot, int j) { reciprocals[slot] = 1 / r(j, j); });
  return reciprocals;
}

}  // namespace manybayes::kernels::cuda
