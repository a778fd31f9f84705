// Copies models out of a batch, and back into it.
#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

std::unique_ptr<Batch> CpuBatch::select(const View<const Index, 1>& ids) const {
  constexpr std::int64_t ahead = 8;
  auto copies = std::make_unique<CpuBatch>(*this, ids.shape[0]);
  machine_.threads.for_each({ids.shape[0], rows_per_task(records().order)}, [&](std::int64_t entry) {
    if (entry + ahead < ids.shape[0]) prefetch_head(records(), index_at(ids, entry + ahead));
    copies->copy_record(entry, *this, index_at(ids, entry));
  });
  return copies;
}

void CpuBatch::restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) {
  HostBatch::restore(ids, copies, places);
  for (const std::int64_t id : ids) store().verdicts[id] = Verdict::unknown;
}

}  // namespace manybayes::kernels::cpu
