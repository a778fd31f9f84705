// Whatever the grouping, kernels see a stream of segments: runs of rows that belong to one model.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/runtime/tasks.hpp"
#include "kernels/cpu/sort_by_id.hpp"
#include "kernels/interface/array.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::cpu {

struct Segment {
  std::int64_t model;
  std::int64_t first;  ///< A position in the sorted order of the rows.
  std::int64_t count;
  /// Where the result goes. It is `model`, except for a piece of a long model.
  std::int64_t record;
};

class SegmentSink {
 public:
  /// The work may be put off until `finish`.
  virtual void push(const Segment& segment) = 0;
  virtual void finish() {}

 protected:
  ~SegmentSink() = default;
};

/// The segments of one call, which workers read together. Those longer than a limit are set aside instead, so that the
/// caller can cut them up.
class Segments {
 public:
  /// Uniform groups and offsets have a segment for every model, even an empty one. Ids have one for each id given.
  Segments(Threads& threads, const Groups& groups, std::int64_t models, std::int64_t rows, int order,
           std::int64_t longest);
  /// Segments of about one length, which must outlive this object.
  Segments(Threads& threads, std::span<const Segment> list, int order, std::int64_t longest = INT64_MAX);
  /// Room for rows by id, which `sort_some` must then fill.
  Segments(Threads& threads, std::int64_t most_rows, int order, std::int64_t longest);

  void sort_some(Threads& threads, const Array& ids, const SomeModels& some) {
    sorted_ = sort_by_id(threads, ids, some, sort_space_.data<std::uint64_t>());
    rows_ = some.rows;
  }

  [[nodiscard]] const SortedRows& sorted_rows() const { return sorted_; }
  [[nodiscard]] std::int64_t task_count() const {
    return kind_ == Kind::ids ? tasks_.count_within(rows_) : tasks_.count();
  }

  /// Whether segments of different lengths follow one another in the caller's own order.
  [[nodiscard]] bool is_ragged_in_order() const { return kind_ == Kind::offsets; }

  /// Whether any segment can turn out too long.
  [[nodiscard]] bool may_set_aside() const { return !long_ones_.empty(); }
  /// Complete once all readers have finished, and in no fixed order.
  [[nodiscard]] std::span<const Segment> set_aside() const { return std::span(long_ones_).first(long_count_); }

  /// Returns whether the segment was too long, and so has been set aside.
  bool sets_aside(const Segment& segment) {
    if (segment.count <= longest_) return false;
    long_ones_[long_count_++] = segment;
    return true;
  }

  /// One worker's view of the stream.
  class Reader {
   public:
    explicit Reader(Segments& segments) : segments_(segments) {}

    /// False at the end.
    bool next(Segment& segment) {
      while (next_of_any_length(segment)) {
        if (!segments_.sets_aside(segment)) return true;
      }
      return false;
    }

    bool next_of_any_length(Segment& segment) {
      while (left_.empty()) {
        const Range task = segments_.tasks_.claim();
        if (task.empty()) return false;
        left_ = segments_.starting_in(task);
      }
      segment = segments_.take(left_.begin);
      return true;
    }

   private:
    Segments& segments_;
    Range left_;
  };

 private:
  enum class Kind : std::uint8_t { uniform, offsets, ids, list };

  /// The cursors of the segments that start in a task. A cursor is a model, a position or a place in the list.
  [[nodiscard]] Range starting_in(Range task) const;

  /// The segment at `cursor`, which moves on to the next.
  Segment take(std::int64_t& cursor) const {
    const std::int64_t at = cursor++;
    if (kind_ == Kind::uniform) return {at, at * rows_per_model_, rows_per_model_, at};
    if (kind_ == Kind::list) return list_[at];
    if (kind_ == Kind::offsets) {
      const std::int64_t first = index_at(offsets_, at);
      return {at, first, index_at(offsets_, cursor) - first, at};
    }
    const std::int64_t model = sorted_.model(at);
    while (cursor < rows_ && sorted_.model(cursor) == model) ++cursor;
    return {model, at, cursor - at, model};
  }

  Kind kind_;
  std::int64_t models_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t rows_per_model_ = 0;
  std::int64_t model_cost_ = 0;
  Array offsets_;
  std::span<const Segment> list_;
  ScratchPool::Lease sort_space_;
  SortedRows sorted_;
  std::int64_t longest_;
  std::vector<Segment> long_ones_;
  alignas(cache_line) Tasks tasks_;  // Workers write from here on, and only read what is above.
  std::atomic<std::size_t> long_count_ = 0;
};

}  // namespace manybayes::kernels::cpu
