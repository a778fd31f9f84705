// Shares out the models of a pooling pass, whose terms it sums in an order that the threads do not affect.
#include "kernels/cpu/learn/pooling.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/math/pooling/logistic_sums.hpp"

namespace manybayes::kernels::cpu {
namespace {

struct Summation {
  std::int64_t entries = 0;
  std::int64_t shortest_run = 1;
  int sums = 0;
  std::size_t scratch_bytes = 0;
};

/// Has `add_run` write the sums of each run of entries, and adds those in pairs.
std::vector<double> sum_in_runs(Threads& threads, const Summation& what,
                                const std::function<void(Range entries, double* sums, Arena scratch)>& add_run) {
  constexpr std::int64_t most_runs = 1024;
  const std::int64_t size = what.sums;
  const std::int64_t length = entries_per_sum(what.entries, what.shortest_run, most_runs, size * 8);
  Tasks runs(what.entries, length);
  std::vector<double> sums(runs.count() * size);
  Crew(threads, runs.count(), what.scratch_bytes).run(runs.count(), [&](Arena scratch) {
    for (Range run = runs.claim(); !run.empty(); run = runs.claim()) {
      add_run(run, &sums[run.begin / length * size], scratch);
    }
  });
  for (std::int64_t apart = 1; apart < runs.count(); apart *= 2) {
    for (std::int64_t left = 0; left + apart < runs.count(); left += 2 * apart) {
      for (std::int64_t i = left * size; i < (left + 1) * size; ++i) sums[i] += sums[i + apart * size];
    }
  }
  sums.resize(size);
  return sums;
}

/// Where a model's rows start in their sorted order.
std::int64_t first_row_of(std::int64_t model, const Rows& rows, const SortedRows& sorted) {
  if (rows.groups.kind() == Groups::Kind::uniform) return model * rows.groups.rows_per_model().value_or(0);
  if (rows.groups.kind() == Groups::Kind::offsets) return index_at(rows.groups.indices(), model);
  const std::uint64_t first_word = static_cast<std::uint64_t>(model + 1) << sorted.row_bits;
  return std::lower_bound(sorted.words, sorted.words + rows.x.shape[0], first_word) - sorted.words;
}

std::vector<double> logistic_sums(Threads& threads, const HostBatch& batch, const PoolQuestion& question) {
  using Terms = PooledLogistic<LoneThread>;
  const Rows& rows = question.rows;
  const LogisticColumns columns{rows.x, rows.y, rows.counts, rows.logit_offsets};
  const int features = batch.records().features();
  const int size = LogisticSums::size(features);
  const Segments segments(threads, rows.groups, batch.models(), rows.x.shape[0], features + 1, INT64_MAX);
  const SortedRows& sorted = segments.sorted_rows();

  const auto add_run = [&](Range entries, double* sums, Arena scratch) {
    const Terms terms(scratch.take<double>(Terms::words(features)), features);
    std::fill_n(terms.sums(), size, 0.0);
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
      const std::int64_t model = question.model_of(entry);
      const Tally& tally = batch.records().tally(model);
      if (tally.rows == 0) continue;
      load_triangle(batch.records(), model, terms.input());
      terms.add_model(
          tally, columns, first_row_of(model, rows, sorted), first_row_of(model + 1, rows, sorted),
          [&](std::int64_t position) { return sorted.row(position); }, question.numbers.data());
    }
    std::copy_n(terms.sums(), size, sums);
  };
  const std::int64_t rows_each = rows.x.shape[0] / std::max<std::int64_t>(batch.models(), 1) + features;
  return sum_in_runs(threads,
                     {.entries = question.entries(batch.models()),
                      .shortest_run = rows_per_task(features + 1) / (8 * rows_each) + 1,
                      .sums = size,
                      .scratch_bytes = Terms::words(features) * sizeof(double)},
                     add_run);
}

/// A multiple of any number of lanes.
std::int64_t shortest_pooling_run(int order) {
  constexpr std::int64_t most_lanes = 8;
  return (models_per_task(order) / (4 * most_lanes) + 1) * most_lanes;
}

}  // namespace

PoolAnswer CpuBatch::sum(const PoolQuestion& question) const {
  if (question.logistic()) return {logistic_sums(machine_.threads, *this, question)};
  const int features = records().features();
  const PoolKernels kernels = best_pool_kernels();
  return {sum_in_runs(
      machine_.threads,
      {.entries = question.entries(models()),
       .shortest_run = shortest_pooling_run(features + 1),
       .sums = PoolAnswer::size(features),
       .scratch_bytes = kernels.scratch_bytes(features)},
      [&](Range entries, double* sums, Arena scratch) { kernels.pool(records(), question, entries, sums, scratch); })};
}

void CpuBatch::shrink(const Shrinking& how) {
  const Records& summaries = dynamic_cast<const CpuBatch&>(*how.summaries).records();
  const PoolKernels kernels = best_pool_kernels();
  Tasks tasks(how.entries(models()), shortest_pooling_run(records().order));
  Crew(machine_.threads, tasks.count(), kernels.scratch_bytes(records().features()))
      .run(tasks.count(), [&](Arena scratch) {
        for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
          kernels.shrink(store(), summaries, how, task, scratch);
        }
      });
}

}  // namespace manybayes::kernels::cpu
