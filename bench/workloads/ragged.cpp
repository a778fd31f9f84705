// Models of very different lengths in one call, against the same models sorted by hand into uniform batches.
#include <algorithm>
#include <bit>
#include <map>
#include <random>

#include "bench/harness/ours.hpp"
#include "bench/harness/timing.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

/// One model as long as the others are many, in the middle of them.
Table long_tail_table(Shape shape) {
  std::vector<std::int64_t> lengths(shape.models, 3);
  lengths[shape.models / 2] = shape.models - 1;
  return ragged_table(lengths, shape.features);
}

/// The k-th longest has models / k rows, in random order. Lengths are rounded down to two binary digits, or else the
/// separate batches would be many and tiny, and easy to beat.
Table zipf_table(Shape shape) {
  std::vector<std::int64_t> lengths;
  for (std::int64_t rank = 1; rank <= shape.models; ++rank) {
    const auto length = static_cast<std::uint64_t>(shape.models / rank);
    const std::uint64_t step = std::max<std::uint64_t>(1, std::bit_floor(length) / 2);
    lengths.push_back(static_cast<std::int64_t>(length / step * step));
  }
  std::ranges::shuffle(lengths, std::mt19937_64(shape.models));
  return ragged_table(lengths, shape.features);
}

/// The models of one length.
struct UniformBatch {
  std::vector<std::int64_t> members;
  Table table;
  mb::Posterior posterior;
  Answers answers;
};

std::vector<UniformBatch> sort_by_length(const mb::Context& cpu, const Table& ragged) {
  const int features = ragged.shape.features;
  std::map<std::int64_t, std::vector<std::int64_t>> by_length;
  for (std::int64_t model = 0; model < ragged.shape.models; ++model) {
    by_length[ragged.offsets[model + 1] - ragged.offsets[model]].push_back(model);
  }
  std::vector<UniformBatch> batches;
  for (const auto& [length, members] : by_length) {
    const Shape shape{std::ssize(members), length, features};
    Table table{.shape = shape};
    for (const std::int64_t model : members) {
      const std::int64_t first = ragged.offsets[model];
      const auto x = ragged.x.begin() + first * features;
      table.x.insert(table.x.end(), x, x + length * features);
      table.y.insert(table.y.end(), ragged.y.begin() + first, ragged.y.begin() + first + length);
    }
    batches.push_back({members, std::move(table), {cpu, shape.models, normal_prior(features)}, fit_answers(shape)});
  }
  return batches;
}

Outcome time_separate(const mb::Context& cpu, const Table& ragged) {
  std::vector<UniformBatch> batches = sort_by_length(cpu, ragged);
  Outcome outcome{.answers = fit_answers(ragged.shape)};
  outcome.seconds = best_seconds([&] {
    for (UniformBatch& batch : batches) {
      batch.posterior.fit_and_describe(rows_of(batch.table), description_of(batch.answers, batch.table.shape));
    }
  });
  for (auto& [name, values] : outcome.answers) {
    const std::int64_t width = std::ssize(values) / ragged.shape.models;
    for (const UniformBatch& batch : batches) {
      const double* next = batch.answers.at(name).data();
      for (const std::int64_t model : batch.members) {
        std::copy_n(next, width, &values[model * width]);
        next += width;
      }
    }
  }
  return outcome;
}

}  // namespace

void add_ragged_workloads(const mb::Context& cpu) {
  const std::vector<Contender> contenders = {
      our_fit(cpu), {"separate", [cpu](const Table& table) { return time_separate(cpu, table); }}};
  add_workload({"long_tail", {shrunk(1'000'000) + 1, 4, 8}, long_tail_table, contenders});
  add_workload({"zipf", shrunk({500'000, 11, 8}), zipf_table, contenders});
}

}  // namespace bench
