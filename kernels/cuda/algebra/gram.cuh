// The fast way to absorb rows: add their products to R'R, and factor the sum.
#pragma once

#include <array>
#include <cmath>

#include "kernels/cuda/algebra/triangle.cuh"

namespace manybayes::kernels::cuda {

/// A symmetric matrix of order up to `Side * Blocks`, in the registers of a square team.
///
/// The thread at (a, b) holds entry (a + Side i, b + Side j) for all i <= j. So every thread runs the same code, does
/// about Blocks^2 / 2 multiply-adds for 2 Blocks loads, and keeps a fair share of the work as Cholesky eats the matrix
/// from its corner. Entries past the true order, or below the diagonal, hold rubbish that nothing reads.
template <int Side, int Blocks, Pace TeamPace = Pace::own>
class Gram {
  using Square = Team<Side * Side, TeamPace>;
  using Vector = std::array<double, Blocks>;

 public:
  /// Starts as R'R.
  __device__ __forceinline__ explicit Gram(Triangle<double> r) {
    for_each_row(r.order, [&](int block, int k) {
      add_product(part_of(r, k, k, down(), block), part_of(r, k, k, across(), block), block);
    });
  }

  /// Adds x x' to the first `Used` blocks, for a row x with room for `Side * Used` entries.
  template <int Used = Blocks>
  __device__ __forceinline__ void add_row(const double* row) {
    Vector left{};
    Vector right{};
#pragma unroll
    for (int i = 0; i < Used; ++i) {
      left[i] = row[down() + Side * i];
      right[i] = row[across() + Side * i];
    }
    add_product<Used>(left, right, 0);
  }

  /// Adds rows that lie `pitch` apart, with a loop for each number of blocks from `Used` up. So the cost follows the
  /// true order.
  template <int Used>
  __device__ __forceinline__ void add_rows(const double* first, int pitch, int rows, int order) {
    if constexpr (Used < Blocks) {
      if (order > Side * Used) return add_rows<Used + 1>(first, pitch, rows, order);
    }
#pragma unroll 2
    for (int i = 0; i < rows; ++i) add_row<Used>(first + i * pitch);
  }

  /// Overwrites `r` with the Cholesky factor, which holds a NaN or an infinity if the matrix is not positive definite.
  __device__ __forceinline__ void factor(Triangle<double> r) {
    // Rows are shared unscaled, which needs one barrier a step instead of two.
    for_each_row(r.order, [&](int block, int k) {
      if (down() == k % Side) put_row(r, block, 1);
      Square::sync();
      const double multiple = -1 / r(k, k);
      Vector left = part_of(r, k, k + 1, down(), block);
#pragma unroll
      for (int i = 0; i < Blocks; ++i) left[i] *= multiple;
      add_product(left, part_of(r, k, k + 1, across(), block), block);
    });

    Vector scales;
#pragma unroll
    for (int i = 0; i < Blocks; ++i) {
      const int k = down() + Side * i;
      scales[i] = k < r.order ? rsqrt(r(k, k)) : 0;
    }
    Square::sync();  // Everyone has read the pivots before their owners scale them.
#pragma unroll
    for (int i = 0; i < Blocks; ++i) put_row(r, i, scales[i]);
    Square::sync();
  }

 private:
  __device__ static int down() { return Square::rank() / Side; }
  __device__ static int across() { return Square::rank() % Side; }

  // Calls `visit(k / Side, k)` for each row k, with the first argument known at compile time.
  template <class Visit>
  __device__ __forceinline__ static void for_each_row(int order, Visit visit) {
    sweep_forward<Team<Side>, Blocks>(0, order, [&](int block, int, int k) { visit(block, k); });
  }

  // Every `Side`th entry of row k from `offset`, with zeros before column `first`.
  __device__ __forceinline__ static Vector part_of(Triangle<double> r, int k, int first, int offset, int first_block) {
    const double* const row = r.row(k);
    Vector part;
#pragma unroll
    for (int i = 0; i < Blocks; ++i) {
      const int j = offset + Side * i;
      part[i] = i >= first_block && (i > first_block || j >= first) && j < r.order ? row[j] : 0;
    }
    return part;
  }

  template <int Used = Blocks>
  __device__ __forceinline__ void add_product(const Vector& left, const Vector& right, int first_block) {
#pragma unroll
    for (int i = 0; i < Used; ++i) {
#pragma unroll
      for (int j = 0; j < Used; ++j) {
        if (i >= first_block && j >= i) sums_[i][j] = std::fma(left[i], right[j], sums_[i][j]);
      }
    }
  }

  // Writes this thread's part of its row in `block`.
  __device__ __forceinline__ void put_row(Triangle<double> r, int block, double scale) const {
    const int k = down() + Side * block;
#pragma unroll
    for (int i = 0; i < Blocks; ++i) {
      const int j = across() + Side * i;
      if (i >= block && j >= k && j < r.order) r(k, j) = sums_[block][i] * scale;
    }
  }

  std::array<Vector, Blocks> sums_{};  // Only the upper half is ever touched, so only it takes registers.
};

}  // namespace manybayes::kernels::cuda
