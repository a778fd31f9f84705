// Shares out the describing of models among the threads.
#include "kernels/cpu/batch.hpp"
#include "kernels/math/upkeep.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// The noise needs the coefficients in float64 and the status, whatever the caller asked for.
void describe_by_likelihood(Machine& machine, const Store& summaries, const Describing& what, std::int64_t entries) {
  const Records& records = summaries.records;
  const int features = records.features();
  const Priors least_squares{.features = features, .terms = {least_squares_terms}, .triangles = {}};
  const Store batch{records, least_squares, summaries.models, summaries.verdicts};
  const std::int64_t grain = models_per_task(records.order);
  Tasks tasks(entries, grain);
  const std::size_t own_bytes = 3 * cache_line + sizeof(double) * grain * (features + 2);
  Crew crew(machine.threads, tasks.count(), own_bytes + machine.simd.scratch_bytes(records.order));
  crew.run(tasks.count(), [&](Arena scratch) {
    auto* const chosen = scratch.take<std::int64_t>(grain);
    auto* const coefficients = scratch.take<double>(grain * features);
    auto* const statuses = scratch.take<Status>(grain);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      const std::int64_t count = task.size();
      for (std::int64_t i = 0; i < count; ++i) chosen[i] = index_or(what.ids, task.begin + i, task.begin + i);
      const View<const Index, 1> some(chosen, {count});
      const Description solved{.mean = {coefficients, {count, features}}, .status = {statuses, {count}}};
      Tasks all_at_once(count, count);
      machine.simd.describe({batch, some, solved}, all_at_once, scratch);
      for (std::int64_t i = 0; i < count; ++i) {
        put_likelihood(LoneThread(), what, task.begin + i, records, chosen[i], coefficients + i * features,
                       statuses[i]);
      }
    }
  });
}

}  // namespace

void CpuBatch::describe(const Describing& what) const {
  const Store batch = store();
  const std::int64_t count = what.ids.given() ? what.ids.shape[0] : batch.models;
  if (what.by_likelihood) return describe_by_likelihood(machine_, batch, what, count);
  const DescribeCall call{batch, what.ids, what.out};
  Tasks entries = tasks_of_at_least(4 * models_per_task(batch.records.order), count);
  Crew crew(machine_.threads, entries.count(), machine_.simd.scratch_bytes(batch.records.order));
  crew.run(entries.count(), [&](Arena scratch) { machine_.simd.describe(call, entries, scratch); });
}

}  // namespace manybayes::kernels::cpu
