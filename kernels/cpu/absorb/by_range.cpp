// Shares out the summing of rows by id, and then gathers the rows of the models that their sums did not settle.
#include "kernels/cpu/absorb/by_range.hpp"

#include <array>
#include <atomic>
#include <utility>

#include "kernels/cpu/absorb/blocks.hpp"
#include "kernels/interface/huge_pages.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// What the workers of a call have in common.
struct SummingCall {
  Machine& machine;
  const RangePlan& plan;
  const RowSource& source;
  const Array& ids;
  const Destination& destination;
  const DescribeCall* description;
  std::uint32_t* unsettled;
  Commit& commit;
  SumLayout layout = machine.simd.sum_layout(destination.records.order);
  int pitch = OpenBlocks::pitch_for(source, layout);
  std::atomic<std::int64_t> rows_left = 0;

  [[nodiscard]] std::int64_t rows() const { return ids.shape[0]; }
  [[nodiscard]] std::size_t kernel_bytes() const { return machine.simd.scratch_bytes(destination.records.order); }

  /// `pick(rows, picks)` picks from some of the rows, and returns how many, or -1 once it wants no more.
  template <class PickSome>
  void add_rows(Range from, OpenBlocks& to, const PickSome& pick) const {
    constexpr std::int64_t batch = 1024;
    std::array<Pick, 2 * batch + picks_ahead> picks;
    std::int64_t held = 0;
    for (std::int64_t row = from.begin; row < from.end; row += batch) {
      stop_if_interrupted();
      const std::int64_t picked = pick(Range{row, std::min(from.end, row + batch)}, &picks[held]);
      if (picked < 0) break;
      held += picked;
      if (held < batch) continue;
      machine.simd.add_rows(source, ids, std::span(picks).first(held - picks_ahead), to);
      std::copy_n(&picks[held - picks_ahead], picks_ahead, picks.begin());
      held = picks_ahead;
    }
    std::fill_n(&picks[held], picks_ahead, Pick{0});
    machine.simd.add_rows(source, ids, std::span(picks).first(held), to);
  }

  void add_rows_of_range(Range from, std::int64_t range, OpenBlocks& to) const {
    constexpr std::int64_t batch = 1 << 14;
    for (std::int64_t added = batch; plan.ranges.count() == 1 && added == batch; from.begin += added) {
      stop_if_interrupted();
      added = machine.simd.add_run(source, ids, {from.begin, std::min(from.end, from.begin + batch)}, to);
    }
    add_rows(from, to,
             [&](Range some, Pick* picks) { return machine.simd.pick_rows(ids, some, plan.ranges, range, picks); });
  }

  void settle(TotalledBlocks& blocks, std::int64_t range, Range slots, Arena scratch) {
    for (std::int64_t slot = slots.begin; slot < slots.end; ++slot) blocks.finish(slot);
    rows_left += machine.simd.factor_sums(source, {blocks, plan.ranges, range, slots, unsettled}, destination,
                                          description, scratch);
  }
};

/// Each worker's open blocks. They are reached at random.
class BlockMemory {
 public:
  BlockMemory(const SummingCall& call, int workers, std::int64_t slots)
      : bytes_each_(whole_lines(slots * call.pitch * sizeof(double))),
        memory_(call.machine.threads.scratch(), workers * bytes_each_) {
    constexpr std::size_t two_huge_pages = 4 << 20;
    prefer_huge_pages(memory_.data<std::byte>(), workers * bytes_each_, two_huge_pages);
  }

  [[nodiscard]] double* of(std::int64_t worker) const {
    return static_cast<double*>(static_cast<void*>(memory_.data<std::byte>() + worker * bytes_each_));
  }

 private:
  std::size_t bytes_each_;
  ScratchPool::Lease memory_;
};

