// Applies weights, counts and the rules for bad rows to a tile.
#pragma once

#include <cmath>

#include "kernels/cuda/algebra/intake.cuh"
#include "kernels/cuda/algebra/row_tiles.cuh"

namespace manybayes::kernels::cuda {

/// Scales each row of the team's tile by its weight, and enters it in this thread's part of the intake. The whole crew
/// calls this, and agrees on `screens`: whether to judge the values of all rows, and not only of those near a NaN that
/// is to be skipped.
template <class Tiles>
__device__ __forceinline__ void weigh(const Tiles& tiles, Intake& intake, bool screens = false) {
  using OwnTeam = typename Tiles::OwnTeam;
  const RowSource& source = tiles.source();
  const int order = tiles.features() + 1;

  if (source.judge.rules.skip_nan_rows) {
    tiles.for_own_cells(order, [&](int, double cell) { screens |= std::isnan(cell); });
    screens = Crew<OwnTeam::size>::any(screens);
    // A warp's vote orders no memory, and the caller may overwrite the cells that were just read.
    if constexpr (!OwnTeam::is_block) OwnTeam::sync();
  }
  if (!source.weighted() && !screens) {
    if (OwnTeam::rank() == 0) intake.rows += tiles.rows();
    return;
  }

  auto& books = tiles.books();
  auto& factors = books.weights;
#pragma unroll 1
  for (int i = OwnTeam::rank(); i < Tiles::height; i += OwnTeam::size) {
    const double weight = source.weights.given() ? books.weights[i] : 1;
    const double count = source.counts.given() ? books.counts[i] : 1;
    const double* const row = tiles.row(i);
    const Fate fate = i < tiles.rows()
                          ? source.judge.of_row(weight, count, screens ? order : 0, [row](int j) { return row[j]; })
                          : Fate::omitted;
    factors[i] = intake.take(fate, weight, count);
  }
  OwnTeam::sync();
  tiles.for_own_cells(order, [&](int i, double& cell) { cell = factors[i] == 0 ? 0 : factors[i] * cell; });
  OwnTeam::sync();
}

/// The sum of the team's parts of the intake, for the thread of rank 0 at least.
template <class Team>
__device__ __forceinline__ Intake total_of(Team& team, const Intake& part, const RowSource& source,
                                           bool screens = false) {
  return source.weighted() || source.judge.rules.skip_nan_rows || screens ? sum_of(team, part) : part;
}

}  // namespace manybayes::kernels::cuda
