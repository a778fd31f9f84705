// What the kernels that sample and choose share. A team takes up one model at a time, and works in float64 whatever the
// state, as the random numbers are float64 anyway. Teams do not depend on each other.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "kernels/cuda/algebra/assess.cuh"
#include "kernels/cuda/algebra/working_record.cuh"
#include "kernels/cuda/draw/draws.hpp"
#include "kernels/math/random.hpp"

namespace manybayes::kernels::cuda {

/// A team reads this many rows at once, so that their loads overlap. Thread i then finishes row i.
inline constexpr int rows_together = 4;
using EachRow = std::array<double, rows_together>;

/// Calls `work.operator()<B>()` for the first of three buckets that is wide enough.
template <class Work>
void with_draw_bucket(int features, Work work) {
  if (features <= 16) return work.template operator()<bucket_index(16)>();
  if (features <= 64) return work.template operator()<bucket_index(64)>();
  work.template operator()<bucket_index(1024)>();
}

/// Where each team keeps its things. What shared memory cannot hold goes to scratch: a wide float32 triangle once it
/// has been widened, and a long list of winners.
struct TeamSpace {
  ModelSource models;
  /// The triangle is at `record`, the winners at `bookkeeping` and the normals at `tile`.
  Layout layout;
  double* spare = nullptr;
  int spare_triangle_words = 0;
  std::int64_t spare_winner_words = 0;
  std::int64_t jobs = 0;
  /// No more teams run than have room in `spare`.
  std::int64_t teams = 0;

  [[nodiscard]] constexpr std::int64_t spare_words() const { return spare_triangle_words + spare_winner_words; }
};

template <int B>
TeamSpace take_team_space(Call& call, const ModelSource& models, std::int64_t jobs, std::int64_t winner_words = 0) {
  constexpr int most_shared_winner_words = 128;
  constexpr std::int64_t most_spare_words = std::int64_t{32} << 20;
  constexpr std::int64_t most_threads_a_multiprocessor = 1024;
  using Own = Shape<B>;
  const int triangle_words = triangle_size(models.records.order);

  TeamSpace space{.models = models, .layout = {}, .jobs = jobs, .teams = jobs};
  if (!Own::fused && models.records.state == Element::float32) space.spare_triangle_words = triangle_words;
  if (winner_words > most_shared_winner_words) space.spare_winner_words = winner_words;
  Layout& layout = space.layout;
  layout.record = Own::Team::exchange_words(rows_together);
  layout.bookkeeping = layout.record + (Own::fused ? triangle_words : 0);
  layout.tile = layout.bookkeeping + static_cast<int>(winner_words - space.spare_winner_words);
  layout.pitch = Layout::conflict_free(layout.tile + models.records.order, Own::Team::size < 16 ? Own::Team::size : 1);
  if (space.spare_words() == 0) return space;

  const std::int64_t blocks = std::clamp<std::int64_t>(
      most_spare_words / space.spare_words() / Own::Crew::block_teams, 1,
      call.device().multiprocessors() * most_threads_a_multiprocessor / Own::Crew::block_threads);
  space.teams = std::min(jobs, blocks * Own::Crew::block_teams);
  space.spare = call.take<double>(space.teams * space.spare_words());
  return space;
}

template <int B>
class Drawer {
 public:
  using Team = typename Shape<B>::Team;
  using Crew = typename Shape<B>::Crew;
  static constexpr std::size_t slots = Shape<B>::slots;

  __device__ explicit Drawer(const TeamSpace& space)
      : space_(space), shared_(Crew(space.layout).memory()), team_(shared_), r_{nullptr, space.models.records.order} {}

  /// Calls `work(job)` on the team, for its share of the jobs.
  template <class Work>
  __device__ __forceinline__ void for_each_job(Work work) const {
    Crew::for_each_index(space_.jobs, [&](std::int64_t job) {
      if (job < space_.jobs) work(job);
    });
  }

  [[nodiscard]] __device__ double* winner_words() const {
    return space_.spare_winner_words > 0 ? spare() + space_.spare_triangle_words : shared_ + space_.layout.bookkeeping;
  }

  /// Returns false, and raises the fault, if `id` names no model.
  __device__ __forceinline__ bool take_up(std::int64_t id) {
    const ModelSource& models = space_.models;
    if (checked({.rows = 0, .target = id}, models).idle()) return false;
    if (id == id_) return true;
    id_ = id;
    load_triangle();
    const auto found = assess<slots>(team_, models, models.records.tally(id), r_);
    noise_ = found.noise;
    reciprocals_ = found.reciprocals;
    return true;
  }

  [[nodiscard]] __device__ int features() const { return r_.order - 1; }
  [[nodiscard]] __device__ bool identified() const { return noise_.identified(); }
  [[nodiscard]] __device__ Status status() const { return forecast_status(id_, noise_); }
  [[nodiscard]] __device__ double squared_scale() const { return noise_.squared_scale; }

