#include <optional>

#include "kernels/cpu/long_models.hpp"
#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels::cpu {
namespace {

void restart_all(Threads& threads, const Destination& destination, std::int64_t models) {
  Tasks tasks(models, rows_per_task(destination.records.order));
  threads.run(threads.workers_for(tasks.count()), [&](int /*worker*/) {
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      for (std::int64_t model = task.begin; model < task.end; ++model) destination.pass_over(model);
    }
  });
}

/// `first` is the call's first change, and runs once nothing is left to allocate.
template <class First>
void absorb_after(Machine& machine, const RowSource& source, const Destination& destination, Segments& segments,
                  const First& first) {
  Crew crew(machine.threads, segments.may_set_aside() ? INT64_MAX : segments.task_count(),
            machine.simd.scratch_bytes(destination.records.order));
  std::optional<LongModels> long_models;
  if (segments.may_set_aside()) long_models.emplace(machine, crew, source, destination);

  first();
  crew.run(segments.task_count(), [&](Arena scratch) { machine.simd.absorb(source, destination, segments, scratch); });
  if (long_models) long_models->absorb(segments.set_aside());
}

}  // namespace

void absorb_segments(Machine& machine, const RowSource& source, const Destination& destination, Segments& segments) {
  absorb_after(machine, source, destination, segments, [] {});
}

void absorb(Machine& machine, const Store& batch, const Rows& rows, const Absorption& how, Commit& commit) {
  const int order = batch.records.order;
  Segments segments(machine.threads, rows.groups, batch.models, rows.x.shape[0], order, longest_whole(order));
  RowSource source{rows.x, rows.y, rows.weights, rows.counts, how.skip_nan_rows, segments.sorted_rows()};
  source.y.strides[1] = 0;
  const Destination destination = batch.destination(how.restart);
  absorb_after(machine, source, destination, segments, [&] {
    commit.began = true;
    // Ids yield no segment for a model that gets no rows.
    if (how.restart && rows.groups.kind() == Groups::Kind::ids) restart_all(machine.threads, destination, batch.models);
  });
}

}  // namespace manybayes::kernels::cpu
