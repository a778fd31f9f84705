// Sums over linear models for their population, and conditions them on it.
#include <numbers>
#include <type_traits>

#include "kernels/cuda/learn/pool.hpp"
#include "kernels/cuda/runtime/crew.cuh"
#include "kernels/interface/upkeep.hpp"
#include "kernels/math/one_lane.hpp"
#include "kernels/math/pooling/group_rows.hpp"
#include "kernels/math/summaries.hpp"

namespace manybayes::kernels::cuda {
namespace {
namespace pooled {

using namespace one_lane;

// clang-format off
#include "kernels/math/lane_algebra.hpp"
#include "kernels/math/pooling/group_fit.hpp"
#include "kernels/math/pooling/group_sums.hpp"
#include "kernels/math/pooling/group_posterior.hpp"
// clang-format on

/// One team's part of a pass. Its memory holds a triangle, a number for each column, the fit, and then any sums.
template <class Team>
class Pooler {
 public:
  static constexpr int words(int features) {
    return triangle_size(features + 1) + features + 1 + GroupFit<Team>::values(features);
  }

  __device__ __forceinline__ Pooler(Team& team, const PoolPass& pass, double* memory)
      : pass_(pass),
        triangle_(memory),
        fit_(team, memory + triangle_size(pass.summaries.order) + pass.summaries.order, pass.population) {}

  [[nodiscard]] __device__ std::int64_t model_of(std::int64_t entry) const {
    return pass_.ids != nullptr ? pass_.ids[entry] : entry;
  }

  /// Returns whether the model is near. A far one is prepared only if `even_far`.
  __device__ __forceinline__ bool prepare(std::int64_t model, bool even_far) {
    const Records& records = pass_.summaries;
    const double rows = records.tally(model).rows;
    const int size = triangle_size(records.order);
    Team::sync();
#pragma unroll 1
    for (int i = Team::rank(); i < size; i += Team::size) triangle_[i] = entry_of(records, model, i);
    Team::sync();
    const bool near = !is_far(triangle_, rows, pass_.population);
    if (!near && !even_far) return false;
    const int rank = make_rank_plain<Team>(triangle_, records.order, records.state, triangle_ + size);
    fit_.begin(rank);
    fit_.enter(0, triangle_);
    fit_.prepare(rows, rank, triangle_[size - 1], near ? 1 : 0);
    return near;
  }

  [[nodiscard]] __device__ GroupFit<Team>& fit() { return fit_; }

 private:
  const PoolPass& pass_;
  double* triangle_;
  GroupFit<Team> fit_;
};

}  // namespace pooled

/// Sum i of run r is at `values[i * runs + r]`.
struct PartialSums {
  double* values = nullptr;
  std::int64_t runs = 0;
  std::int64_t size = 0;
};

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
auto with_pool_team(int features, Work work) {
  return features <= 16 ? work.template operator()<Runs::narrow_team>() : work.template operator()<Runs::wide_team>();
}

template <class Pass>
struct PoolArguments {
  Pass pass;
  Runs runs;
};

template <int TeamSize>
__global__ void __launch_bounds__(Crew<TeamSize>::block_threads, 1)
    pool_kernel(const __grid_constant__ PoolArguments<PoolPass> arguments) {
  using Own = Team<TeamSize>;
  const PoolPass& pass = arguments.pass;
  const Runs& runs = arguments.runs;
  const Crew<TeamSize> crew(runs.layout);
  Own team(crew.memory());

  crew.for_each_index(runs.partial.runs, [&](std::int64_t run) {
    if (run >= runs.partial.runs) return;
    pooled::Pooler<Own> pooler(team, pass, runs.memory(crew, run));
    double* const sums = runs.memory(crew, run) + pooled::Pooler<Own>::words(pass.population.features);
    for (int i = Own::rank(); i < runs.partial.size; i += TeamSize) sums[i] = 0;
    for (std::int64_t entry = run * runs.length; entry < runs.end(run); ++entry) {
      const std::int64_t model = pooler.model_of(entry);
      const Tally& tally = pass.summaries.tally(model);
      if (tally.rows == 0 || !pooler.prepare(model, false)) continue;
      pooled::GroupSums<Own>(pooler.fit(), sums).add(1, tally.log_weights);
    }
    for (int i = Own::rank(); i < runs.partial.size; i += TeamSize) runs.sum(run, i) = sums[i];
  });
}

template <int TeamSize>
__global__ void __launch_bounds__(Crew<TeamSize>::block_threads, 1)
    shrink_kernel(const __grid_constant__ PoolArguments<ShrinkPass> arguments) {
  using Own = Team<TeamSize>;
  const ShrinkPass& pass = arguments.pass;
  const Runs& runs = arguments.runs;
  const Crew<TeamSize> crew(runs.layout);
  Own team(crew.memory());

  crew.for_each_index(runs.partial.runs, [&](std::int64_t run) {
    if (run >= runs.partial.runs) return;
    pooled::Pooler<Own> pooler(team, pass.from, runs.memory(crew, run));
    for (std::int64_t entry = run * runs.length; entry < runs.end(run); ++entry) {
      const std::int64_t model = pooler.model_of(entry);
      if (pass.models.tally(model).rows == 0) continue;
      const double near = pooler.prepare(model, true) ? 1 : 0;
      pooled::GroupPosterior<Own>(pooler.fit(), near, pass.inverse, pass.models.state)
          .store(0, pass.models, model, pass.terms);
    }
  });
}

struct AddArguments {
  PartialSums partial;
  double* totals;
};

constexpr int adding_team = 8;

__global__ void __launch_bounds__(plain_threads) add_up_kernel(const __grid_constant__ AddArguments arguments) {
  const PartialSums& partial = arguments.partial;
  Team<adding_team> team;
  for_each_item<adding_team>(partial.size, [&](std::int64_t i) {
    double sum = 0;
    for (std::int64_t run = team.rank(); run < partial.runs; run += adding_team) {
      sum += partial.values[i * partial.runs + run];
    }
    sum = team.sum(sum);
    if (team.rank() == 0) arguments.totals[i] = sum;
  });
}

// In a fixed tree.
std::vector<double> add_up(Call& call, const PartialSums& partial) {
  std::vector<double> totals(partial.size);
  auto* const on_device = call.take<double>(partial.size);
  launch(call.device(), add_up_kernel, plain_grid(partial.size, adding_team), {partial, on_device});
  call.device().download(totals.data(), on_device, totals.size() * sizeof(double));
  return totals;
}

}  // namespace

std::vector<double> pool_models(Call& call, const PoolPass& pass) {
  const int features = pass.population.features;
  return with_pool_team(features, [&]<int TeamSize>() {
    const int sums = PoolAnswer::size(features);
    const Runs runs =
        Runs::plan<TeamSize>(call, pass.entries, pooled::Pooler<Team<TeamSize>>::words(features) + sums, sums);
    launch(call.device(), pool_kernel<TeamSize>, Crew<TeamSize>::grid(runs.partial.runs, runs.layout), {pass, runs});
    return add_up(call, runs.partial);
  });
}

void shrink_models(Call& call, const ShrinkPass& pass) {
  const int features = pass.models.features();
  with_pool_team(features, [&]<int TeamSize>() {
    const Runs runs = Runs::plan<TeamSize>(call, pass.from.entries, pooled::Pooler<Team<TeamSize>>::words(features), 0);
    launch(call.device(), shrink_kernel<TeamSize>, Crew<TeamSize>::grid(runs.partial.runs, runs.layout), {pass, runs});
  });
}

}  // namespace manybayes::kernels::cuda
