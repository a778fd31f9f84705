// Shares out the models of a pooling pass, whose terms it sums in an order that the threads do not affect.
#include "kernels/cpu/learn/pooling.hpp"

#include <utility>
#include <vector>

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// A multiple of any number of lanes.
std::int64_t shortest_pooling_run(int order) {
  constexpr std::int64_t most_lanes = 8;
  return (models_per_task(order) / (4 * most_lanes) + 1) * most_lanes;
}

}  // namespace

// Each run of entries has sums of its own, and those are added in pairs.
PoolAnswer CpuBatch::sum(const PoolQuestion& question) const {
  constexpr std::int64_t most_runs = 1024;
  const int features = records().features();
  const PoolKernels kernels = best_pool_kernels();
  const std::int64_t entries = question.entries(models());
  const std::int64_t size = PoolAnswer::size(features);
  const std::int64_t length = entries_per_sum(entries, shortest_pooling_run(features + 1), most_runs, size * 8);
  Tasks runs(entries, length);
  std::vector<double> sums(runs.count() * size);
  Crew(machine_.threads, runs.count(), kernels.scratch_bytes(features)).run(runs.count(), [&](Arena scratch) {
    for (Range run = runs.claim(); !run.empty(); run = runs.claim()) {
      kernels.pool(records(), question, run, &sums[run.begin / length * size], scratch);
    }
  });
  for (std::int64_t apart = 1; apart < runs.count(); apart *= 2) {
    for (std::int64_t left = 0; left + apart < runs.count(); left += 2 * apart) {
      for (std::int64_t i = left * size; i < (left + 1) * size; ++i) sums[i] += sums[i + apart * size];
    }
  }
  sums.resize(size);
  return {std::move(sums)};
}

void CpuBatch::shrink(const Shrinking& how) {
  const Records& summaries = dynamic_cast<const CpuBatch&>(*how.summaries).records();
  const PoolKernels kernels = best_pool_kernels();
  Tasks tasks(how.entries(models()), shortest_pooling_run(records().order));
  Crew(machine_.threads, tasks.count(), kernels.scratch_bytes(records().features()))
      .run(tasks.count(), [&](Arena scratch) {
        for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
          kernels.shrink(store(), summaries, how, task, scratch);
        }
      });
}

}  // namespace manybayes::kernels::cpu
