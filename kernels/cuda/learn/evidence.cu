// The kernels for backtests, leave-one-out and ridge tuning.
#include <algorithm>

#include "kernels/cuda/learn/evidence.hpp"
#include "kernels/cuda/runtime/crew.cuh"
#include "kernels/cuda/runtime/scratch.hpp"
#include "kernels/math/one_lane.hpp"

namespace manybayes::kernels::cuda {
namespace {
namespace walked {

using namespace one_lane;

#include "kernels/math/teams/walks.hpp"

}  // namespace walked

constexpr int block_team = 128;

template <class Job>
struct JobArguments {
  Job job;
  Layout layout;
  Spares spares;
};

// Calls `work.operator()<Size>(grid, layout)` for the size of team that suits `features`.
template <class Work>
void with_team(int features, int words, std::int64_t jobs, const Spares& spares, Work work) {
  const auto as = [&]<int Size>() {
    const Layout layout{.pitch = spares.count > 0 ? 0 : Layout::conflict_free(words, Size == 1 ? 1 : 16)};
    work.template operator()<Size>(Crew<Size>::grid(spares.count > 0 ? std::min(jobs, spares.count) : jobs, layout),
                                   layout);
  };
  if (features <= 8) return as.template operator()<1>();
  if (features <= 32) return as.template operator()<16>();
  as.template operator()<block_team>();
}

template <int Size>
__device__ __forceinline__ double* memory_of(const Layout& layout, const Spares& spares) {
  return Size < block_team || spares.count == 0 ? Crew<Size>(layout).memory() : spares.of_block(blockIdx.x);
}

class Port {
 public:
  __device__ explicit Port(const RowPass& pass) : pass_(pass) {}

  [[nodiscard]] __device__ std::int64_t row_at(std::int64_t position) const { return pass_.order[position]; }

  __device__ __forceinline__ void put(std::int64_t row, std::int64_t model, const Noise& noise, double mean,
                                      double leverage) {
    if (noise.dof != unit_dof_) unit_ = forecast_of(model, noise, pass_.out, pass_.request).unit;
    unit_dof_ = noise.dof;
    put_prediction(pass_.queries, pass_.out, row, {noise, forecast_status(model, noise), unit_}, mean, leverage,
                   pass_.request);
  }

  __device__ __forceinline__ void reject(std::int64_t row) const {
    put_prediction(pass_.queries, pass_.out, row, {}, not_a_number, not_a_number, pass_.request);
  }

 private:
  const RowPass& pass_;
  double unit_dof_ = not_a_number;
  UnitForecast unit_;
};

template <int Size>
using Cursor = walked::RowCursor<Team<Size>, Port>;

// Calls `work(part, whole)` for each of the team's jobs, where `whole` has all the rows of its model.
template <int Size, class Work>
__device__ __forceinline__ void for_each_part(const Jobs& jobs, Work work) {
  const std::int64_t count = jobs.size();
  Crew<Size>::for_each_index(count, [&](std::int64_t i) {
    if (i >= count) return;
    const Job part = jobs[i];
    const Job whole = jobs.kind == Jobs::Kind::chunks ? jobs.long_models.owner_of(i).whole : part;
    work(Stretch{part.target, part.first_row, part.rows}, Stretch{whole.target, whole.first_row, whole.rows});
  });
}

template <int Size>
__global__ void __launch_bounds__(Crew<Size>::block_threads, 1)
    backtest_kernel(const __grid_constant__ JobArguments<RowPass> arguments) {
  Port port(arguments.job);
  double* const memory = memory_of<Size>(arguments.layout, arguments.spares);
  Cursor<Size> cursor(arguments.job.walk, port);
  walked::Backtester<Team<Size>, Cursor<Size>> backtester(arguments.job.walk, cursor, memory);
  for_each_part<Size>(arguments.job.jobs, [&](const Stretch& part, const Stretch& whole) {
    if (part.first == whole.first) backtester.run({whole});
  });
}

template <int Size>
__global__ void __launch_bounds__(Crew<Size>::block_threads, 1)
    leave_one_out_kernel(const __grid_constant__ JobArguments<RowPass> arguments) {
  Port port(arguments.job);
  double* const memory = memory_of<Size>(arguments.layout, arguments.spares);
  Cursor<Size> cursor(arguments.job.walk, port);
  walked::LeaverOut<Team<Size>, Cursor<Size>> leaver(arguments.job.walk, cursor, memory);
  for_each_part<Size>(arguments.job.jobs,
                      [&](const Stretch& part, const Stretch& whole) { leaver.run({part}, {whole}); });
}

struct RidgeJob {
  RidgeWalk walk;
  std::int64_t models;
};

template <int Size>
__global__ void __launch_bounds__(Crew<Size>::block_threads, 1)
    ridge_kernel(const __grid_constant__ JobArguments<RidgeJob> arguments) {
  double* const memory = memory_of<Size>(arguments.layout, arguments.spares);
  walked::RidgeTuner<Team<Size>> tuner(arguments.job.walk, memory);
  Crew<Size>::for_each_index(arguments.job.models, [&](std::int64_t model) {
    if (model < arguments.job.models) tuner.run(model);
  });
}

}  // namespace

Spares take_working_memory(Call& call, int words, std::int64_t most_jobs) {
  return Layout::conflict_free(words, 16) <= plain_shared_words ? Spares{} : take_spares(call, words, most_jobs);
}

void walk_jobs(const Device& device, const RowPass& pass, const Spares& spares, bool backtests) {
  const Records& records = pass.walk.records;
  with_team(
      records.features(), working_values(records.order), pass.jobs.most, spares,
      [&]<int Size>(const Grid& grid, const Layout& layout) {
        launch(device, backtests ? backtest_kernel<Size> : leave_one_out_kernel<Size>, grid, {pass, layout, spares});
      });
}

void tune_ridges(const Device& device, const RidgeWalk& walk, std::int64_t models, const Spares& spares) {
  const int features = walk.records.features();
  with_team(features, ridge_values(features), models, spares, [&]<int Size>(const Grid& grid, const Layout& layout) {
    launch(device, ridge_kernel<Size>, grid, {{walk, models}, layout, spares});
  });
}

}  // namespace manybayes::kernels::cuda
