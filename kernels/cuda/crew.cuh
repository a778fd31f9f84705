// The threads that move data together: a warp of small teams, or one team that fills a block.
//
// A team is too narrow to read global memory well, so records and rows travel between global and shared memory by
// crew, in full coalesced lines. All of a crew's threads must reach these calls together, with or without a job.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/storage.hpp"
#include "kernels/cuda/team.cuh"
#include "kernels/cuda/triangle.cuh"

namespace manybayes::kernels::cuda {

/// Where things are in a team's part of shared memory, in words. Its exchange comes first.
struct Layout {
  int record = 0;
  int bookkeeping = 0;
  int tile = 0;
  /// From one team's part to the next.
  int pitch = 0;

  /// The pitch for `words` at which teams that each touch `width` adjacent words meet in no bank.
  static constexpr int conflict_free(int words, int width) { return (share_of(words, width) | 1) * width; }
};

template <int TeamSize>
class Crew : public Team<std::max(TeamSize, warp_threads)> {
  using Whole = Team<std::max(TeamSize, warp_threads)>;

 public:
  static constexpr int teams = Whole::size / TeamSize;
  /// Kernels promise this size and one resident block. Without the second, ptxas spills to reach a round number of
  /// blocks.
  static constexpr int block_threads = std::max(TeamSize, 2 * warp_threads);
  static constexpr int block_teams = block_threads / TeamSize;

  static Grid grid(std::int64_t jobs, const Layout& layout) {
    return {block_threads, divide_up(jobs, block_teams), block_teams * layout.pitch};
  }

  __device__ explicit Crew(const Layout& layout)
      : pitch_(layout.pitch), memory_(manybayes_shared_memory + first_team() * layout.pitch) {}

  [[nodiscard]] __device__ static int own_team() { return Whole::rank() / TeamSize; }
  [[nodiscard]] __device__ double* memory(int team = own_team()) const { return memory_ + team * pitch_; }

  /// Calls `work(i)` on the whole crew, with an `i` of its own for each team. It may be `count` or more.
  template <class Work>
  __device__ __forceinline__ static void for_each_index(std::int64_t count, Work work) {
    constexpr std::int64_t per_block = block_teams;
    for (std::int64_t first = blockIdx.x * per_block + first_team(); first < count; first += gridDim.x * per_block) {
      work(first + own_team());
      Whole::sync();  // Shared memory is about to be reused.
    }
  }

  template <class Work>
  __device__ __forceinline__ static void for_each_job(const Jobs& jobs, Work work) {
    const std::int64_t count = jobs.size();
    for_each_index(count, [&](std::int64_t i) { work(i < count ? jobs[i] : Job{}); });
  }

  /// Calls `visit(team, its index)` on the whole crew, for each team whose `index` is not `nothing`.
  template <class Visit>
  __device__ __forceinline__ static void for_each_team(std::int64_t index, Visit visit) {
#pragma unroll 4
    for (int team = 0; team < teams; ++team) {
      const std::int64_t theirs = teams == 1 ? index : __shfl_sync(~0U, index, team * TeamSize);
      if (theirs != nothing) visit(team, theirs);
    }
  }

  static constexpr std::int64_t nothing = INT64_MIN;

 private:
  __device__ static int first_team() { return static_cast<int>(threadIdx.x / Whole::size) * teams; }

  int pitch_;
  double* memory_;
};

/// Each team's own copy of a record: in shared memory if it `Fits`, and else in the block's spare record.
template <int TeamSize, bool Fits = true>
class WorkingRecord {
  using OwnCrew = Crew<TeamSize>;

 public:
  __device__ WorkingRecord(const OwnCrew& crew, const Layout& layout, const Records& like, const Spares& spares = {})
      : crew_(crew), offset_(layout.record), order_(like.order), words_(record_words(like)), spares_(spares.memory) {}

  /// Starts to copy in record `index` of `from`, or nothing if not `wanted`. Other loads may overlap it.
  __device__ __forceinline__ void start_load(const Records& from, std::int64_t index, bool wanted) const {
    OwnCrew::for_each_team(wanted ? index : OwnCrew::nothing, [&](int team, std::int64_t theirs) {
      const double* const source = words_of(from, 0) + theirs * words_;
      for (int word = OwnCrew::rank(); word < words_; word += OwnCrew::size) {
        if constexpr (Fits) {
          __pipeline_memcpy_async(place(team) + word, source + word, sizeof(double));
        } else {
          place(team)[word] = source[word];
        }
      }
    });
    if constexpr (Fits) __pipeline_commit();
  }

  __device__ static void finish_load() {
    if constexpr (Fits) __pipeline_wait_prior(0);
    OwnCrew::sync();
  }

  __device__ __forceinline__ void store(const Records& to, std::int64_t index, bool wanted) const {
    OwnCrew::sync();
    OwnCrew::for_each_team(wanted ? index : OwnCrew::nothing, [&](int team, std::int64_t theirs) {
      double* const destination = words_of(to, 0) + theirs * words_;
      for (int word = OwnCrew::rank(); word < words_; word += OwnCrew::size) destination[word] = place(team)[word];
    });
  }

  /// Puts the triangle of a record back, after rows were rejected. The team does this alone.
  __device__ void restore_triangle(const Records& from, std::int64_t index) const {
    Team<TeamSize>::sync();
    for (int word = tally_words + Team<TeamSize>::rank(); word < words_; word += TeamSize) {
      place(OwnCrew::own_team())[word] = words_of(from, index)[word];
    }
  }

  [[nodiscard]] __device__ Tally& tally() const { return *words_as<Tally>(place(OwnCrew::own_team())); }

  template <class State>
  [[nodiscard]] __device__ Triangle<State> triangle() const {
    return {words_as<State>(place(OwnCrew::own_team()) + tally_words), order_};
  }

 private:
  [[nodiscard]] __device__ double* place(int team) const {
    return Fits ? crew_.memory(team) + offset_ : spares_ + std::int64_t{words_} * blockIdx.x;
  }

  OwnCrew crew_;
  int offset_;
  int order_;
  int words_;
  double* spares_;
};

/// What bucket B means to a kernel whose threads each own some columns.
template <int B>
struct Shape {
  static constexpr int features = buckets[B].features;
  static constexpr int tile_rows = buckets[B].tile_rows;
  static constexpr bool fused = buckets[B].fused();
  static constexpr std::size_t slots = share_of(features + 1, buckets[B].team);

  using Team = cuda::Team<buckets[B].team>;
  using Crew = cuda::Crew<buckets[B].team>;
  using Record = WorkingRecord<buckets[B].team, fused>;

  static constexpr Layout layout(const Records& records, int broadcast_values, int bookkeeping_words = 0,
                                 int tile_words = 0) {
    Layout parts;
    parts.record = Team::exchange_words(broadcast_values);
    parts.bookkeeping = parts.record + (fused ? record_words(records) : 0);
    parts.tile = parts.bookkeeping + bookkeeping_words;
    parts.pitch = Layout::conflict_free(parts.tile + tile_words, Team::size < 16 ? Team::size : 1);
    return parts;
  }

  static Grid grid(std::int64_t jobs, const Layout& parts, const Spares& spares) {
    return Crew::grid(fused ? jobs : std::min(jobs, spares.count), parts);
  }
};

}  // namespace manybayes::kernels::cuda
