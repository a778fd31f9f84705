#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/draws.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::sample(const Sampling& what) const {
  const int order = records().order;
  const std::int64_t width = std::min(what.draws, draws_per_task(order));
  const Blocks blocks{what.entries, what.draws, draws_per_task(order) / width, width};
  Tasks tasks = tasks_of_at_least(1, blocks.count());
  Crew crew(machine_.threads, tasks.count(), machine_.simd.scratch_bytes(order));
  crew.run(tasks.count(), [&](Arena scratch) { best_draw_kernels().sample(store(), what, blocks, tasks, scratch); });
}

// A model's rows share its draws, so they are brought together.
void CpuBatch::sample_predictions(const PredictiveSampling& what) const {
  const int order = records().order;
  const std::int64_t rows = what.x.shape[0];
  if (rows == 0) return;
  const bool sorting = what.ids.given();
  const ScratchPool::Lease space(machine_.threads.scratch(), sorting ? 2 * rows * sizeof(std::uint64_t) : 0);
  const SortedRows sorted =
      sorting ? sort_by_id(machine_.threads, what.ids, models(), space.data<std::uint64_t>()) : SortedRows{};

  // Each block draws again, which costs as much as some rows. Its rows should stay in the cache for all its draws.
  const std::int64_t height = std::min<std::int64_t>(rows, 256);
  const Blocks blocks{rows, what.draws, height, draws_per_task(order, height)};
  Tasks tasks = tasks_of_at_least(1, blocks.count());
  Crew crew(machine_.threads, tasks.count(), machine_.simd.scratch_bytes(order));
  crew.run(tasks.count(), [&](Arena scratch) {
    best_draw_kernels().sample_predictions(store(), what, sorted, blocks, tasks, scratch);
  });
}

}  // namespace manybayes::kernels::cpu