void sum_by_ranges(SummingCall& call) {
  const ModelRanges& ranges = call.plan.ranges;
  const std::int64_t most_slots = ranges.slots_in(0);
  const std::int64_t total_room = TotalledBlocks::room_for(most_slots, call.rows(), call.pitch);
  const int workers = call.machine.threads.workers_for(ranges.count());
  const BlockMemory memory(call, workers, most_slots);
  Crew crew(call.machine.threads, workers,
            call.kernel_bytes() + most_slots * sizeof(std::uint32_t) + total_room * sizeof(double) + 2 * cache_line);
  Tasks tasks(ranges.count(), 1);
  call.commit.began = true;
  crew.run_numbered([&](int worker, Arena scratch) {
    auto* const total_of = scratch.take<std::uint32_t>(most_slots);
    auto* const totals = scratch.take<double>(total_room);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      TotalledBlocks blocks(call.source, call.layout, ranges.slots_in(task.begin), memory.of(worker), total_of, totals);
      blocks.clear();
      call.add_rows_of_range({0, call.rows()}, task.begin, blocks);
      call.settle(blocks, task.begin, {0, blocks.slots}, scratch);
    }
  });
}

/// Each worker sums the blocks that start in its share of the rows, and goes past its end to fill them. The first adds
/// up its own, and the others' are added to those at the end.
class RowShares {
 public:
  explicit RowShares(SummingCall& call)
      : call_(call),
        threads_(call.machine.threads),
        models_(call.plan.ranges.models),
        shares_(call.plan.shares),
        memory_(call, shares_, models_),
        tables_(threads_.scratch(), (3 * shares_ + 1) * table_bytes()),
        totals_(threads_.scratch(), TotalledBlocks::room_for(models_, call.rows(), call.pitch) * sizeof(double)),
        crew_(threads_, shares_, call.kernel_bytes()),
        first_(call.source, call.layout, models_, memory_.of(0), table<std::uint32_t>(shares_),
               totals_.data<double>()) {}

