#include "kernels/cpu/pooling.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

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

PoolAnswer CpuBatch::pool(const PoolQuestion& question) const {
  constexpr std::int64_t most_lanes = 8;
  const int order = records().order;
  const PoolKernels kernels = best_pool_kernels();
  return {sum_in_runs(
      machine_.threads,
      {.entries = question.ids != nullptr ? std::ssize(*question.ids) : models(),
       .shortest_run = (models_per_task(order) / most_lanes + 1) * most_lanes,
       .sums = PoolAnswer::size(order),
       .scratch_bytes = kernels.scratch_bytes(order)},
      [&](Range entries, double* sums, Arena scratch) { kernels.pool(records(), question, entries, sums, scratch); })};
}

}  // namespace manybayes::kernels::cpu
