// The copy of a model that a kernel works on, which is what makes an update all or nothing.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/crew.cuh"
#include "kernels/cuda/storage.hpp"
#include "kernels/cuda/triangle.cuh"

namespace manybayes::kernels::cuda {

/// Each team's own copy of a record with up to `Features` features: in shared memory if that can hold it, and else in
/// the block's spare record.
template <int TeamSize, int Features>
class WorkingRecord {
  using OwnCrew = Crew<TeamSize>;
  static constexpr bool shared = Features <= most_fused_features;

 public:
  __device__ WorkingRecord(const OwnCrew& crew, const Layout& layout, const Records& like, const Spares& spares = {})
      : crew_(crew), offset_(layout.record), order_(like.order), words_(record_words(like)), spares_(spares.memory) {}

  /// Starts to copy in record `index` of `from`, or nothing if not `wanted`. Other loads may overlap it.
  __device__ __forceinline__ void start_load(const Records& from, std::int64_t index, bool wanted) const {
    for_each_word(from, index, wanted, [](double* copy, const double* original) {
      if constexpr (shared) {
        __pipeline_memcpy_async(copy, original, sizeof(double));
      } else {
        *copy = *original;
      }
    });
    if constexpr (shared) __pipeline_commit();
  }

  __device__ static void finish_load() {
    if constexpr (shared) __pipeline_wait_prior(0);
    OwnCrew::sync();
  }

  __device__ __forceinline__ void store(const Records& to, std::int64_t index, bool wanted) const {
    OwnCrew::sync();
    for_each_word(to, index, wanted, [](const double* copy, double* original) { *original = *copy; });
  }

  /// Puts the triangle of a record back, after rows were rejected. The team does this alone.
  __device__ void restore_triangle(const Records& from, std::int64_t index) const {
    Team<TeamSize>::sync();
#pragma unroll 1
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
    return shared ? crew_.memory(team) + offset_ : spares_ + std::int64_t{words_} * blockIdx.x;
  }

  // The whole crew takes each team's record in turn. A constant bound on the words makes each access two instructions.
  template <class Visit>
  __device__ __forceinline__ void for_each_word(const Records& records, std::int64_t index, bool wanted,
                                                Visit visit) const {
    constexpr int unwanted = INT32_MIN;
    const int own = wanted ? static_cast<int>(index) : unwanted;
    const int bound = shared ? tally_words + triangle_size(Features + 1) : words_;
    double* const zeroth = words_of(records, 0) + OwnCrew::rank();
#pragma unroll 8
    for (int team = 0; team < OwnCrew::teams; ++team) {
      const int theirs = OwnCrew::teams == 1 ? own : __shfl_sync(~0U, own, team * TeamSize);
      const int limit = theirs == unwanted ? 0 : words_ - OwnCrew::rank();
      double* const original = zeroth + std::int64_t{theirs == unwanted ? 0 : theirs} * words_;
      double* const copy = place(team) + OwnCrew::rank();
#pragma unroll 8
      for (int word = 0; word < bound; word += OwnCrew::size) {
        if (word < limit) visit(copy + word, original + word);
      }
    }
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
  using Record = WorkingRecord<buckets[B].team, features>;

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