  void run() {
    threads_.run(shares_, [&](int share) { count_rows(share); });
    const ScratchPool::Lease kept(threads_.scratch(), place_blocks() * call_.pitch * sizeof(double));
    threads_.run(shares_, [&](int share) { sum_share(share, kept.data<double>()); });

    call_.commit.began = true;
    Tasks tasks(models_, std::max<std::int64_t>(16, models_ / (8 * shares_)));
    crew_.run(tasks.count(), [&](Arena scratch) {
      for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
        for (std::int64_t model = task.begin; model < task.end; ++model) {
          const std::int64_t end = place_after(model, shares_ - 1);
          for (std::int64_t place = place_after(model, 0); place < end; ++place) {
            first_.append(model, kept.data<double>() + place * call_.pitch);
          }
        }
        call_.settle(first_, 0, task, scratch);
      }
    });
  }

 private:
  static std::int64_t blocks_for(std::int64_t rows) { return (rows + rows_in_a_block - 1) / rows_in_a_block; }

  [[nodiscard]] std::size_t table_bytes() const { return whole_lines(models_ * sizeof(std::int64_t)); }

  template <class T>
  [[nodiscard]] T* table(std::int64_t which) const {
    return static_cast<T*>(static_cast<void*>(tables_.data<std::byte>() + which * table_bytes()));
  }

  /// Each model's rows up to the end of a share.
  [[nodiscard]] std::uint32_t* rows_until(int share) const { return table<std::uint32_t>(share); }
  [[nodiscard]] std::int64_t* cursors(int share) const { return table<std::int64_t>(shares_ + share); }
  [[nodiscard]] std::uint32_t* wanted(int share) const { return table<std::uint32_t>(2 * shares_ + share); }
  /// Where each model's first block would be among those kept, if it were.
  [[nodiscard]] std::int64_t* origins() const { return table<std::int64_t>(3 * shares_); }

  /// Of the first block that starts after a share.
  [[nodiscard]] std::int64_t place_after(std::int64_t model, int share) const {
    return origins()[model] + blocks_for(rows_until(share)[model]);
  }

  /// The last share is longer by what the others read past their ends.
  [[nodiscard]] Range rows_of(int share) const {
    const std::int64_t each = std::max<std::int64_t>(0, call_.rows() - models_ * rows_in_a_block * 3 / 4) / shares_;
    return {share * each, share + 1 < shares_ ? (share + 1) * each : call_.rows()};
  }

  template <class Visit>
  void for_each_id(Range rows, const Visit& visit) const {
    const auto visit_all = [&](const auto* id) {
      constexpr std::uintptr_t bytes_ahead = 2048;
      const std::int64_t stride = call_.ids.strides[0];
#pragma GCC unroll 4
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        prefetch_line(address_of(id + row * stride) + bytes_ahead);
        visit(row, id[row * stride]);
      }
    };
    if (call_.ids.element == Element::int64) return visit_all(static_cast<const std::int64_t*>(call_.ids.data));
    visit_all(static_cast<const std::int32_t*>(call_.ids.data));
  }

  void count_rows(int share) const {
    std::uint32_t* const counts = rows_until(share);
    std::fill_n(counts, models_, 0);
    for_each_id(rows_of(share), [counts](std::int64_t /*row*/, std::int64_t model) { ++counts[model]; });
  }

  /// Returns how many blocks will be kept.
  [[nodiscard]] std::int64_t place_blocks() const {
    for (int share = 1; share < shares_; ++share) {
      std::transform(rows_until(share), rows_until(share) + models_, rows_until(share - 1), rows_until(share),
                     std::plus());
    }
    std::int64_t kept = 0;
    for (std::int64_t model = 0; model < models_; ++model) {
      origins()[model] = kept - blocks_for(rows_until(0)[model]);
      kept = place_after(model, shares_ - 1);
    }
    return kept;
  }

  void sum_share(int share, double* kept) {
    if (share == 0) {
      first_.clear();
      return fill_blocks(share, first_);
    }
    KeptBlocks blocks(call_.source, call_.layout, models_, memory_.of(share), cursors(share), kept);
    for (std::int64_t model = 0; model < models_; ++model) {
      blocks.start(model, rows_until(share - 1)[model], place_after(model, share - 1));
    }
    fill_blocks(share, blocks);
    for (std::int64_t model = 0; model < models_; ++model) {
      if (blocks.rows_in(model) > 0) blocks.close(model);
    }
  }

  void fill_blocks(int share, OpenBlocks& blocks) const {
    call_.add_rows_of_range(rows_of(share), 0, blocks);

    std::uint32_t* const wants = wanted(share);
    std::int64_t left = 0;
    for (std::int64_t model = 0; model < models_; ++model) {
      const std::int64_t had = rows_until(share)[model];
      const bool owns_one = blocks_for(had) > (share == 0 ? 0 : blocks_for(rows_until(share - 1)[model]));
      const std::int64_t end =
          std::min<std::int64_t>(blocks_for(had) * rows_in_a_block, rows_until(shares_ - 1)[model]);
      wants[model] = owns_one ? end - had : 0;
      left += wants[model];
    }
    call_.add_rows({rows_of(share).end, call_.rows()}, blocks, [&](Range some, Pick* picks) -> std::int64_t {
      if (left == 0) return -1;
      std::int64_t picked = 0;
      for_each_id(some, [&](std::int64_t row, std::int64_t model) {
        const std::uint32_t takes = wants[model] != 0 ? 1 : 0;
        wants[model] -= takes;
        picks[picked] = pick_of(row, model);
        picked += takes;
      });
      left -= picked;
      return picked;
    });
  }

  SummingCall& call_;
  Threads& threads_;
  const std::int64_t models_;
  const int shares_;
  const BlockMemory memory_;
  const ScratchPool::Lease tables_;
  const ScratchPool::Lease totals_;
  Crew crew_;
  TotalledBlocks first_;
};

}  // namespace

void absorb_by_range(Machine& machine, const RangePlan& plan, const RowSource& source, const Array& ids,
                     const Destination& destination, const DescribeCall* description, Commit& commit) {
  const int order = destination.records.order;
  const ScratchPool::Lease memory(machine.threads.scratch(), plan.ranges.models * sizeof(std::uint32_t));
  const std::span<std::uint32_t> unsettled(memory.data<std::uint32_t>(), plan.ranges.models);
  // Mostly none of its memory is touched, and so it takes none.
  Segments segments(machine.threads, ids.shape[0], order, longest_whole(order));
  RowSource left = source;
  left.summing = Summing::tried;
  const auto sum_first = [&] {
    SummingCall call{machine, plan, source, ids, destination, description, unsettled.data(), commit};
    plan.shares > 1 ? RowShares(call).run() : sum_by_ranges(call);
    segments.sort_some(machine.threads, ids, {unsettled, call.rows_left});
    left.sorted = segments.sorted_rows();
    left.x.shape[0] = call.rows_left;  // The kernels look ahead as far as this position.
  };
  absorb_segments(machine, left, destination, segments, description, std::cref(sum_first));
}

}  // namespace manybayes::kernels::cpu
