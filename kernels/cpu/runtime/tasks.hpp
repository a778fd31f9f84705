// The small ranges of work that threads claim.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/interface/watch.hpp"

namespace manybayes::kernels::cpu {

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin >= end; }
};

/// Cuts [0, size), or another range, into equal ranges, which workers claim in turn.
class Tasks {
 public:
  Tasks(std::int64_t size, std::int64_t grain) : size_(size), grain_(grain) {}
  Tasks(Range range, std::int64_t grain) : size_(range.size()), grain_(grain), end_(range.end), next_(range.begin) {}

  [[nodiscard]] std::int64_t count() const { return count_within(size_); }
  /// Of those that hold the first `size` items.
  [[nodiscard]] std::int64_t count_within(std::int64_t size) const {
    return size <= grain_ ? 1 : (size + grain_ - 1) / grain_;
  }

  /// Empty once all are claimed. This is where a call is interrupted.
  Range claim() {
    stop_if_interrupted();
    const std::int64_t begin = next_.fetch_add(grain_, std::memory_order_relaxed);
    return {begin, std::min(begin + grain_, end_)};
  }

 private:
  std::int64_t size_;
  std::int64_t grain_;
  std::int64_t end_ = size_;
  std::atomic<std::int64_t> next_ = 0;
};

/// A large call takes larger tasks, so that a worker's prefetches less often run on into another's rows.
inline Tasks tasks_of_at_least(std::int64_t grain, std::int64_t size) {
  return {size, std::clamp(size / 256, grain, 8 * grain)};
}

/// How many rows make a task of some tens of microseconds: long enough to hide the claim, short enough to share well.
inline std::int64_t rows_per_task(int order) { return std::max(1, (1 << 20) / (order * (order + 16))); }

/// Loading, factoring and storing a model costs about as much as this many of its rows.
inline std::int64_t rows_like_a_model(int order) { return order / 2 + 4; }

inline std::int64_t models_per_task(int order) {
  return std::max<std::int64_t>(1, rows_per_task(order) / rows_like_a_model(order));
}

}  // namespace manybayes::kernels::cpu
