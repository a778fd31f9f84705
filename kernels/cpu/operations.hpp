// The CPU backend's operations. Each shares the work out among threads, and leaves the arithmetic to the SIMD kernels.
#pragma once

#include <cstdint>

#include "kernels/cpu/runtime/threads.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/interface/absorption.hpp"

namespace manybayes::kernels::cpu {

struct Machine {
  Threads threads;
  Simd simd;
};

/// Models with more rows than `longest_whole` are cut into pieces, which lanes and threads share. That also keeps the
/// rounding of a Gram sum small. Merging a piece costs at most a tenth of absorbing it.
constexpr std::int64_t piece_rows(int order) { return std::max(1024, 16 * order); }
constexpr std::int64_t longest_whole(int order) { return 4 * piece_rows(order); }

void absorb_shared(Machine& machine, const Store& batch, const SharedRows& rows, const Absorption& how, Commit& commit);

/// Returns every model to its prior, if the destination restarts them.
void restart_all(Threads& threads, const Destination& destination, std::int64_t models);

/// The part of `absorb` that follows the grouping. `segments` sets aside those above `longest_whole`.
/// `first` is the call's first change, and runs once nothing is left to allocate. Each segment is described if
/// `description` is not null.
void absorb_segments(Machine& machine, const RowSource& source, const Destination& destination, Segments& segments,
                     const DescribeCall* description = nullptr, const std::function<void()>& first = {});

/// Runs `work(segments, wholes, scratch)` on a crew, first with no `wholes`. Those are the segments that were set
/// aside, which then come in pieces of `length` rows. A piece's `record` is the place of its whole.
template <class Work>
void run_in_pieces(Machine& machine, Segments& segments, int order, std::int64_t length, std::size_t bytes,
                   const Work& work) {
  Crew crew(machine.threads, segments.may_set_aside() ? INT64_MAX : segments.task_count(), bytes);
  crew.run(segments.task_count(), [&](Arena scratch) { work(segments, std::span<const Segment>(), scratch); });
  const std::span<const Segment> wholes = segments.set_aside();
  if (wholes.empty()) return;

  std::vector<Segment> list;
  for (std::int64_t i = 0; i < std::ssize(wholes); ++i) {
    for (std::int64_t done = 0; done < wholes[i].count; done += length) {
      list.push_back({wholes[i].model, wholes[i].first + done, std::min(length, wholes[i].count - done), i});
    }
  }
  Segments pieces(machine.threads, list, order);
  crew.run(pieces.task_count(), [&](Arena scratch) { work(pieces, wholes, scratch); });
}

}  // namespace manybayes::kernels::cpu
