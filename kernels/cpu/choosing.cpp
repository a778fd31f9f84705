#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/draws.hpp"
#include "kernels/small/winners.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::choose(const Choosing& what) const {
  if (what.count() == 0) return;
  const int order = records().order;
  const std::int64_t rows_each = what.requests.x.shape[0] / what.count();
  // Requests that are each a task's worth of work are shared out one by one.
  const std::int64_t grain = rows_each > rows_per_task(order) ? 1 : draws_per_task(order, rows_each / 4);
  Tasks requests = tasks_of_at_least(grain, what.count());
  Crew crew(machine_.threads, requests.count(),
            machine_.simd.scratch_bytes(order) + what.most_winners() * sizeof(Candidate));
  crew.run(requests.count(), [&](Arena scratch) { best_draw_kernels().choose(store(), what, requests, scratch); });
}

void CpuBatch::choose_arms(const ArmChoosing& what) const {
  const int order = records().order;
  const std::int64_t tiles = rows_per_task(order) / (scored_together * (what.arms + 1)) + 1;
  Tasks requests(what.count(), tiles * scored_together);
  const std::int64_t winners = std::min<std::int64_t>(what.count(), scored_together) * what.most_winners();
  Crew crew(machine_.threads, requests.count(), machine_.simd.scratch_bytes(order) + winners * sizeof(Candidate));
  crew.run(requests.count(), [&](Arena scratch) { best_draw_kernels().choose_arms(store(), what, requests, scratch); });
}

}  // namespace manybayes::kernels::cpu
