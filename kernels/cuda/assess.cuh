// What every query first needs to know of its model.
#pragma once

#include <cstddef>

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/solve.cuh"
#include "kernels/cuda/storage.hpp"
#include "kernels/small/summaries.hpp"

namespace manybayes::kernels::cuda {

/// The job, or an idle one if its target names no model.
__device__ inline Job checked(const Job& job, const ModelSource& models) {
  if (job.idle() || (job.target >= -1 && job.target < models.models)) return job;
  raise_fault(models.faults, Fault::ids);
  return {};
}

template <class State, std::size_t Slots>
struct Assessment {
  Noise noise;
  /// Of U's diagonal, or zeros if the model is unidentified: see `put_prediction`.
  Dealt<State, Slots> reciprocals;
};

template <std::size_t Slots, class Team, class State>
__device__ __forceinline__ Assessment<State, Slots> assess(Team& team, const ModelSource& models, const Tally& tally,
                                                           Triangle<State> r) {
  const PriorTerms prior = models.terms[tally.prior];
  const auto reciprocals = reciprocal_pivots<Team, Slots>(r, r.order - 1);
  const ResponseColumn<State> response{r.values, r.order, element_of<State>};
  const Noise noise = noise_of(tally, prior, response, is_singular(element_of<State>, team, r, reciprocals));
  return {noise, noise.identified() ? reciprocals : Dealt<State, Slots>{}};
}

}  // namespace manybayes::kernels::cuda
