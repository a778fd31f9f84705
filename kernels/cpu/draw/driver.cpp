// Shares out draws and choices among the threads.
#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/draw/draws.hpp"
#include "kernels/math/winners.hpp"

namespace manybayes::kernels::cpu {
namespace {

Blocks blocks_of(const Sampling& what, int order) {
  if (what.x.given()) {
    // Each block draws again, which costs as much as some rows. Its rows should stay in the cache for all its draws.
    const std::int64_t height = std::min<std::int64_t>(what.rows, 256);
    return {what.rows, what.draws, height, draws_per_task(order, height)};
  }
  const std::int64_t width = std::min(what.draws, draws_per_task(order));
  return {what.rows, what.draws, draws_per_task(order) / width, width};
}

Tasks request_tasks(const Choosing& what, int order) {
  if (what.among_arms) {
    const std::int64_t tiles = rows_per_task(order) / (scored_together * (what.candidates + 1)) + 1;
    return {what.count(), tiles * scored_together};
  }
  // Requests that are each a task's worth of work are shared out one by one.
  const std::int64_t rows_each = what.requests.x.shape[0] / what.count();
  return tasks_of_at_least(rows_each > rows_per_task(order) ? 1 : draws_per_task(order, rows_each / 4), what.count());
}

}  // namespace

void CpuBatch::sample(const Sampling& what) const {
  if (what.rows == 0) return;
  // A model's rows of x share its draws, so they are brought together.
  const bool sorting = what.x.given() && what.ids.given();
  const ScratchPool::Lease space(machine_.threads.scratch(), sorting ? 2 * what.rows * sizeof(std::uint64_t) : 0);
  const SortedRows sorted =
      sorting ? sort_by_id(machine_.threads, what.ids, models(), space.data<std::uint64_t>()) : SortedRows{};

  const Blocks blocks = blocks_of(what, records().order);
  Tasks tasks = tasks_of_at_least(1, blocks.count());
  Crew crew(machine_.threads, tasks.count(), machine_.simd.scratch_bytes(records().order));
  crew.run(tasks.count(),
           [&](Arena scratch) { best_draw_kernels().sample(store(), what, sorted, blocks, tasks, scratch); });
}

void CpuBatch::choose(const Choosing& what) const {
  if (what.count() == 0) return;
  const int order = records().order;
  Tasks requests = request_tasks(what, order);
  const std::int64_t open_requests = what.among_arms ? std::min<std::int64_t>(what.count(), scored_together) : 1;
  const auto kernel = what.among_arms ? best_draw_kernels().choose_arms : best_draw_kernels().choose;
  Crew crew(machine_.threads, requests.count(),
            machine_.simd.scratch_bytes(order) + open_requests * what.most_winners() * sizeof(Candidate));
  crew.run(requests.count(), [&](Arena scratch) { kernel(store(), what, requests, scratch); });
}

}  // namespace manybayes::kernels::cpu
