// How a team agrees on a model's tally.
#pragma once

#include <cstdint>

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/runtime/team.cuh"
#include "kernels/math/row_weight.hpp"

namespace manybayes::kernels::cuda {

template <class Team>
__device__ __forceinline__ Intake sum_of(Team& team, const Intake& part) {
  return {team.sum(part.rows), team.sum(part.log_weights), team.sum(part.skipped_rows), team.any(part.invalid),
          team.any(part.dropped)};
}

/// `settle` for a team, from the `intake` of its first thread. Everyone learns whether the rows were accepted.
template <class Team>
__device__ __forceinline__ bool settle_as(Team& team, Tally& tally, const Intake& intake, std::int64_t given_rows,
                                          bool triangle_fits) {
  return team.any(team.rank() == 0 && settle(tally, intake, given_rows, triangle_fits));
}

/// The same for a Gram factor, which is kept only if all is well: the Householder kernel sorts out the rest. That
/// includes a model whose rows were all left out, which must keep its bits.
template <class Team>
__device__ __forceinline__ bool settle_gram_as(Team& team, Tally& tally, const Intake& intake, std::int64_t given_rows,
                                               bool passed_gate) {
  return settle_as(team, tally, intake, given_rows, passed_gate && intake.rows > 0);
}

__device__ inline void append(const JobList& list, const Job& job) { list.jobs[atomicAdd(list.size, 1U)] = job; }

}  // namespace manybayes::kernels::cuda
