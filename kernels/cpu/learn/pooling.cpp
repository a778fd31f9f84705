// Shares out the models of a pooling pass, whose terms it sums in an order that the threads do not affect.
#include "kernels/cpu/learn/pooling.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {
namespace {

struct Summation {
  std::int64_t entries = 0;
  std::int64_t shortest_run = 1;
  int sums = 0;
  std::size_t scratch_bytes = 0;
};

/// Has `add_run` write the sums of each run of entries, and adds those in pairs.
std::vector<double> sum_in_runs(Threads& threads, const Summation& what,
                                const std::function<void(Range entries, double* sums, Arena scratch)>& add_run) {
  constexpr std::int64_t most_runs = 1024;
  const std::int64_t size = what.sums;
  const std::int64_t length = entries_per_sum(what.entries, what.shortest_run, most_runs, size * 8);
  Tasks runs(what.entries, length);
  std::vector<double> sums(runs.count() * size);
  Crew(threads, runs.count(), what.scratch_bytes).run(runs.count(), [&](Arena scratch) {
    for (Range run = runs.claim(); !run.empty(); run = runs.claim()) {
      add_run(run, &sums[run.begin / length * size], scratch);
    }
  });
  for (std::int64_t apart = 1; apart < runs.count(); apart *= 2) {
    for (std::int64_t left = 0; left + apart < runs.count(); left += 2 * apart) {
      for (std::int64_t i = left * size; i < (left + 1) * size; ++i) sums[i] += sums[i + apart * size];
    }
  }
  sums.resize(size);
  return sums;
}

/// A multiple of any number of lanes.
std::int64_t shortest_pooling_run(int order) {
  constexpr std::int64_t most_lanes = 8;
  return (models_per_task(order) / (4 * most_lanes) + 1) * most_lanes;
}

}  // namespace

PoolAnswer CpuBatch::sum(const PoolQuestion& question) const {
  const int features = records().features();
  const PoolKernels kernels = best_pool_kernels();
  return {sum_in_runs(
      machine_.threads,
      {.entries = question.entries(models()),
       .shortest_run = shortest_pooling_run(features + 1),
       .sums = PoolAnswer::size(features),
       .scratch_bytes = kernels.scratch_bytes(features)},
      [&](Range entries, double* sums, Arena scratch) { kernels.pool(records(), question, entries, sums, scratch); })};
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