  /// NaN for an unidentified model.
  [[nodiscard]] __device__ __forceinline__ double noise_variance(const RandomDraw& random) const {
    const double shape = noise_.dof / 2;
    return shape < infinity ? random.inverse_gamma(shape, shape * noise_.squared_scale) : noise_.squared_scale;
  }

  /// Zero for an unidentified model.
  [[nodiscard]] __device__ double sd_of(double variance) const {
    return identified() ? std::sqrt(std::fmin(variance, std::numeric_limits<double>::max())) : 0;
  }

  /// U^-1 (z + sd e), dealt out to the team.
  __device__ __forceinline__ Dealt<double, slots> coefficients(const RandomDraw& random, double sd) {
    double* const normals = shared_ + space_.layout.tile;
    team_.sync();  // Everyone has read the last draw's normals.
#pragma unroll 1
    for (int j = 2 * Team::rank(); j < features(); j += 2 * Team::size) {
      const Two<double> pair = sd > 0 ? random.normals(Purpose::coefficients, j / 2) : Two<double>{};
      normals[j] = pair.first;
      normals[j + 1] = pair.second;
    }
    team_.sync();
    Dealt<double, slots> w{};
    for_own_columns<Team, slots>(0, features(),
                                 [&](int slot, int j) { w[slot] = std::fma(sd, normals[j], r_(j, features())); });
    solve(team_, r_, features(), reciprocals_, w);
    return w;
  }

  // Both of these give everyone the results for the rows from `first`. Those from `end` on repeat the one before it.

  /// x'w
  __device__ __forceinline__ EachRow products(const Array& x, std::int64_t first, std::int64_t end,
                                              const Dealt<double, slots>& w) {
    const Dealt<EachRow, slots> rows = load_rows(x, first, end);
    EachRow sums{};
#pragma unroll
    for (int i = 0; i < rows_together; ++i) {
      for_own_columns<Team, slots>(0, features(),
                                   [&](int slot, int) { sums[i] = std::fma(rows[slot][i], w[slot], sums[i]); });
      sums[i] = team_.sum(sums[i]);
    }
    return sums;
  }

  /// v'z and v'v, where U'v = x.
  __device__ __forceinline__ Two<EachRow> moments(const Array& x, std::int64_t first, std::int64_t end) {
    Dealt<EachRow, slots> rows = load_rows(x, first, end);
    const EachRow leverages =
        solve_transposed(team_, r_, features(), rows, [&](int slot, double rest) { return rest * reciprocals_[slot]; });
    EachRow means{};
    for_own_columns<Team, slots>(features(), r_.order, [&](int slot, int) {
#pragma unroll
      for (int i = 0; i < rows_together; ++i) means[i] = 0 - rows[slot][i];
    });
    team_.broadcast(means, features() % Team::size);
    return {means, leverages};
  }

 private:
  [[nodiscard]] __device__ double* spare() const {
    return space_.spare +
           (std::int64_t{blockIdx.x} * Crew::block_teams + threadIdx.x / Team::size) * space_.spare_words();
  }

  __device__ __forceinline__ void load_triangle() {
    const Records& records = space_.models.records;
    const bool wide_state = records.state == Element::float64;
    if (!Shape<B>::fused && wide_state) {
      r_.values = records.triangle<double>(id_);
      return;
    }
    r_.values = Shape<B>::fused ? shared_ + space_.layout.record : spare();
    const auto copy = [&](const auto* from) {
#pragma unroll 4
      for (int i = Team::rank(); i < triangle_size(r_.order); i += Team::size) r_.values[i] = __ldg(from + i);
    };
    team_.sync();  // Everyone has finished with the last model.
    wide_state ? copy(records.triangle<double>(id_)) : copy(records.triangle<float>(id_));
    team_.sync();
  }

  [[nodiscard]] __device__ __forceinline__ Dealt<EachRow, slots> load_rows(const Array& x, std::int64_t first,
                                                                           std::int64_t end) const {
    Dealt<EachRow, slots> rows{};
    with_real_type(x.element, [&]<class Input>(Input) {
#pragma unroll
      for (int i = 0; i < rows_together; ++i) {
        const std::int64_t row = std::min(first + i, end - 1);
        for_own_columns<Team, slots>(0, features(),
                                     [&](int slot, int j) { rows[slot][i] = __ldg(&at<Input>(x, row, j)); });
      }
    });
    return rows;
  }

  const TeamSpace& space_;
  double* shared_;
  Team team_;
  Triangle<double> r_;
  std::int64_t id_ = -2;
  Dealt<double, slots> reciprocals_ = {};
  Noise noise_;
};

/// Entry `i`, without the run-time index that would take the array out of the registers.
__device__ __forceinline__ double pick(const EachRow& values, int i) {
  double value = values[0];
#pragma unroll
  for (int other = 1; other < rows_together; ++other) value = i == other ? values[other] : value;
  return value;
}

}  // namespace manybayes::kernels::cuda
