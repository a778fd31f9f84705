// Combining triangles, by the same kernel that merges those of absorb.hpp.
#pragma once

#include <cstdint>

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/runtime/call.hpp"
#include "kernels/cuda/runtime/device.hpp"
#include "kernels/cuda/runtime/storage.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::kernels::cuda {

/// One team absorbs no more of a model's sources than this. The sums of such chunks merge in a tree.
inline constexpr int sources_per_chunk = 16;

/// The rows of these jobs are entries, counted in `order`. A job for model -1 is passed over.
struct Combination {
  /// Its arrays are on the device.
  Combining how;
  Destination destination;
  Records sources = {};
  Jobs runs = {};
  Jobs chunks = {};
  RowOrder order = {};
  /// One for each chunk.
  Records partials = {};
  /// If it has room, it gets the jobs that would have overflowed.
  JobList overflowed = {};
  /// If set, nothing changes unless it points to zero.
  const unsigned* spoiled = nullptr;
  /// If set, the ids of a restart as `SortedIds` has them, so that each model is written once.
  const std::uint32_t* keys = nullptr;
  Spares spares = {};
};

void combine_models(const Device& device, const Combination& work);

/// For ids and factors that the host has not seen. Spoils the work, and raises a fault, if an id is bad or wrongly
/// repeated, or a factor is not from 0 to 1.
void screen_on_device(Call& call, std::int64_t models, Combination& work);

}  // namespace manybayes::kernels::cuda
