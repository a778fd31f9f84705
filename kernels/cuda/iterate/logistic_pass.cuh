// One team's pass over some logistic rows: their loss and gradient, and the factor of their curvature.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/cuda/algebra/gram.cuh"
#include "kernels/cuda/algebra/householder.cuh"
#include "kernels/cuda/algebra/solve.cuh"
#include "kernels/cuda/iterate/logistic.hpp"
#include "kernels/math/logistic_row.hpp"

namespace manybayes::kernels::cuda {

/// A square team for up to `Features` features, and its part of shared memory in words.
///
/// Narrow models get more threads than they have columns. Those share the exponentials, and leave few enough models on
/// the device at once that their rows can stay in its caches from step to step.
template <int Features, int Side, int TileRows, int BlockThreads>
struct LogisticShape {
  using Team = cuda::Team<Side * Side>;
  using Sums = Gram<Side, Features / Side>;
  static constexpr int features = Features;
  static constexpr int tile_rows = TileRows;
  static constexpr int block_threads = BlockThreads;
  static constexpr int teams = BlockThreads / Team::size;
  static constexpr bool fused = Features <= most_fused_features;
  static constexpr std::size_t slots = share_of(Features, Team::size);
  using Vector = Dealt<double, slots>;

  struct Memory {
    std::array<double, Team::exchange_words(reflector_size(TileRows))> exchange;
    std::array<double, Features> point;
    std::array<double, Features> work;
    std::array<double, TileRows> roots;
    std::array<double, TileRows> residuals;
    std::array<std::array<double, Features + 1>, TileRows> tile;  ///< An odd pitch puts each row in other banks.
    std::array<double, fused ? triangle_size(Features) : 1> factor;
    // With the gradient in `work`, what a team tells the others that share its model.
    double objective;
    Intake intake;
  };

  __device__ static Memory& memory_of(int team) { return words_as<Memory>(manybayes_shared_memory)[team]; }
};

/// A thread's part of each sum, but for the gradient, which is dealt out by column.
template <class Shape>
struct PassSums {
  typename Shape::Vector gradient{};  ///< It points downhill.
  double objective = 0;
  Intake intake;
};

/// Works at `memory.point`.
template <class Shape>
class LogisticPass {
  using OwnTeam = typename Shape::Team;

 public:
  __device__ LogisticPass(const LogisticUpdate& update, const Job& job, typename Shape::Memory& memory, bool cautious)
      : update_(update), job_(job), memory_(memory), features_(update.records.features()), cautious_(cautious) {}

  /// Returns whether the result passes the gate. If not, `u` is spoiled.
  __device__ __forceinline__ bool by_gram(OwnTeam& team, Triangle<double> u, PassSums<Shape>& sums) const {
    typename Shape::Sums gram(u);
    for_each_tile(sums, [&](int rows) {
      team.sync();
#pragma unroll 2
      for (int i = 0; i < rows; ++i) gram.add_row(memory_.tile[i].data());
    });
    gram.factor(u);
    return passes_gate<Shape::slots>(team, u);
  }

  __device__ __forceinline__ void by_reflections(OwnTeam& team, Triangle<double> u, PassSums<Shape>& sums) const {
    for_each_tile(sums, [&](int rows) {
      Columns<Shape::tile_rows, Shape::slots> columns{};
      for_own_columns<OwnTeam, Shape::slots>(0, features_, [&](int slot, int j) {
#pragma unroll
        for (int i = 0; i < Shape::tile_rows; ++i) columns[slot][i] = i < rows ? memory_.tile[i][j] : 0;
      });
      reflect(team, u, columns);
    });
  }

 private:
  // Calls `absorb(rows)` when each thread has scaled its own columns of the tile by the roots of the curvatures.
  template <class Absorb>
  __device__ __forceinline__ void for_each_tile(PassSums<Shape>& sums, Absorb absorb) const {
    OwnTeam::sync();
    for (std::int64_t done = 0; done < job_.rows; done += Shape::tile_rows) {
      const auto rows = static_cast<int>(std::min<std::int64_t>(Shape::tile_rows, job_.rows - done));
      stage(job_.first_row + done, rows);
      OwnTeam::sync();
      if (OwnTeam::rank() < rows) weigh(job_.first_row + done, OwnTeam::rank(), sums);
      OwnTeam::sync();
      for_own_columns<OwnTeam, Shape::slots>(0, features_, [&](int slot, int j) {
        for (int i = 0; i < rows; ++i) {
          sums.gradient[slot] = std::fma(memory_.residuals[i], memory_.tile[i][j], sums.gradient[slot]);
          memory_.tile[i][j] *= memory_.roots[i];
        }
      });
      absorb(rows);
      OwnTeam::sync();
    }
  }

  __device__ __forceinline__ void stage(std::int64_t first, int rows) const {
    const RowSource& source = update_.source;
    with_real_type(source.x.element, [&]<class Input>(Input) {
#pragma unroll 8
      for (int place = 0; place < Shape::tile_rows * Shape::features; place += OwnTeam::size) {
        const int i = (place + OwnTeam::rank()) / Shape::features;
        const int j = (place + OwnTeam::rank()) % Shape::features;
        memory_.tile[i][j] = i < rows && j < features_ ? __ldg(&at<Input>(source.x, source.row_at(first + i), j)) : 0;
      }
    });
  }

  __device__ __forceinline__ void weigh(std::int64_t first, int i, PassSums<Shape>& sums) const {
    const RowSource& source = update_.source;
    const std::int64_t row = source.row_at(first + i);
    const double y = real_at(source.y, row);
    const double count = real_or_one(source.counts, row);
    double logit = update_.offsets.given() ? real_at(update_.offsets, row) : 0;
    bool holds_nan = std::isnan(y) || std::isnan(logit);
    double largest = std::fabs(logit);
    for (int j = 0; j < features_; ++j) {
      holds_nan |= std::isnan(memory_.tile[i][j]);
      largest = std::fmax(largest, std::fabs(memory_.tile[i][j]));
      logit = std::fma(memory_.tile[i][j], memory_.point[j], logit);
    }

    const Fate fate = logistic_fate(source.judge, y, count, holds_nan, largest);
    static_cast<void>(sums.intake.take(fate, 1, count));
    const RowTerms terms = fate == Fate::absorbed ? row_terms(logit, y, count, cautious_) : RowTerms{};
    for (int j = 0; fate != Fate::absorbed && j < features_; ++j) memory_.tile[i][j] = 0;
    sums.objective += terms.loss;
    memory_.residuals[i] = terms.residual;
    memory_.roots[i] = terms.root;
  }

  const LogisticUpdate& update_;
  Job job_;
  typename Shape::Memory& memory_;
  int features_;
  bool cautious_;
};

}  // namespace manybayes::kernels::cuda
