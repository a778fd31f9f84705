// Units of work: some consecutive rows, and the model that they belong to.
#pragma once

#include <cstdint>

#include "kernels/cuda/buckets.hpp"
#include "kernels/interface/array.hpp"
#include "kernels/math/row_weight.hpp"

namespace manybayes::kernels::cuda {

struct Job {
  std::int64_t first_row = 0;
  std::int64_t rows = -1;  ///< Negative for a team that has no job.
  std::int64_t target = -1;

  [[nodiscard]] constexpr bool idle() const { return rows < 0; }
};

/// A list that kernels append to.
struct JobList {
  Job* jobs = nullptr;
  unsigned* size = nullptr;
};

/// A model whose rows are cut into chunks. The chunks of all such models are numbered consecutively.
struct LongModel {
  Job whole;
  std::int64_t first_chunk = 0;
};

struct LongModels {
  /// In order of `first_chunk`.
  LongModel* models = nullptr;
  /// The number of models in the high half and of chunks in the low half, so that one atomic add claims both.
  unsigned long long* totals = nullptr;  // NOLINT(google-runtime-int): the type that atomicAdd takes.

  static constexpr unsigned half = 32;

  [[nodiscard]] constexpr std::int64_t chunks() const { return static_cast<std::uint32_t>(*totals); }

  [[nodiscard]] constexpr std::int64_t size() const { return static_cast<std::int64_t>(*totals >> half); }

  /// The last model for which `start_of(place in models)` is at most `position`. Those starts must rise from 0.
  template <class Start>
  [[nodiscard]] constexpr std::int64_t last_to_start_by(std::int64_t position, Start start_of) const {
    return last_where(0, size(), [&](std::int64_t i) { return start_of(i) <= position; });
  }

  [[nodiscard]] constexpr LongModel owner_of(std::int64_t chunk) const {
    return models[last_to_start_by(chunk, [this](std::int64_t i) { return models[i].first_chunk; })];
  }
};

/// All the jobs of one launch. Only the device may know how many there are.
struct Jobs {
  enum class Kind : std::uint8_t {
    even,         ///< `total_rows` in runs of `length`, for consecutive targets. The last may be shorter.
    shared,       ///< The same `length` rows, for consecutive targets.
    by_id,        ///< One row each, for the target that `ids` names.
    listed,       ///< Those in `list`.
    chunks,       ///< The chunks of `long_models`, of `length` rows.
    long_models,  ///< Each of those whole.
  };

  Kind kind = Kind::even;
  /// There are no more than this.
  std::int64_t most = 0;
  std::int64_t length = 0;
  std::int64_t total_rows = 0;
  std::int64_t first_target = 0;
  Array ids = {};
  JobList list = {};
  LongModels long_models = {};
  /// Whether a chunk's target is its own number, instead of its model.
  bool target_is_chunk = false;

  static constexpr Jobs even(std::int64_t count, std::int64_t length, std::int64_t first_target = 0) {
    return {.most = count, .length = length, .total_rows = count * length, .first_target = first_target};
  }

  static constexpr Jobs listed(const JobList& list, std::int64_t most) {
    return {.kind = Kind::listed, .most = most, .list = list};
  }

  [[nodiscard]] constexpr std::int64_t size() const {
    if (kind == Kind::long_models) return long_models.size();
    return kind == Kind::listed ? *list.size : kind == Kind::chunks ? long_models.chunks() : most;
  }

  /// The models that these chunks are of. Each has two or more.
  [[nodiscard]] constexpr Jobs owners() const {
    return {.kind = Kind::long_models, .most = most / 2, .length = length, .long_models = long_models};
  }

  /// A target from `ids` has not been checked.
  constexpr Job operator[](std::int64_t i) const {
    if (kind == Kind::even) return {i * length, rows_from(i * length, total_rows), first_target + i};
    if (kind == Kind::shared) return {0, length, first_target + i};
    if (kind == Kind::by_id) return {i, 1, index_at(ids, i)};
    if (kind == Kind::listed) return list.jobs[i];
    if (kind == Kind::long_models) return long_models.models[i].whole;
    const LongModel owner = long_models.owner_of(i);
    const std::int64_t before = (i - owner.first_chunk) * length;
    return {owner.whole.first_row + before, rows_from(before, owner.whole.rows),
            target_is_chunk ? i : owner.whole.target};
  }

 private:
  [[nodiscard]] constexpr std::int64_t rows_from(std::int64_t first, std::int64_t end) const {
    return end - first < length ? end - first : length;
  }
};

/// The row at each position that jobs count. With no `rows`, they count in the arrays themselves.
struct RowOrder {
  const std::uint32_t* rows = nullptr;

  constexpr std::int64_t operator[](std::int64_t position) const { return rows != nullptr ? rows[position] : position; }
};

/// Rows on the device.
struct RowSource {
  Array x = {};
  /// If it has a second axis, each target reads its own column.
  Array y = {};
  Array weights = {};
  Array counts = {};
  RowOrder order = {};
  RowJudge judge = {};

  [[nodiscard]] constexpr bool weighted() const { return weights.given() || counts.given(); }
};

}  // namespace manybayes::kernels::cuda
