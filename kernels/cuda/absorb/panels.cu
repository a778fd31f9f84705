// Weighs rows, and packs them for cuBLAS and cuSOLVER.
#include "kernels/cuda/absorb/panels.hpp"
#include "kernels/cuda/algebra/intake.cuh"
#include "kernels/cuda/algebra/triangle.cuh"

namespace manybayes::kernels::cuda {
namespace {

using Block = Team<plain_threads>;

struct WeighArguments {
  WeightedRows rows;
  Intake* intakes;
};

// Each lane has a row, whose weight and count have given it a fate. The warp searches them one after the other.
__device__ Fate judge_values(const WeightedRows& rows, std::int64_t own_row, double own_multiple, Fate fate) {
  const RowJudge& judge = rows.source.judge;
  for (int lane = 0; lane < warp_threads; ++lane) {
    const std::int64_t row = __shfl_sync(~0U, fate == Fate::absorbed ? own_row : std::int64_t{-1}, lane);
    const double multiple = __shfl_sync(~0U, own_multiple, lane);
    if (row < 0) continue;
    bool missing = false;
    bool bad = false;
    for (int j = Warp::rank(); j < rows.columns(); j += warp_threads) {
      const double value = rows.value(row, j);
      missing = missing || std::isnan(value);
      bad = bad || judge.overflows(multiple, value);
    }
    missing = Warp::any(missing);
    if (Warp::any(bad) && lane == Warp::rank()) fate = missing ? judge.of_missing() : judge.of_bad();
  }
  return fate;
}

__global__ void __launch_bounds__(plain_threads, 1) weigh_kernel(const __grid_constant__ WeighArguments arguments) {
  const WeightedRows& rows = arguments.rows;
  const RowSource& source = rows.source;
  Block team(manybayes_shared_memory);
  for_each_item<plain_threads>(rows.job_count, [&](std::int64_t b) {
    const Job job = rows.jobs[rows.first_job + b];
    Intake intake;
    for (std::int64_t first = 0; first < job.rows; first += Block::size) {
      const std::int64_t i = first + Block::rank();
      const bool real = i < job.rows;
      const std::int64_t row = real ? source.order[job.first_row + i] : 0;
      const double weight = real ? real_or_one(source.weights, row) : 0;
      const double count = real ? real_or_one(source.counts, row) : 0;
      Fate fate = source.judge.of_weights(weight, count);
      // A bad row in a shared design, which has no y, would send every response back to the rows.
      if (source.judge.rules.skip_nan_rows || !source.y.given()) fate = judge_values(rows, row, weight * count, fate);
      if (real) rows.factors[b * rows.longest + i] = intake.take(fate, weight, count);
    }
    intake = sum_of(team, intake);
    if (Block::rank() == 0) arguments.intakes[b] = intake;
  });
}

struct PackArguments {
  WeightedRows rows;
  std::int64_t first;
  Array panels;

  // A warp packs a strip of one row, which spreads the cost of finding that row.
  static constexpr int strip_columns = 8 * warp_threads;
  [[nodiscard]] constexpr std::int64_t strips_per_row() const { return divide_up(rows.columns(), strip_columns); }
  [[nodiscard]] constexpr std::int64_t strips() const { return rows.job_count * panels.shape[1] * strips_per_row(); }
};

__global__ void __launch_bounds__(plain_threads, 1) pack_kernel(const __grid_constant__ PackArguments arguments) {
  const WeightedRows& rows = arguments.rows;
  const Array& panels = arguments.panels;
  for_each_item<warp_threads>(arguments.strips(), [&](std::int64_t strip) {
    const std::int64_t line = strip / arguments.strips_per_row();
    const std::int64_t b = line / panels.shape[1];
    const std::int64_t i = line % panels.shape[1];
    const Job job = rows.jobs[rows.first_job + b];
    const std::int64_t place = arguments.first + i;
    const double factor = place < job.rows ? rows.factors[b * rows.longest + place] : 0;
    const std::int64_t row = factor != 0 ? rows.source.order[job.first_row + place] : 0;

    const int first_column = static_cast<int>(strip % arguments.strips_per_row()) * PackArguments::strip_columns;
    constexpr std::size_t slots = PackArguments::strip_columns / warp_threads;
    Dealt<double, slots> values{};
    const auto for_own = [&](auto visit) { for_own_columns<Warp, slots>(0, rows.columns() - first_column, visit); };
    if (factor != 0) for_own([&](int slot, int j) { values[slot] = rows.value(row, first_column + j); });
    for_own([&](int slot, int j) { at<double>(panels, b, i, first_column + j) = factor * values[slot]; });
  });
}

}  // namespace

void weigh_rows(const Device& device, const WeightedRows& rows, Intake* intakes) {
  launch(device, weigh_kernel, {plain_threads, rows.job_count, Block::exchange_words()}, {rows, intakes});
}

void pack_rows(const Device& device, const WeightedRows& rows, std::int64_t first, const View<Real, 3>& panels) {
  const PackArguments arguments{rows, first, panels};
  launch(device, pack_kernel, plain_grid(arguments.strips(), warp_threads), arguments);
}

}  // namespace manybayes::kernels::cuda
