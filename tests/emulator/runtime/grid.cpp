// The scheduler. A thread runs until it must wait, then hands over directly to another lane of its warp. A warp runs as
// far ahead as it can before the next one starts, which is the schedule that is hardest on a missing barrier.
#include "tests/emulator/runtime/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

#include "tests/emulator/device/thread.hpp"
#include "tests/emulator/runtime/async_copies.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/fiber.hpp"

// NOLINTBEGIN(readability-identifier-naming)
uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;
// NOLINTEND(readability-identifier-naming)
double (*manybayes_emulator_shared_memory)[];

namespace manybayes::emulator {
namespace {

void thread_main();

struct Thread {
  Fiber fiber{thread_main};
  uint3 index{};
  AsyncCopies copies;
  std::uint64_t phase = 0;
  // What it is waiting at.
  Site site;
  Collective kind = Collective::sync;
  unsigned mask = 0;
  int source = 0;
  std::uint64_t value = 0;
  std::uint64_t result = 0;
};

/// Sets of lanes.
struct Warp {
  unsigned alive = 0;
  unsigned ready = 0;
  unsigned in_collective = 0;
};

/// What a block runs on. Blocks alternate between two of these, so that to ThreadSanitizer each block is concurrent
/// with the next one.
struct Multiprocessor {
  alignas(128) std::array<std::byte, max_shared_bytes> shared_memory{};
  std::vector<Thread*> threads;
  // Tokens.
  char started = 0;
  char finished = 0;
  char barrier = 0;
};

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

uint3 coordinates(std::uint64_t rank, dim3 extent) {
  return {static_cast<unsigned>(rank % extent.x), static_cast<unsigned>(rank / extent.x % extent.y),
          static_cast<unsigned>(rank / extent.x / extent.y)};
}

class Scheduler {
 public:
  void run(const Grid& grid, Order order) {
    Fiber host;
    host_ = &host;
    grid_ = &grid;
    order_ = order;
    gridDim = grid.blocks;
    blockDim = grid.threads;
    thread_count_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    warp_count_ = (thread_count_ + warpSize - 1) / warpSize;

    std::vector<std::uint64_t> blocks(std::uint64_t{gridDim.x} * gridDim.y * gridDim.z);
    std::iota(blocks.begin(), blocks.end(), 0);
    if (order == Order::reverse) std::reverse(blocks.begin(), blocks.end());
    if (order == Order::random) std::shuffle(blocks.begin(), blocks.end(), random_);

    const std::size_t used = checking_races() ? std::min(blocks.size(), multiprocessors_.size()) : 1;
    for (std::size_t i = 0; i < used; ++i) prepare(multiprocessors_[i]);
    for (std::size_t i = 0; i < blocks.size(); ++i) run_block(blocks[i], multiprocessors_[i % used]);
    for (std::size_t i = 0; i < used; ++i) acquire(&multiprocessors_[i].finished);
    host_ = nullptr;
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] Thread& running() const { return thread(rank_); }

  void run_thread() {
    acquire(&here_->started);
    running().phase = barrier_phase_;
    grid_->thread_body();
    running().copies.abandon();
    release(&here_->finished);

    Warp& warp = warps_[rank_ / warpSize];
    warp.alive &= ~own_lane();
    for_each_lane(warp.in_collective, [&](int lane) { try_to_complete(lane); });
    hand_over();
  }

  std::uint64_t join_warp(Collective kind, unsigned mask, std::uint64_t value, int source, Site site) {
    if ((mask & own_lane()) == 0) fault(rank_, "a lane is missing from its own mask", site);
    Thread& self = running();
    self.site = site;
    self.kind = kind;
    self.mask = mask;
    self.source = source;
    self.value = value;
    warps_[rank_ / warpSize].in_collective |= own_lane();
    try_to_complete(rank_ % warpSize);
    hand_over();
    return self.result;
  }

  Votes join_block(bool vote, Site site) {
    if (votes_.yes + votes_.no == 0) barrier_site_ = site;
    if (site.line != barrier_site_.line) fault(rank_, "threads wait at different barriers", site);
    ++(vote ? votes_.yes : votes_.no);
    release(&here_->barrier);
    hand_over();
    running().phase = barrier_phase_;
    return last_votes_;
  }

  [[noreturn]] static void fault(int rank, const char* what, Site site) {
    emulator::fault(fmt::format("{} ({}:{}, block {}, thread {})", what, site.file, site.line, blockIdx.x, rank));
  }

 private:
  [[nodiscard]] Thread& thread(int rank) const { return *here_->threads[rank]; }
  [[nodiscard]] unsigned own_lane() const { return 1U << (rank_ % warpSize); }

  void prepare(Multiprocessor& place) {
    while (std::ssize(place.threads) < thread_count_) place.threads.push_back(&all_threads_.emplace_back());
    for (int rank = 0; rank < thread_count_; ++rank) place.threads[rank]->index = coordinates(rank, blockDim);
    set_addressable(place.shared_memory.data(), max_shared_bytes, false);
    set_addressable(place.shared_memory.data(), grid_->shared_bytes, true);
  }

  void run_block(std::uint64_t block, Multiprocessor& place) {
    here_ = &place;
    blockIdx = coordinates(block, gridDim);
    acquire(&place.finished);
    std::memset(place.shared_memory.data(), poison, grid_->shared_bytes);
    manybayes_emulator_shared_memory = reinterpret_cast<double(*)[]>(place.shared_memory.data());
    release(&place.started);

    for (int w = 0; w < warp_count_; ++w) {
      const unsigned lanes = ~0U >> std::max(0, (w + 1) * warpSize - thread_count_);
      warps_[w] = {.alive = lanes, .ready = lanes};
    }
    unvisited_warps_ = ~0U >> (warpSize - warp_count_);
    host_->switch_to(*enter_next_warp());
  }

