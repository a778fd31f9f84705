// Updates models that share one design.
#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <vector>

#include "kernels/cpu/absorb/shared_design.hpp"
#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// The triangles that a design gives some models.
struct Projected {
  const SharedDesign& design;
  int order;
  Range models;
  const double* columns;

  /// Puts a model's column in a copy of the design's triangle, and returns its sum of squares.
  double complete(std::int64_t model, double* triangle) const {
    double square = 0;
    for (int i = 0, height = design.column_height(); i < height; ++i) {
      const double entry = columns[i * design.models_at_once() + model - models.begin];
      triangle[packed_index(order, i, order - 1)] = entry;
      square += entry * entry;
    }
    return square;
  }
};

/// Asks for the record that will be written a few models later.
void prefetch_following(const Records& records, std::int64_t model) {
  constexpr std::int64_t enough_to_start_a_stream = 4096;
  prefetch_bytes(address_of(&records.tally(model)) + 3 * records.pitch(),
                 std::min(records.pitch(), enough_to_start_a_stream));
}

}  // namespace

void absorb_shared(Machine& machine, const Store& batch, const SharedRows& rows, const Absorption& how,
                   Commit& commit) {
  const int order = batch.records.order;
  const std::int64_t given_rows = rows.x.shape[0];
  const Destination destination = batch.destination(how.restart);
  // Models that all start from one prior end with the same U, and so need no merge each.
  const RowJudge judge{how.rules, batch.records.state};
  const SharedDesign design(rows, judge,
                            how.restart && batch.priors.terms.size() == 1 ? batch.priors.triangle(0) : nullptr);

  // A response that leaves out a row has a design of its own after all.
  std::vector<Segment> on_their_own;
  std::mutex mutex;
  const bool rejects_all = how.rules.all_or_nothing && !how.rules.skip_nan_rows;
  const bool shares_intake = holds_for_every_response(design.intake(), how.rules);
  const auto finish = [&](std::int64_t model, const double* triangle, double largest_square) {
    if (rejects_all || (shares_intake && destination.fits(largest_square))) {
      return destination.commit(model, design.intake(), given_rows, triangle, largest_square);
    }
    const std::scoped_lock lock(mutex);
    on_their_own.push_back({model, 0, given_rows, model});
  };

  // A worker takes several turns running, as each turn prefetches the next one's responses.
  const std::int64_t turn = design.models_at_once();
  Tasks tasks(batch.models, turn * std::clamp<std::int64_t>(batch.models / turn / 64, 1, 16));
  const std::int64_t size = triangle_size(order);
  const std::int64_t together = merged_together(order);
  const std::size_t own_bytes = (design.space_needed() + (1 + 2 * together) * size) * sizeof(double) + 3 * cache_line;
  Crew crew(machine.threads, tasks.count(), own_bytes + machine.simd.scratch_bytes(order));
  commit.began = true;
  crew.run(tasks.count(), [&](Arena scratch) {
    auto* const space = scratch.take<double>(design.space_needed());
    auto* const whole = scratch.take<double>(triangle_size(order));
    std::ranges::copy(design.triangle(), whole);
    auto* const buffers = scratch.take<double>(2 * together * size);
    std::array<Merge, most_merged_together> merges;
    const auto take_turn = [&](Range models) {
      const Projected projected{design, order, models, design.project(machine.simd, models, space, scratch)};
      if (design.has_prior()) {
        for (std::int64_t model = models.begin; model < models.end; ++model) {
          prefetch_following(batch.records, model);
          const double square = projected.complete(model, whole);
          finish(model, whole, std::isnan(square) ? square : std::max(design.largest_square(), square));
        }
        return;
      }
      // A few at a time fill the lanes, and stay in the cache.
      for (std::int64_t first = models.begin; first < models.end; first += together) {
        const std::int64_t count = std::min(together, models.end - first);
        for (std::int64_t i = 0; i < count; ++i) {
          double* const result = buffers + 2 * i * size;
          std::ranges::copy(design.triangle(), result + size);
          projected.complete(first + i, result + size);
          merges[i] = {destination.start(first + i, result), result + size, result};
        }
        machine.simd.merge(std::span(merges).first(count), order, scratch);
        for (std::int64_t i = 0; i < count; ++i) finish(first + i, merges[i].result, merges[i].largest_square);
      }
    };
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      for (; !task.empty(); task.begin += turn) take_turn({task.begin, std::min(task.begin + turn, task.end)});
    }
  });

  if (on_their_own.empty()) return;
  Segments segments(machine.threads, on_their_own, order, longest_whole(order));
  absorb_segments(machine, {rows.x, rows.y, rows.weights, rows.counts, judge, {}, true}, destination, segments);
}

}  // namespace manybayes::kernels::cpu
