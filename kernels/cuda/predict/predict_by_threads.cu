// Answers queries with a thread for each. The threads of a team read one model, and so all read the same address.
#include "kernels/cuda/algebra/assess.cuh"
#include "kernels/cuda/algebra/row_tiles.cuh"
#include "kernels/cuda/algebra/working_record.cuh"
#include "kernels/cuda/predict/queries.hpp"

namespace manybayes::kernels::cuda {
namespace {

struct ThreadArguments {
  Prediction prediction;
  RowSource source;
};

// Overwrites x with v, where U'v = x and `r` has U's reciprocals on its diagonal. `Width` columns at a time are in the
// registers. It is the first block that may be narrow, as no rows lie above it.
template <int Width>
__device__ __forceinline__ Moments solve_alone(Triangle<double> r, double* x) {
  const int features = r.order - 1;
  double rest = 0;
  double leverage = 0;
#pragma unroll 1
  for (int first = (features - 1) % Width + 1 - Width; first < features; first += Width) {
    std::array<double, Width> block{};
#pragma unroll
    for (int j = 0; j < Width; ++j) {
      if (first + j >= 0) block[j] = x[first + j];
    }
    int row = 0;  // Where column 0 of row k would be.
#pragma unroll 2
    for (int k = 0; k < first; row += features - k++) {
      const double v = x[k];
#pragma unroll
      for (int j = 0; j < Width; ++j) block[j] = std::fma(-v, r.values[row + first + j], block[j]);
    }
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (first + k < 0) continue;
      const double v = block[k] * r.values[row + first + k];
      x[first + k] = v;
      leverage = std::fma(v, v, leverage);
      rest = std::fma(-v, r.values[row + features], rest);
#pragma unroll
      for (int j = k + 1; j < Width; ++j) block[j] = std::fma(-v, r.values[row + first + j], block[j]);
      row += features - (first + k);
    }
  }
  return {0 - rest, leverage};
}

template <int B, int TeamSize>
struct QueryShape : TeamShape<buckets[B].features, TeamSize, Pace::warp> {
  static constexpr TeamSizes sizes = TeamSize == 1 ? buckets[B].few_queries : buckets[B].many_queries;
  static constexpr int height = sizes.tile_rows;
  // An odd pitch starts the threads' rows in different banks.
  using Tiles = RowTiles<TeamSize, buckets[B].features, height, buckets[B].features | 1>;

  static constexpr Layout layout(int order) { return QueryShape::template tiled_layout<Tiles>(order, 1); }
};

template <int B, int TeamSize>
__global__ void __launch_bounds__(Crew<TeamSize>::block_threads,
                                  Crew<TeamSize>::blocks_for(QueryShape<B, TeamSize>::sizes.registers))
    predict_by_threads_kernel(const __grid_constant__ ThreadArguments arguments) {
  using Own = QueryShape<B, TeamSize>;
  constexpr int width = std::min(Own::features, most_narrow_features + 1);
  const Prediction& prediction = arguments.prediction;
  const ModelSource& models = prediction.models;
  const Layout layout = Own::layout(models.records.order);
  const typename Own::Crew crew(layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, layout, models.records);
  const Triangle<double> r = record.triangle();

  crew.for_each_job(prediction.jobs, [&](const Job& unchecked) {
    const Job job = checked(unchecked, models);
    record.start_load(models.records, job.target);
    typename Own::Tiles tiles(crew, layout, arguments.source, r.order - 1, job);
    Forecast forecast;
    for (std::int64_t first = 0; tiles.request(); first += Own::height) {
      if (first == 0) {
        record.finish_load();
        const auto model = assess<Own::slots>(team, models, record.tally(), r);
        forecast = forecast_of(job.target, model.noise, prediction.out, prediction.request);
        team.sync();
        for_own_columns<typename Own::Team, Own::slots>(0, r.order - 1,
                                                        [&](int slot, int j) { r(j, j) = model.reciprocals[slot]; });
      }
      tiles.receive();
#pragma unroll 1
      for (int i = team.rank(); i < tiles.rows(); i += TeamSize) {
        const std::int64_t row = prediction.order[job.first_row + first + i];
        const Moments found = solve_alone<width>(r, tiles.row(i));
        put_prediction(prediction.queries, prediction.out, row, forecast, found.mean, found.leverage,
                       prediction.request);
      }
    }
    __pipeline_wait_prior(0);  // For the record, if no team had a query.
  });
}

template <int B, int TeamSize>
void launch_threads(const Device& device, const Prediction& prediction) {
  const Layout layout = QueryShape<B, TeamSize>::layout(prediction.models.records.order);
  Grid grid = Crew<TeamSize>::grid(prediction.jobs.most, layout);
  if (TeamSize == 1 && B > 0) {
    const int blocks_each = device.tuning().few_queries_warps * warp_threads / grid.threads;
    grid.blocks = std::min(grid.blocks, std::int64_t{blocks_each} * device.multiprocessors());
  }
  const RowSource source{prediction.queries.x, {}, {}, {}, prediction.order};  // nvcc 12.0 garbles designators here.
  launch(device, predict_by_threads_kernel<B, TeamSize>, grid, {prediction, source});
}

}  // namespace

void predict_by_threads(const Device& device, const Prediction& prediction, bool many_queries) {
  with_bucket(prediction.models.records.features(), [&]<int B>() {
    if constexpr (buckets[B].few_queries.threads == 1) {
      if (!many_queries) return launch_threads<B, 1>(device, prediction);
    }
    if constexpr (buckets[B].fused()) launch_threads<B, buckets[B].many_queries.threads>(device, prediction);
  });
}

}  // namespace manybayes::kernels::cuda
