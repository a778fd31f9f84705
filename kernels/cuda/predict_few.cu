#include "kernels/cuda/assess.cuh"
#include "kernels/cuda/crew.cuh"
#include "kernels/cuda/queries.hpp"

namespace manybayes::kernels::cuda {
namespace {

// A wide solve spends its time waiting on each step, so more queries can ride along for little.
template <int B>
constexpr int queries_at_once = buckets[B].features > most_features_for_many ? 8 : 1;

struct FewArguments {
  Prediction prediction;
  Layout layout;
};

// The job's queries from `first`. Each has a zero in the column of z, which the solve turns into minus its mean.
template <int B, class State>
__device__ __forceinline__ auto load_queries(const Prediction& prediction, const Job& job, std::int64_t first) {
  using Own = Shape<B>;
  Dealt<std::array<State, queries_at_once<B>>, Own::slots> x{};
#pragma unroll
  for (int i = 0; i < queries_at_once<B>; ++i) {
    if (first + i >= job.rows) break;
    const std::int64_t row = prediction.row_at(job.first_row + first + i);
    for_own_columns<typename Own::Team, Own::slots>(0, prediction.models.records.features(), [&](int slot, int j) {
      x[slot][i] = static_cast<State>(real_at(prediction.queries.x, row, j));
    });
  }
  return x;
}

template <int B, class State>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, 1)
    predict_few_kernel(const __grid_constant__ FewArguments arguments) {
  using Own = Shape<B>;
  constexpr int at_once = queries_at_once<B>;
  const Prediction& prediction = arguments.prediction;
  const Records& records = prediction.models.records;
  const int features = records.features();
  const typename Own::Crew crew(arguments.layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, arguments.layout, records);

  crew.for_each_job(prediction.jobs, [&](const Job& unchecked) {
    const Job job = checked(unchecked, prediction.models);
    if constexpr (Own::fused) record.start_load(records, job.target, !job.idle());
    auto x = load_queries<B, State>(prediction, job, 0);
    if constexpr (Own::fused) record.finish_load();
    if (job.idle()) return;

    // Nothing here writes to the record, so one that is too large for shared memory is read where it lies.
    const Tally& tally = Own::fused ? record.tally() : records.tally(job.target);
    const Triangle<State> r = Own::fused ? record.template triangle<State>()
                                         : Triangle<State>{records.triangle<State>(job.target), records.order};
    const auto model = assess<Own::slots>(team, prediction.models, tally, r);
    Forecast forecast;
    if (team.rank() < at_once) forecast = forecast_of(job.target, model.noise, prediction.out, prediction.interval);

    for (std::int64_t first = 0; first < job.rows; first += at_once) {
      const auto leverages =
          solve_transposed(team, r, features, x, [&](int slot, State rest) { return rest * model.reciprocals[slot]; });
      std::array<State, at_once> rests{};
      for_own_columns<typename Own::Team, Own::slots>(features, r.order, [&](int slot, int) { rests = x[slot]; });
      team.broadcast(rests, features % Own::Team::size);
      x = load_queries<B, State>(prediction, job, first + at_once);

      // Thread i reports query i.
      State mean = 0;
      State leverage = 0;
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        mean = i == team.rank() ? 0 - rests[i] : mean;
        leverage = i == team.rank() ? leverages[i] : leverage;
      }
      if (team.rank() < at_once && first + team.rank() < job.rows) {
        put_prediction(prediction.queries, prediction.out, prediction.row_at(job.first_row + first + team.rank()),
                       forecast, mean, leverage, prediction.plug_in);
      }
    }
  });
}

}  // namespace

void predict_few(const Device& device, const Prediction& prediction) {
  const Records& records = prediction.models.records;
  with_bucket_and_state(records.features(), records.state, [&]<int B, class State> {
    const Layout layout = Shape<B>::layout(records, queries_at_once<B>);
    launch(device, predict_few_kernel<B, State>, Shape<B>::Crew::grid(prediction.jobs.most, layout),
           {prediction, layout});
  });
}

}  // namespace manybayes::kernels::cuda
