// With X = QT, a response y adds to its model what the triangle [T, Q'y; 0, |y - QQ'y|] adds.
#include <cmath>
#include <mutex>
#include <vector>

#include "kernels/cpu/merge_batch.hpp"
#include "kernels/cpu/operations.hpp"
#include "kernels/cpu/shared_design.hpp"

namespace manybayes::kernels::cpu {

void absorb_shared(Machine& machine, const Store& batch, const SharedRows& rows, const Absorption& how,
                   Commit& commit) {
  constexpr std::int64_t models_at_once = 192;  // Whole register tiles of responses, for every instruction set.
  const int order = batch.records.order;
  const std::int64_t given_rows = rows.x.shape[0];
  const Destination destination = batch.destination(how.restart);
  const SharedDesign design(rows, how.skip_nan_rows);
  const Projection projection{design.basis.data(), design.rank, design.rows, design.factors.data(), rows.y};
  const std::int64_t coordinates_each = design.rank + 1;

  // A response that skips a NaN has a design of its own after all.
  std::vector<Segment> on_their_own;
  std::mutex mutex;

  Tasks tasks(batch.models, order <= widest_narrow_order ? models_at_once : models_at_once / 8);
  Crew crew(
      machine.threads, tasks.count(),
      whole_lines(models_at_once * coordinates_each * sizeof(double)) + MergeBatch::scratch_bytes(machine.simd, order));
  commit.began = true;
  crew.run(tasks.count(), [&](Arena scratch) {
    auto* const projected = scratch.take<double>(models_at_once * coordinates_each);
    MergeBatch merges(machine.simd, order, scratch);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      machine.simd.project(projection, task, projected, scratch);
      const auto coordinates_of = [&](std::int64_t model) {
        return projected + (model - task.begin) * coordinates_each;
      };
      const auto plan = [&](std::int64_t model, double* result, double* triangle) {
        std::ranges::copy(design.triangle, triangle);
        for (int i = 0; i <= design.rank; ++i) triangle[packed_index(order, i, order - 1)] = coordinates_of(model)[i];
        return Merge{destination.start(model, result), triangle, result};
      };
      merges.run(task, plan, [&](std::int64_t model, const Merge& merge) {
        if (how.skip_nan_rows && std::isnan(coordinates_of(model)[design.rank])) {
          const std::scoped_lock lock(mutex);
          on_their_own.push_back({model, 0, given_rows, model});
        } else {
          destination.commit(model, design.intake, given_rows, merge.result, merge.largest_square);
        }
      });
    }
  });

  if (on_their_own.empty()) return;
  Segments segments(machine.threads, on_their_own, order, longest_whole(order));
  absorb_segments(machine, {rows.x, rows.y, rows.weights, rows.counts, how.skip_nan_rows}, destination, segments);
}

}  // namespace manybayes::kernels::cpu
