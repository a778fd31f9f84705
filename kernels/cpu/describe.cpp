#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels::cpu {

void describe(Machine& machine, const Store& batch, const Array& ids, const Description& out) {
  const int order = batch.records.order;
  const DescribeCall call{batch, ids, out};
  Tasks entries = tasks_of_at_least(4 * models_per_task(order), ids.given() ? ids.shape[0] : batch.models);
  Crew crew(machine.threads, entries.count(), machine.simd.scratch_bytes(order));
  crew.run(entries.count(), [&](Arena scratch) { machine.simd.describe(call, entries, scratch); });
}

}  // namespace manybayes::kernels::cpu
