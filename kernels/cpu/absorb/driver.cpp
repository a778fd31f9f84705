// Shares out the absorbing of rows among the threads.
#include <optional>

#include "kernels/cpu/absorb/by_range.hpp"
#include "kernels/cpu/absorb/long_models.hpp"
#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void restart_all(Threads& threads, const Destination& destination, std::int64_t models) {
  threads.for_each({models, rows_per_task(destination.records.order)},
                   [&](std::int64_t model) { destination.pass_over(model); });
}

void absorb_segments(Machine& machine, const RowSource& source, const Destination& destination, Segments& segments,
                     const DescribeCall* description, const std::function<void()>& first) {
  Crew crew(machine.threads, segments.may_set_aside() ? INT64_MAX : segments.task_count(),
            machine.simd.scratch_bytes(destination.records.order));
  std::optional<LongModels> long_models;
  if (segments.may_set_aside()) long_models.emplace(machine, crew, source, destination);

  if (first) first();
  crew.run(segments.task_count(),
           [&](Arena scratch) { machine.simd.absorb(source, destination, segments, description, scratch); });
  if (!long_models) return;
  long_models->absorb(segments.set_aside());
  if (description == nullptr) return;
  crew.run(1, [&](Arena scratch) {
    for (const Segment& model : segments.set_aside()) {
      Tasks entry({model.record, model.record + 1}, 1);
      machine.simd.describe(*description, entry, scratch);
    }
  });
}

void CpuBatch::absorb(const Absorbing& what, Commit& commit) {
  const Store batch = store();
  const Rows& rows = what.rows;
  const int order = records().order;
  const Array all_models;
  std::optional<DescribeCall> fused;
  // A second pass costs little beside a wide model's products.
  const auto describe_as_they_come = [&]() -> const DescribeCall* {
    if (what.description == nullptr || order > widest_unpacked_order) return nullptr;
    return &fused.emplace(DescribeCall{batch, all_models, *what.description});
  };

  const bool by_id = rows.groups.kind() == Groups::Kind::ids;
  RowSource source{rows.x, rows.y, rows.weights, rows.counts, {what.how.rules, records().state}};
  source.y.strides[1] = 0;
  if (by_id && order <= widest_summed_order) source.summing = Summing::in_order;
  const Destination destination = batch.destination(what.how.restart);
  if (what.responses.given()) {
    absorb_shared(machine_, batch, what.shared(), what.how, commit);
  } else if (const auto plan = by_id ? plan_ranges(machine_, source, models()) : std::nullopt) {
    absorb_by_range(machine_, *plan, source, rows.groups.indices(), destination, describe_as_they_come(), commit);
  } else {
    Segments segments(machine_.threads, rows.groups, models(), rows.x.shape[0], order, longest_whole(order));
    source.sorted = segments.sorted_rows();
    // Sorted ids yield no segment for a model that gets no rows.
    const auto begin = [&] {
      commit.began = true;
      if (what.how.restart && by_id) restart_all(machine_.threads, destination, models());
    };
    absorb_segments(machine_, source, destination, segments, by_id ? nullptr : describe_as_they_come(),
                    std::cref(begin));
  }
  if (what.description != nullptr && !fused) describe({.out = *what.description});
}

}  // namespace manybayes::kernels::cpu
