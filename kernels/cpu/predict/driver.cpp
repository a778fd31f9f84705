// Shares out the queries of a prediction.
#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/iterate/fit.hpp"
#include "kernels/math/random.hpp"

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

/// The kernels finish each tile of Student-t forecasts as soon as they have projected it.
void predict_linear(Machine& machine, const Store& batch, const Predicting& what) {
  const Queries& queries = what.queries;
  const Request request = request_of(what);
  RowSource source{.x = queries.x};
  const PredictCall call{batch, source, queries, what.out, request};
  if (is_best_row_by_row(batch, queries.groups, source)) return predict_row_by_row(machine, call);

  const int order = batch.records.order;
  // Each piece prepares its model again, which costs as much as a few queries.
  const std::int64_t piece = std::clamp<std::int64_t>(rows_per_task(order), 256, 1024);
  Segments segments(machine.threads, queries.groups, batch.models, queries.x.shape[0], order, 2 * piece);
  source.sorted = segments.sorted_rows();
  run_in_pieces(machine, segments, order, piece, machine.simd.scratch_bytes(order),
                [&](Segments& some, auto /*wholes*/, Arena scratch) { machine.simd.predict(call, some, scratch); });
}

std::vector<double> averaging_normals(const PredictOptions& options) {
  const RandomDraw draw({options.seed.value_or(0), 0, 0});
  std::vector<double> normals;
  for (std::int64_t pair = 0; 2 * pair < options.draws; ++pair) {
    const auto [first, second] = draw.normals(Purpose::average, pair);
    normals.insert(normals.end(), {first, second});
  }
  return normals;
}

}  // namespace

void CpuBatch::predict(const Predicting& what) const {
  if (!what.likelihood.iterated()) return predict_linear(machine_, store(), what);

  const std::int64_t rows = what.queries.x.shape[0];
  const std::size_t bytes = 2 * whole_lines(rows * sizeof(double)) + whole_lines(rows * sizeof(Status));
  const ScratchPool::Lease memory(machine_.threads.scratch(), bytes);
  Arena arena(memory.data<std::byte>(), bytes);
  const Predictors predictors{arena.take<double>(rows), arena.take<double>(rows), arena.take<Status>(rows)};
  predict_linear(machine_, store(),
                 {{.x = what.queries.x, .groups = what.queries.groups},
                  predictors.as_outputs(rows, Memory::host, what.options.plug_in)});

  const FitKernels kernels = best_fit_kernels();
  const std::vector<double> normals = averaging_normals(what.options);
  const Linking linking(what, request_of(what), predictors, normals.data());
  constexpr std::int64_t sigmoids_per_task = 16384;
  Tasks tasks(rows, 1 + sigmoids_per_task / (16 + what.options.draws));
  machine_.threads.run(machine_.threads.workers_for(tasks.count()), [&](int /*worker*/) {
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      if (linking.outcome() == Outcome::share) kernels.link_chances(linking, task);
      for (std::int64_t row = task.begin; row < task.end && linking.outcome() != Outcome::share; ++row) {
        linking.outcome() == Outcome::count ? linking.finish<Outcome::count>(row)
                                            : linking.finish<Outcome::number>(row);
      }
    }
  });
}

}  // namespace manybayes::kernels::cpu
