// Sums over the models, for a pooled logistic prior.
#include "kernels/cuda/learn/pool.cuh"
#include "kernels/math/pooling/logistic_sums.hpp"

namespace manybayes::kernels::cuda {
namespace {

struct LogisticPoolArguments {
  LogisticPoolPass pass;
  Runs runs;
};

/// Where a model's rows start in their sorted order. It is within the rows even if the offsets are bad.
__device__ __forceinline__ std::int64_t first_row_of(std::int64_t model, const LogisticPoolPass& pass) {
  std::int64_t end = pass.rows.x.shape[0];
  if (pass.offsets.given()) return std::clamp(index_at(pass.offsets, model), std::int64_t{0}, end);
  if (pass.keys == nullptr) return model * pass.rows_per_model;
  std::int64_t first = 0;
  while (first < end) {
    const std::int64_t middle = (first + end) / 2;
    if (pass.keys[middle] <= model) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

template <int TeamSize>
__global__ void __launch_bounds__(Crew<TeamSize>::block_threads, 1)
    pool_logistic_kernel(const __grid_constant__ LogisticPoolArguments arguments) {
  using Own = Team<TeamSize>;
  const LogisticPoolPass& pass = arguments.pass;
  const Runs& runs = arguments.runs;
  const Crew<TeamSize> crew(runs.layout);
  const std::uint32_t* const order = pass.order;
  const auto row_at = [order](std::int64_t position) { return order != nullptr ? order[position] : position; };

  crew.for_each_index(runs.partial.runs, [&](std::int64_t run) {
    if (run >= runs.partial.runs) return;
    const PooledLogistic<Own> terms(runs.memory(crew, run), pass.records.features());
    for (int i = Own::rank(); i < runs.partial.size; i += TeamSize) terms.sums()[i] = 0;
    for (std::int64_t entry = run * runs.length; entry < runs.end(run); ++entry) {
      const std::int64_t model = pass.ids != nullptr ? pass.ids[entry] : entry;
      const Tally& tally = pass.records.tally(model);
      if (tally.rows == 0) continue;
      widen_triangle<Own>(pass.records, model, terms.input());
      terms.add_model(tally, pass.rows, first_row_of(model, pass), first_row_of(model + 1, pass), row_at,
                      pass.whitening);
    }
    for (int i = Own::rank(); i < runs.partial.size; i += TeamSize) runs.sum(run, i) = terms.sums()[i];
  });
}

}  // namespace

PartialSums pool_logistic_models(Call& call, const LogisticPoolPass& pass) {
  const int features = pass.records.features();
  return with_pool_team(features, [&]<int TeamSize>() {
    const Runs runs = Runs::plan<TeamSize>(call, pass.entries, PooledLogistic<Team<TeamSize>>::words(features),
                                           LogisticSums::size(features));
    launch(call.device(), pool_logistic_kernel<TeamSize>, Crew<TeamSize>::grid(runs.partial.runs, runs.layout),
           {pass, runs});
    return runs.partial;
  });
}

}  // namespace manybayes::kernels::cuda
