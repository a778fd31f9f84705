#include <vector>

#include "kernels/cpu/operations.hpp"
#include "kernels/small/summaries.hpp"

namespace manybayes::kernels::cpu {

namespace {

/// Whether grouping the rows by model would save too little to pay for itself.
bool is_best_row_by_row(const Store& batch, const Groups& groups, const RowSource& source) {
  if (batch.records.state != Element::float64 || !source.x_in_place()) return false;
  return groups.kind() == Groups::Kind::ids ? source.x.shape[0] <= 2 * batch.models : groups.rows_per_model() == 1;
}

void predict_row_by_row(Machine& machine, const PredictCall& call) {
  const int order = call.batch.records.order;
  Tasks rows = tasks_of_at_least(8 * models_per_task(order), call.source.x.shape[0]);
  Crew crew(machine.threads, rows.count(), machine.simd.scratch_bytes(order));
  crew.run(rows.count(), [&](Arena scratch) { machine.simd.predict_singly(call, rows, scratch); });
}

}  // namespace

void predict(Machine& machine, const Store& batch, const Queries& queries, const Predictions& out,
             const PredictOptions& options) {
  answer(machine, batch, queries, out, request_of(out, options));
}

void answer(Machine& machine, const Store& batch, const Queries& queries, const Predictions& out,
            const Request& request) {
  RowSource source{.x = queries.x};
  const PredictCall call{batch, source, queries, out, request};
  if (is_best_row_by_row(batch, queries.groups, source)) return predict_row_by_row(machine, call);

  const int order = batch.records.order;
  // Each piece prepares its model again, which costs as much as a few queries.
  const std::int64_t piece = std::clamp<std::int64_t>(rows_per_task(order), 256, 1024);
  Segments segments(machine.threads, queries.groups, batch.models, queries.x.shape[0], order, 2 * piece);
  source.sorted = segments.sorted_rows();
  Crew crew(machine.threads, segments.may_set_aside() ? INT64_MAX : segments.task_count(),
            machine.simd.scratch_bytes(order));
  crew.run(segments.task_count(), [&](Arena scratch) { machine.simd.predict(call, segments, scratch); });
  if (segments.set_aside().empty()) return;

  std::vector<Segment> list;
  for (const Segment& model : segments.set_aside()) {
    for (std::int64_t done = 0; done < model.count; done += piece) {
      list.push_back({model.model, model.first + done, std::min(piece, model.count - done), model.record});
    }
  }
  Segments pieces(machine.threads, list, order);
  crew.run(pieces.task_count(), [&](Arena scratch) { machine.simd.predict(call, pieces, scratch); });
}

}  // namespace manybayes::kernels::cpu
