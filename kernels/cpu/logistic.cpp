#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/logistic_kernels.hpp"
#include "kernels/small/random.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// Passes over the models that get no rows, and lists the others.
std::vector<Segment> list_of(Segments& segments, const Destination& destination) {
  std::vector<Segment> list;
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next(segment);) {
    if (segment.count == 0) destination.pass_over(segment.record);
    if (segment.count > 0) list.push_back(segment);
  }
  return list;
}

std::vector<double> averaging_normals(const PredictOptions& options) {
  const RandomDraw draw({options.seed, 0, 0});
  std::vector<double> normals;
  for (std::int64_t pair = 0; 2 * pair < options.draws; ++pair) {
    const auto [first, second] = draw.normals(Purpose::average, pair);
    normals.insert(normals.end(), {first, second});
  }
  return normals;
}

}  // namespace

void CpuBatch::absorb_logistic(const Rows& rows, const Absorption& how, Commit& commit) {
  const LogisticKernels kernels = best_logistic_kernels();
  const int order = records().order;
  const bool narrow = order <= widest_narrow_order;
  Segments segments(machine_.threads, rows.groups, models(), rows.x.shape[0], order,
                    narrow ? longest_whole(order) : INT64_MAX);
  LogisticFit fit{{.x = rows.x, .y = rows.y, .sorted = segments.sorted_rows()},
                  rows.counts,
                  rows.logit_offsets,
                  how,
                  store().destination(how.restart)};
  fit.source.y.strides[1] = 0;
  Crew crew(machine_.threads, segments.task_count(), narrow ? kernels.scratch_bytes(order) : 0);

  commit.began = true;
  // Ids yield no segment for a model that gets no rows.
  if (how.restart && rows.groups.kind() == Groups::Kind::ids) restart_all(machine_.threads, fit.destination, models());
  if (!narrow) return kernels.fit_in_rounds(machine_, fit, list_of(segments, fit.destination));
  crew.run(segments.task_count(), [&](Arena scratch) { kernels.fit_in_lanes(fit, segments, scratch); });
  kernels.fit_in_rounds(machine_, fit, segments.set_aside());
}

void CpuBatch::predict_logistic(const LogisticPrediction& what) const {
  const std::int64_t rows = what.queries.x.shape[0];
  const std::size_t bytes = 2 * whole_lines(rows * sizeof(double)) + whole_lines(rows * sizeof(Status));
  const ScratchPool::Lease memory(machine_.threads.scratch(), bytes);
  Arena arena(memory.data<std::byte>(), bytes);
  const Logits logits{arena.take<double>(rows), arena.take<double>(rows), arena.take<Status>(rows)};
  predict({.x = what.queries.x, .groups = what.queries.groups},
          logits.as_outputs(rows, Memory::host, what.options.plug_in), {});

  const LogisticKernels kernels = best_logistic_kernels();
  const std::vector<double> normals = averaging_normals(what.options);
  const Linking linking(what, request_of(what.out, what.options), logits, normals.data());
  constexpr std::int64_t sigmoids_per_task = 16384;
  Tasks tasks(rows, 1 + sigmoids_per_task / (16 + what.options.draws));
  machine_.threads.run(machine_.threads.workers_for(tasks.count()), [&](int /*worker*/) {
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) kernels.link(linking, task);
  });
}

}  // namespace manybayes::kernels::cpu
