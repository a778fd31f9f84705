#include "kernels/cpu/merge_batch.hpp"
#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels::cpu {

void condition(Machine& machine, const Store& summary, const Store& posterior) {
  const Records& data = summary.records;
  const Destination destination = posterior.destination(true);

  const auto plan = [&](std::int64_t model, double* result, double* buffer) {
    return Merge{destination.start(model, result), read_triangle(data, model, buffer), result};
  };
  const auto finish = [&](std::int64_t model, const Merge& merge) {
    Tally& tally = destination.records.tally(model);
    const Tally& summed = data.tally(model);
    if (destination.fits(merge.largest_square)) {
      tally = {summed.rows, summed.log_weights, summed.rejected_rows, tally.prior, summed.latest_rejected};
      write_triangle(destination.records, model, merge.result);
    } else {
      tally = {.rejected_rows = summed.rejected_rows, .prior = tally.prior, .latest_rejected = 1};
    }
  };

  Tasks tasks(summary.models, models_per_task(data.order));
  Crew crew(machine.threads, tasks.count(), MergeBatch::scratch_bytes(machine.simd, data.order));
  crew.run(tasks.count(), [&](Arena scratch) {
    MergeBatch merges(machine.simd, data.order, scratch);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) merges.run(task, plan, finish);
  });
}

}  // namespace manybayes::kernels::cpu
