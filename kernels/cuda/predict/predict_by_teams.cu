// Answers the queries of wide models that have few, or that are too wide for shared memory: a team shares each solve.
#include "kernels/cuda/algebra/assess.cuh"
#include "kernels/cuda/algebra/working_record.cuh"
#include "kernels/cuda/predict/queries.hpp"

namespace manybayes::kernels::cuda {
namespace {

template <int B>
using SolveShape = TeamShape<buckets[B].features, buckets[B].few_queries.threads, Pace::warp>;

// A wide solve spends its time waiting on each step, so more queries can ride along for little.
template <int B>
constexpr int queries_at_once = buckets[B].few_queries.tile_rows;

struct TeamArguments {
  Prediction prediction;
  Layout layout;
};

// `Count` of the job's queries from `first`. Each has a zero in the column of z, which the solve turns into minus its
// mean.
template <std::size_t Count, class Own>
__device__ __forceinline__ auto load_queries(const Prediction& prediction, const Job& job, std::int64_t first) {
  Dealt<std::array<double, Count>, Own::slots> x{};
  with_real_type(prediction.queries.x.element, [&]<class Input>(Input) {
#pragma unroll
    for (int i = 0; i < static_cast<int>(Count); ++i) {
      if (first + i >= job.rows) break;
      const std::int64_t row = prediction.order[job.first_row + first + i];
      for_own_columns<typename Own::Team, Own::slots>(0, prediction.models.records.features(), [&](int slot, int j) {
        x[slot][i] = at<Input>(prediction.queries.x, row, j);
      });
    }
  });
  return x;
}

// Thread i gets the moments of the ith query.
template <std::size_t Count, class Team, class Stored, std::size_t Slots>
__device__ __forceinline__ Moments solve_together(Team& team, Triangle<Stored> r,
                                                  const Dealt<double, Slots>& reciprocals,
                                                  Dealt<std::array<double, Count>, Slots> x) {
  const int features = r.order - 1;
  const auto leverages =
      solve_transposed(team, r, features, x, [&](int slot, double rest) { return rest * reciprocals[slot]; });
  std::array<double, Count> rests{};
  for_own_columns<Team, Slots>(features, r.order, [&](int slot, int) { rests = x[slot]; });
  team.broadcast(rests, features % Team::size);

  Moments own;
#pragma unroll
  for (int i = 0; i < static_cast<int>(Count); ++i) {
    if (i == team.rank()) own = {0 - rests[i], leverages[i]};
  }
  return own;
}

// Nothing here writes to the record, so one that is too large for shared memory is read where it lies, as `Stored`.
template <int B, class Stored>
__global__ void __launch_bounds__(SolveShape<B>::Crew::block_threads,
                                  SolveShape<B>::Crew::blocks_for(buckets[B].few_queries.registers))
    predict_by_teams_kernel(const __grid_constant__ TeamArguments arguments) {
  using Own = SolveShape<B>;
  static_assert(Own::Crew::teams == 1 || queries_at_once<B> == 1, "teams that keep in step must solve alike");
  const Prediction& prediction = arguments.prediction;
  const Records& records = prediction.models.records;
  const typename Own::Crew crew(arguments.layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, arguments.layout, records);

  crew.for_each_job(prediction.jobs, [&](const Job& unchecked) {
    const Job job = checked(unchecked, prediction.models);
    if constexpr (Own::fused) record.start_load(records, job.target);
    auto alone = load_queries<1, Own>(prediction, job, 0);  // It arrives with the record.
    Triangle<Stored> r{records.triangle<Stored>(job.target), records.order};
    if constexpr (Own::fused) {
      record.finish_load();
      r = record.triangle();
    }
    const Tally& tally = Own::fused ? record.tally() : records.tally(job.target);
    const auto model = assess<Own::slots>(team, prediction.models, tally, r);
    Forecast forecast;
    if (team.rank() < queries_at_once<B>) {
      forecast = forecast_of(job.target, model.noise, prediction.out, prediction.request);
    }

    for (std::int64_t first = 0; crew.any_team(first < job.rows); first += queries_at_once<B>) {
      Moments found;
      if (queries_at_once<B> == 1 || first + 1 == job.rows) {
        if (first > 0) alone = load_queries<1, Own>(prediction, job, first);
        found = solve_together(team, r, model.reciprocals, alone);
      } else {
        found =
            solve_together(team, r, model.reciprocals, load_queries<queries_at_once<B>, Own>(prediction, job, first));
      }
      if (team.rank() >= queries_at_once<B> || first + team.rank() >= job.rows) continue;
      put_prediction(prediction.queries, prediction.out, prediction.order[job.first_row + first + team.rank()],
                     forecast, found.mean, found.leverage, prediction.request);
    }
  });
}

template <int B, class Stored>
void launch_teams(const Device& device, const Prediction& prediction) {
  const Layout layout = SolveShape<B>::layout(prediction.models.records.order, queries_at_once<B>);
  launch(device, predict_by_teams_kernel<B, Stored>, SolveShape<B>::Crew::grid(prediction.jobs.most, layout),
         {prediction, layout});
}

}  // namespace

void predict_by_teams(const Device& device, const Prediction& prediction) {
  const Records& records = prediction.models.records;
  with_bucket(records.features(), [&]<int B>() {
    if constexpr (!buckets[B].fused()) {
      if (records.state == Element::float32) return launch_teams<B, float>(device, prediction);
    }
    if constexpr (buckets[B].few_queries.threads > 1) launch_teams<B, double>(device, prediction);
  });
}

}  // namespace manybayes::kernels::cuda
