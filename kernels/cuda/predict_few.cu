#include "kernels/cuda/assess.cuh"
#include "kernels/cuda/queries.hpp"
#include "kernels/cuda/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

// A wide solve spends its time waiting on each step, so more queries can ride along for little.
template <int B>
constexpr int queries_at_once = buckets[B].features > most_features_for_many ? 8 : 1;

struct FewArguments {
  Prediction prediction;
  Layout layout;
};

// A thread with a model to itself would read a row alone, so the warp reads all 32 together and deals them out.
template <int B, class State>
__device__ __forceinline__ auto load_queries_by_warp(const FewArguments& arguments, const Job& job,
                                                     std::int64_t first) {
  using Own = Shape<B>;
  constexpr int rows_per_pass = warp_threads / Own::features;
  const Prediction& prediction = arguments.prediction;
  const typename Own::Crew crew(arguments.layout);
  const auto tile_of = [&](int team) { return words_as<State>(crew.memory(team) + arguments.layout.tile); };
  const int column = crew.rank() % Own::features;
  const bool real_column = column < prediction.models.records.features();
  const std::int64_t own_row = first < job.rows ? prediction.row_at(job.first_row + first) : -1;

  crew.sync();
  with_input_type(prediction.queries.x, [&]<class Input>(Input) {
#pragma unroll
    for (int pass = 0; pass < Own::features; ++pass) {
      const int team = pass * rows_per_pass + crew.rank() / Own::features;
      const std::int64_t row = __shfl_sync(~0U, own_row, team);
      const Input value = row >= 0 && real_column ? __ldg(&at<Input>(prediction.queries.x, row, column)) : 0;
      tile_of(team)[column] = static_cast<State>(value);
    }
  });
  crew.sync();
  Dealt<std::array<State, 1>, Own::slots> x{};
#pragma unroll
  for (int j = 0; j < Own::features; ++j) x[j][0] = tile_of(crew.own_team())[j];
  return x;
}

template <int B, class State>
__device__ __forceinline__ auto load_queries_by_team(const Prediction& prediction, const Job& job, std::int64_t first) {
  using Own = Shape<B>;
  Dealt<std::array<State, queries_at_once<B>>, Own::slots> x{};
  with_input_type(prediction.queries.x, [&]<class Input>(Input) {
#pragma unroll
    for (int i = 0; i < queries_at_once<B>; ++i) {
      if (first + i >= job.rows) break;
      const std::int64_t row = prediction.row_at(job.first_row + first + i);
      for_own_columns<typename Own::Team, Own::slots>(0, prediction.models.records.features(), [&](int slot, int j) {
        x[slot][i] = static_cast<State>(at<Input>(prediction.queries.x, row, j));
      });
    }
  });
  return x;
}

// The job's queries from `first`. Each has a zero in the column of z, which the solve turns into minus its mean.
template <int B, class State>
__device__ __forceinline__ auto load_queries(const FewArguments& arguments, const Job& job, std::int64_t first) {
  if constexpr (Shape<B>::Team::size == 1) {
    return load_queries_by_warp<B, State>(arguments, job, first);
  } else {
    return load_queries_by_team<B, State>(arguments.prediction, job, first);
  }
}

// Solves for the queries in `x`, which start at the job's `first`. Thread i reports the ith.
template <class Team, class State, std::size_t Count, std::size_t Slots>
__device__ __forceinline__ void answer(Team& team, const Prediction& prediction, const Job& job, std::int64_t first,
                                       Triangle<State> r, const Dealt<State, Slots>& reciprocals,
                                       const Forecast& forecast, Dealt<std::array<State, Count>, Slots>& x) {
  const int features = r.order - 1;
  const auto leverages =
      solve_transposed(team, r, features, x, [&](int slot, State rest) { return rest * reciprocals[slot]; });
  std::array<State, Count> rests{};
  for_own_columns<Team, Slots>(features, r.order, [&](int slot, int) { rests = x[slot]; });
  team.broadcast(rests, features % Team::size);

  State mean = 0;
  State leverage = 0;
#pragma unroll
  for (int i = 0; i < static_cast<int>(Count); ++i) {
    mean = i == team.rank() ? 0 - rests[i] : mean;
    leverage = i == team.rank() ? leverages[i] : leverage;
  }
  if (team.rank() < static_cast<int>(Count) && first + team.rank() < job.rows) {
    put_prediction(prediction.queries, prediction.out, prediction.row_at(job.first_row + first + team.rank()), forecast,
                   mean, leverage, prediction.request);
  }
}

// The solve fits in these registers. Left to itself, ptxas takes a few more for the tail probabilities, which would
// cost every prediction a quarter of its resident warps.
template <int B>
constexpr int resident_blocks() {
  const int registers = buckets[B].features <= most_features_for_many ? 128 : buckets[B].team <= 128 ? 168 : 256;
  return 65536 / (registers * Shape<B>::Crew::block_threads);
}

template <int B, class State>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, resident_blocks<B>())
    predict_few_kernel(const __grid_constant__ FewArguments arguments) {
  using Own = Shape<B>;
  const Prediction& prediction = arguments.prediction;
  const Records& records = prediction.models.records;
  const typename Own::Crew crew(arguments.layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, arguments.layout, records);

  crew.for_each_job(prediction.jobs, [&](const Job& unchecked) {
    const Job job = checked(unchecked, prediction.models);
    if constexpr (Own::fused) record.start_load(records, job.target, !job.idle());
    auto x = load_queries<B, State>(arguments, job, 0);
    if constexpr (Own::fused) record.finish_load();

    // Nothing here writes to the record, so one that is too large for shared memory is read where it lies.
    const Tally& tally = Own::fused ? record.tally() : records.tally(job.target);
    const Triangle<State> r = Own::fused ? record.template triangle<State>()
                                         : Triangle<State>{records.triangle<State>(job.target), records.order};
    Assessment<State, Own::slots> model{};
    if (!job.idle()) model = assess<Own::slots>(team, prediction.models, tally, r);
    Forecast forecast;
    if (team.rank() < queries_at_once<B>) {
      forecast = forecast_of(job.target, model.noise, prediction.out, prediction.request);
    }

    for (std::int64_t first = 0;;) {
      if (first < job.rows) answer(team, prediction, job, first, r, model.reciprocals, forecast, x);
      first += queries_at_once<B>;
      if (!crew.any_team(first < job.rows)) break;
      x = load_queries<B, State>(arguments, job, first);
    }
  });
}

}  // namespace

void predict_few(const Device& device, const Prediction& prediction) {
  const Records& records = prediction.models.records;
  with_bucket_and_state(records.features(), records.state, [&]<int B, class State> {
    const int tile_words = Shape<B>::Team::size == 1 ? Shape<B>::features : 0;
    const Layout layout = Shape<B>::layout(records, queries_at_once<B>, 0, tile_words);
    launch(device, predict_few_kernel<B, State>, Shape<B>::Crew::grid(prediction.jobs.most, layout),
           {prediction, layout});
  });
}

}  // namespace manybayes::kernels::cuda