  /// Removes from `set` the member whose turn it is.
  int take_turn(unsigned& set) {
    const int start = order_ == Order::random ? static_cast<int>(random_() % warpSize) : 0;
    const int member = order_ == Order::reverse ? warpSize - 1 - std::countl_zero(set)
                                                : (start + std::countr_zero(std::rotr(set, start))) % warpSize;
    set &= ~(1U << member);
    return member;
  }

  Fiber* enter_next_lane(int warp) {
    rank_ = warp * warpSize + take_turn(warps_[warp].ready);
    threadIdx = running().index;
    return &running().fiber;
  }

  /// Returns the host's fiber when the block has finished.
  Fiber* enter_next_warp() {
    if (unvisited_warps_ == 0) open_barrier();
    return unvisited_warps_ == 0 ? host_ : enter_next_lane(take_turn(unvisited_warps_));
  }

  void hand_over() {
    Fiber& self = running().fiber;
    const int w = rank_ / warpSize;
    if (warps_[w].ready == 0 && warps_[w].in_collective != 0) {
      const int stuck = w * warpSize + std::countr_zero(warps_[w].in_collective);
      fault(stuck, "deadlock: a lane named in the mask never arrives", thread(stuck).site);
    }
    Fiber* next = warps_[w].ready != 0 ? enter_next_lane(w) : enter_next_warp();
    if (next != &self) self.switch_to(*next);
  }

  /// Every thread that is alive has reached the barrier.
  void open_barrier() {
    last_votes_ = std::exchange(votes_, {});
    barrier_phase_ += std::uint64_t{1} << 32;  // Later than any that the collectives have reached.
    for (int w = 0; w < warp_count_; ++w) {
      warps_[w].ready = warps_[w].alive;
      if (warps_[w].alive != 0) unvisited_warps_ |= 1U << w;
      on_behalf_of(w, warps_[w].alive, acquire, &here_->barrier);
    }
  }

  /// Completes the collective at which `lane` of the running warp waits, if all its lanes are there.
  void try_to_complete(int lane) {
    const int w = rank_ / warpSize;
    Warp& warp = warps_[w];
    Thread* const* const lanes = &here_->threads[static_cast<std::size_t>(w) * warpSize];
    const Thread& waiter = *lanes[lane];
    const unsigned members = waiter.mask & warp.alive;
    if ((members & ~warp.in_collective) != 0) return;

    bool agree = true;
    unsigned ballot = 0;
    std::uint64_t phase = 0;
    for_each_lane(members, [&](int i) {
      agree &= lanes[i]->mask == waiter.mask && lanes[i]->kind == waiter.kind;
      ballot |= static_cast<unsigned>(lanes[i]->value & 1) << i;
      phase = std::max(phase, lanes[i]->phase + 1);
    });
    if (!agree) return;

    for_each_lane(members, [&](int i) {
      Thread& member = *lanes[i];
      if (member.kind == Collective::shuffle && (members >> member.source & 1) == 0) {
        fault(w * warpSize + i, "a shuffle reads a lane that has exited or is outside the mask", member.site);
      }
      member.result = member.kind == Collective::shuffle ? lanes[member.source]->value : ballot;
      member.phase = phase;
    });
    if (waiter.kind == Collective::sync) {
      void* token = lanes[std::countr_zero(members)];
      on_behalf_of(w, members, release, token);
      on_behalf_of(w, members, acquire, token);
    }
    warp.in_collective &= ~members;
    warp.ready |= members;
  }

  void on_behalf_of(int warp, unsigned lanes, void (*action)(void*), void* token) const {
    if (!checking_races()) return;
    for_each_lane(lanes, [&](int lane) {
      thread(warp * warpSize + lane).fiber.impersonate();
      action(token);
    });
    running().fiber.impersonate();
  }

  std::array<Multiprocessor, 2> multiprocessors_;
  std::deque<Thread> all_threads_;
  std::minstd_rand random_;

  // The grid.
  Fiber* host_ = nullptr;
  const Grid* grid_ = nullptr;
  Order order_ = Order::forward;
  int thread_count_ = 0;
  int warp_count_ = 0;

  // The block.
  Multiprocessor* here_ = nullptr;
  std::array<Warp, max_block_threads / warpSize> warps_;
  unsigned unvisited_warps_ = 0;
  int rank_ = 0;
  Site barrier_site_;
  std::uint64_t barrier_phase_ = 0;
  Votes votes_;
  Votes last_votes_;
};

// Never destroyed, as its fibers never end.
Scheduler* scheduler = nullptr;

void thread_main() {
  for (;;) scheduler->run_thread();
}

}  // namespace

void run_grid(const Grid& grid, Order order) {
  if (scheduler == nullptr) scheduler = new Scheduler;
  scheduler->run(grid, order);
}

int thread_rank() { return scheduler->rank(); }

std::uint64_t thread_phase() { return scheduler->running().phase; }

std::uint64_t join_warp(Collective kind, unsigned mask, std::uint64_t value, int source, Site site) {
  return scheduler->join_warp(kind, mask, value, source, site);
}

Votes join_block(bool vote, Site site) { return scheduler->join_block(vote, site); }

void fault_in_thread(const char* what, Site site) { Scheduler::fault(scheduler->rank(), what, site); }

void begin_copy(void* destination, const void* data, std::size_t bytes) {
  scheduler->running().copies.begin(destination, data, bytes);
}

void commit_copies() { scheduler->running().copies.commit(); }

void finish_copies(std::size_t pending) { scheduler->running().copies.finish(pending); }

}  // namespace manybayes::emulator
