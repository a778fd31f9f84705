// Kinds of scratch that several operations take.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/call.hpp"
#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/storage.hpp"

namespace manybayes::kernels::cuda {

inline Records take_records(Call& call, const Records& like, std::int64_t count) {
  return {call.take<std::byte>(count * like.pitch()), like.order, like.state};
}

inline JobList take_job_list(Call& call, std::int64_t most_jobs) {
  return {call.take<Job>(most_jobs), call.take<unsigned>(most_jobs > 0 ? 1 : 0)};
}

/// None, if the records fit in shared memory.
inline Spares take_spares(Call& call, const Records& like, std::int64_t most_jobs) {
  if (like.features() <= most_fused_features) return {};
  constexpr std::int64_t most_bytes = std::int64_t{512} << 20;
  constexpr std::int64_t blocks_per_multiprocessor = 2;
  const std::int64_t count =
      std::min({most_jobs, blocks_per_multiprocessor * call.device().multiprocessors(), most_bytes / like.pitch()});
  return {call.take<double>(count * record_words(like)), count};
}

}  // namespace manybayes::kernels::cuda
