// How the pooling kernels share out their work.
#pragma once

#include "kernels/cuda/learn/pool.hpp"
#include "kernels/cuda/runtime/crew.cuh"

namespace manybayes::kernels::cuda {

/// Runs of entries, one for each team. They depend on nothing but the sizes, so neither do the sums' bits.
struct Runs {
  static constexpr int narrow_team = 8;
  static constexpr int wide_team = 128;

  /// A team works on `words` of memory, besides its exchange.
  template <int TeamSize>
  static Runs plan(Call& call, std::int64_t entries, int words, int sums) {
    constexpr std::int64_t most_runs = TeamSize == narrow_team ? 1 << 14 : 1 << 11;
    constexpr int exchange = Team<TeamSize>::exchange_words();
    const bool shared = Crew<TeamSize>::block_teams * (exchange + words + TeamSize) <= plain_shared_words;
    const std::int64_t length = entries_per_sum(entries, 2, most_runs, std::int64_t{8} * (words + sums));
    const std::int64_t count = divide_up(entries, length);
    return {entries,
            length,
            {call.take<double>(count * sums), count, sums},
            shared ? nullptr : call.take<double>(count * words),
            words,
            {.record = exchange, .pitch = Layout::conflict_free(exchange + (shared ? words : 0), narrow_team)}};
  }

  template <class Crew>
  [[nodiscard]] __device__ double* memory(const Crew& crew, std::int64_t run) const {
    return spare != nullptr ? spare + run * words : crew.memory() + layout.record;
  }

  [[nodiscard]] __device__ std::int64_t end(std::int64_t run) const { return std::min(entries, (run + 1) * length); }
  [[nodiscard]] __device__ double& sum(std::int64_t run, int i) const { return partial.values[i * partial.runs + run]; }

  std::int64_t entries = 0;
  std::int64_t length = 0;
  PartialSums partial;
  /// Where the teams work, if not in shared memory.
  double* spare = nullptr;
  std::int64_t words = 0;
  Layout layout;
};

/// Calls `work.operator()<TeamSize>()`.
template <class Work>
PartialSums with_pool_team(int features, Work work) {
  return features <= 16 ? work.template operator()<Runs::narrow_team>() : work.template operator()<Runs::wide_team>();
}

/// Copies a model's triangle to `to` in float64, and waits for the team.
template <class Team>
__device__ __forceinline__ void widen_triangle(const Records& records, std::int64_t model, double* to) {
#pragma unroll 1
  for (int i = Team::rank(); i < triangle_size(records.order); i += Team::size) to[i] = entry_of(records, model, i);
  Team::sync();
}

}  // namespace manybayes::kernels::cuda
