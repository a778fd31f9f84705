// Merging summaries and forgetting, which absorb triangles with the same kernel as the functions of absorb.hpp.
#pragma once

#include <cstdint>

#include "kernels/cuda/device.hpp"
#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/storage.hpp"
#include "kernels/operations/upkeep.hpp"

namespace manybayes::kernels::cuda {

/// One team absorbs no more of a model's sources than this. The sums of such chunks merge in a tree.
inline constexpr int sources_per_chunk = 16;

/// The rows of these jobs are source records, counted in `order` if there is one. A job for model -1 is passed over.
struct SummaryMerge {
  Records sources;
  Destination destination;
  Jobs runs = {};
  Jobs chunks = {};
  const std::uint32_t* order = nullptr;
  /// One for each chunk.
  Records partials = {};
  /// If it has room, it gets the jobs that would have overflowed.
  JobList overflowed = {};
  Spares spares = {};
};

void merge_summaries(const Device& device, const SummaryMerge& work);

/// For `count` models. Does nothing if `spoiled` points to anything but zero.
void forget_models(const Device& device, std::int64_t count, const Forgetting& what, const unsigned* spoiled,
                   const Destination& destination, const Spares& spares);

}  // namespace manybayes::kernels::cuda
