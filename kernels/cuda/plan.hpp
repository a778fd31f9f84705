// Turns a grouping of rows into jobs, on the device and without a wait.
#pragma once

#include <cstdint>

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/runtime/call.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::cuda {

/// Bounds on the work that some scratch must serve.
struct Extent {
  std::int64_t segments = 0;
  std::int64_t rows = 0;
  /// The rows of the longest segment.
  std::int64_t longest = 0;
};

/// Rows on the device, divided into a consecutive segment for each of some models.
struct Segments {
  Groups::Kind kind = Groups::Kind::uniform;
  /// With ids, this is a bound.
  std::int64_t count = 0;
  std::int64_t rows = 0;
  /// Segment i is for model `first_model + i`, unless `models` or `keys` name another.
  std::int64_t first_model = 0;
  Array models = {};
  /// `count + 1` of them, which rise from `first_offset`.
  Array offsets = {};
  std::int64_t first_offset = 0;
  /// See `SortedIds`.
  const std::uint32_t* keys = nullptr;
  /// Whether a model that no key names has a segment too, which is empty. A bad key then empties them all.
  bool covers_all_models = false;

  constexpr void cover(std::int64_t all_models) {
    count = all_models;
    covers_all_models = true;
  }

  [[nodiscard]] constexpr Extent extent() const {
    return {count, rows, kind == Groups::Kind::uniform && count > 0 ? rows / count : rows};
  }
};

/// Rows in a stable order of their ids.
struct SortedIds {
  /// The key of an id that names no model. Any other key is its id plus one.
  static constexpr std::uint32_t bad_key = UINT32_MAX;
  /// Sorting pairs of 32 bits limits both.
  static constexpr std::int64_t most_rows = INT32_MAX;
  static constexpr std::int64_t most_models = INT32_MAX;

  Segments segments;
  RowOrder order = {};
};

/// Ids are good from `first_id` up to `models`. The cost does not depend on the number of models.
SortedIds sort_ids(Call& call, const Array& ids, std::int64_t first_id, std::int64_t models);

/// Which segments make which kind of job.
struct Cuts {
  /// Those with fewer rows make none.
  std::int64_t fewest_rows = 1;
  std::int64_t fewest_medium_rows = 0;
  /// Those with more rows are long.
  std::int64_t chunk_rows = 0;
};

/// Lists are in falling order of length, so that teams which share a warp finish together, and the long jobs start
/// first. If any offset or id is bad, no job has any rows.
struct Plan {
  Jobs short_jobs;
  Jobs medium_jobs;
  Jobs chunks;
};

struct PlanCounters;

class Planner {
 public:
  /// Takes all the scratch for any number of plans within `extent`, one after the other.
  Planner(Call& call, const Cuts& cuts, const Extent& extent, Groups::Kind kind);

  [[nodiscard]] Plan plan(const Segments& segments) const;

  [[nodiscard]] std::int64_t most_medium_jobs(const Extent& extent) const;
  [[nodiscard]] std::int64_t most_chunks(const Extent& extent) const;

 private:
  [[nodiscard]] std::int64_t most_long_models(const Extent& extent) const;
  [[nodiscard]] std::int64_t most_short_jobs(const Extent& extent) const;

  const Device& device_;
  Cuts cuts_;
  PlanCounters* counters_ = nullptr;
  Job* short_jobs_ = nullptr;
  Job* medium_jobs_ = nullptr;
  LongModel* long_models_ = nullptr;
};

}  // namespace manybayes::kernels::cuda
