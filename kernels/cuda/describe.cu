#include "kernels/cuda/assess.cuh"
#include "kernels/cuda/queries.hpp"
#include "kernels/cuda/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

struct DescribeArguments {
  Jobs jobs;
  ModelSource models;
  Description out;
  Spares spares;
  Layout layout;
};

template <class Team, class State>
__device__ __forceinline__ double log_determinant(Team& team, Triangle<State> r) {
  double sum = 0;
#pragma unroll 1
  for (int j = team.rank(); j < r.order - 1; j += Team::size) sum += std::log(r(j, j));
  return team.sum(sum);
}

template <class Team, class State, std::size_t Slots>
__device__ __forceinline__ void put_mean(Team& team, Triangle<State> r, const Assessment<State, Slots>& model,
                                         const Array& out, std::int64_t entry) {
  const int features = r.order - 1;
  Dealt<State, Slots> mean{};
  for_own_columns<Team, Slots>(0, features, [&](int slot, int j) { mean[slot] = r(j, features); });
  solve(team, r, features, model.reciprocals, mean);
  for_own_columns<Team, Slots>(0, features, [&](int slot, int j) {
    put_real(out, model.noise.identified() ? mean[slot] : not_a_number, entry, j);
  });
}

// Overwrites U with V = U^-1, from the last row up:  V(i, j) = (I(i, j) - sum over k > i of U(i, k) V(k, j)) / U(i, i).
template <std::size_t Slots, class Team, class State>
__device__ __forceinline__ void invert(Team& team, Triangle<State> r) {
  const int features = r.order - 1;
  for (int i = features - 1; i >= 0; --i) {
    const State* const row = r.row(i);
    const State reciprocal = 1 / row[i];
    Dealt<State, Slots> inverse{};
    for_own_columns<Team, Slots>(i, features, [&](int slot, int j) {
      State rest = j == i ? 1 : 0;
      for (int k = i + 1; k <= j; ++k) rest = std::fma(-row[k], r(k, j), rest);
      inverse[slot] = rest * reciprocal;
    });
    team.sync();  // Everyone has read row i of U.
    for_own_columns<Team, Slots>(i, features, [&](int slot, int j) { r(i, j) = inverse[slot]; });
  }
  team.sync();
}

// (U'U)^-1 = V V', or just its diagonal.
template <class Team, class State>
__device__ __forceinline__ void put_spreads(Team& team, Triangle<State> v, const Noise& noise, const Description& out,
                                            std::int64_t entry) {
  const int features = v.order - 1;
  const bool whole = out.covariance.given() || out.scale_matrix.given();
#pragma unroll 1
  for (int pass = 0; pass < (whole ? features : 1); ++pass) {
#pragma unroll 1
    for (int j = pass + team.rank(); j < features; j += Team::size) {
      const int i = whole ? pass : j;
      State product = 0;
      for (int k = j; k < features; ++k) product = std::fma(v(i, k), v(j, k), product);
      put_spread(out, entry, i, j, noise, product);
    }
  }
}

template <int B, class State>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, 1)
    describe_kernel(const __grid_constant__ DescribeArguments arguments) {
  using Own = Shape<B>;
  const ModelSource& models = arguments.models;
  const Description& out = arguments.out;
  const typename Own::Crew crew(arguments.layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, arguments.layout, models.records, arguments.spares);
  const Triangle<State> r = record.template triangle<State>();

  crew.for_each_job(arguments.jobs, [&](const Job& unchecked) {
    const Job job = checked(unchecked, models);
    record.start_load(models.records, job.target, !job.idle());
    record.finish_load();
    if (job.idle()) return;

    const Tally& tally = record.tally();
    const auto model = assess<Own::slots>(team, models, tally, r);
    const double log_volume = out.log_evidence.given() ? log_determinant(team, r) : 0;
    if (team.rank() == 0) {
      put_scalars(out, job.first_row, job.target, tally, models.terms[tally.prior], model.noise,
                  r(r.order - 1, r.order - 1), log_volume);
    }
    if (out.mean.given()) put_mean(team, r, model, out.mean, job.first_row);
    if (out.standard_error.given() || out.covariance.given() || out.scale_matrix.given()) {
      invert<Own::slots>(team, r);
      put_spreads(team, r, model.noise, out, job.first_row);
    }
  });
}

}  // namespace

void describe_models(const Device& device, const Jobs& jobs, const ModelSource& models, const Description& out,
                     const Spares& spares) {
  with_bucket_and_state(models.records.features(), models.records.state, [&]<int B, class State> {
    const Layout layout = Shape<B>::layout(models.records, 1);
    launch(device, describe_kernel<B, State>, Shape<B>::grid(jobs.most, layout, spares),
           {jobs, models, out, spares, layout});
  });
}

}  // namespace manybayes::kernels::cuda
