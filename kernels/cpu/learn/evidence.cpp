// Shares out the models of a walk through their rows, and of ridge tuning.
#include "kernels/cpu/learn/evidence.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// What both walks give their kernels, which take up to `longest` of a model's rows at once.
struct RowWalk {
  RowWalk(Machine& machine, const Store& store, const Walking& what, std::int64_t longest)
      : batch(store),
        segments(machine.threads, what.rows.groups, batch.models, what.rows.x.shape[0], batch.records.order, longest),
        source{.x = what.rows.x, .sorted = segments.sorted_rows()},
        queries(queries_of(what.rows)),
        request(request_of(what.prediction())),
        call{batch, source, queries, what.out, request},
        walk(walk_of(what, batch.records, batch.priors.terms.data(),
                     View<const Real, 2>(batch.priors.triangles.data(),
                                         {batch.priors.terms.size(), triangle_size(batch.records.order)}))),
        scratch_bytes(machine.simd.scratch_bytes(batch.records.order) +
                      kernels.bytes_of_values(batch.records.order, working_values(batch.records.order))) {}

  const EvidenceKernels kernels = best_evidence_kernels();
  const Store batch;
  Segments segments;
  const RowSource source;
  const Queries queries;
  const Request request;
  const PredictCall call;
  const Walk walk;
  const std::size_t scratch_bytes;
};

}  // namespace

void CpuBatch::tune_ridge(const RidgeTuning& tuning) const {
  const EvidenceKernels kernels = best_evidence_kernels();
  const RidgeWalk walk{records(),  tuning.columns.data(), tuning.unpenalised, tuning.max_steps,
                       tuning.out, tuning.found,          tuning.plug_in};
  const int order = records().order;
  const std::int64_t together = merged_together(order);  // So that tasks fill their lanes.
  Tasks tasks(models(), together * (1 + models_per_task(order) / 16));
  Crew crew(machine_.threads, tasks.count(), kernels.bytes_of_values(order, ridge_values(order - 1)));
  crew.run(tasks.count(), [&](Arena scratch) { kernels.tune_ridge(walk, tasks, scratch); });
}

void CpuBatch::leave_one_out(const Walking& what) const {
  constexpr std::int64_t piece = 256;
  RowWalk rows(machine_, store(), what, 2 * piece);
  run_in_pieces(machine_, rows.segments, records().order, piece, rows.scratch_bytes,
                [&](Segments& some, std::span<const Segment> wholes, Arena scratch) {
                  rows.kernels.leave_one_out(rows.walk, rows.call, some, wholes, scratch);
                });
}

void CpuBatch::backtest(const Walking& what, Commit& commit) {
  RowWalk rows(machine_, store(), what, what.rows.x.shape[0]);
  Crew crew(machine_.threads, rows.segments.task_count(), rows.scratch_bytes);
  commit.began = true;
  crew.run(rows.segments.task_count(),
           [&](Arena scratch) { rows.kernels.backtest(rows.walk, rows.call, rows.segments, scratch); });
}

}  // namespace manybayes::kernels::cpu
