// Code compiled with -fsanitize=thread calls a hook at each load and each function call. This file defines those hooks
// in the place of ThreadSanitizer's library.
//
// Lanes run one after another, so a warp's loads have to be put together again. Two lanes' loads count as one
// instruction if they are at the same place in the code, by the same chain of calls, and each is the nth there since
// its lane last synchronised.
#include "tests/emulator/coalescing/load_trace.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "tests/emulator/device/thread.hpp"
#include "tests/emulator/runtime/grid.hpp"
#include "tests/emulator/runtime/launch.hpp"
#include "tests/emulator/runtime/memory.hpp"

namespace manybayes::emulator {
namespace {

constexpr std::int64_t sector_bytes = 32;

using CallChain = std::vector<const void*>;

struct Instruction {
  CallChain place;
  int warp = 0;
  std::uint64_t phase = 0;

  bool operator<(const Instruction& other) const {
    return std::tie(phase, warp, place) < std::tie(other.phase, other.warp, other.place);
  }
};

/// The bytes that each lane loaded, in order.
using Span = std::pair<std::uintptr_t, std::size_t>;
using LaneLoads = std::array<std::vector<Span>, warpSize>;

struct Trace {
  std::array<CallChain, max_block_threads> calls;
  std::map<Instruction, LaneLoads> loads;
  std::map<CallChain, Traffic> by_place;
};

Trace trace;
/// Off in the hooks too, which may call instrumented copies of the standard library's templates.
thread_local bool watching = false;

template <class Action>
void if_watching(Action action) {
  if (!watching) return;
  watching = false;
  action();
  watching = true;
}

void note_load(const void* address, std::size_t bytes, const void* code) {
  if_watching([&] {
    if (memory_type(address, bytes) != cudaMemoryTypeDevice) return;
    Instruction instruction{trace.calls[thread_rank()], thread_rank() / warpSize, thread_phase()};
    instruction.place.push_back(code);
    trace.loads[instruction][thread_rank() % warpSize].emplace_back(reinterpret_cast<std::uintptr_t>(address), bytes);
  });
}

void add_sectors(const LaneLoads& lanes, Traffic& traffic) {
  for (std::size_t nth = 0;; ++nth) {
    std::set<Span> spans;
    for (const std::vector<Span>& lane : lanes) {
      if (nth < lane.size()) spans.insert(lane[nth]);
    }
    if (spans.empty()) return;
    std::set<std::uintptr_t> sectors;
    std::int64_t used = 0;
    for (const auto& [first, bytes] : spans) {
      for (auto sector = first / sector_bytes; sector * sector_bytes < first + bytes; ++sector) sectors.insert(sector);
      used += static_cast<std::int64_t>(bytes);
    }
    traffic.sectors += std::ssize(sectors);
    traffic.least_sectors += (used + sector_bytes - 1) / sector_bytes;
  }
}

void follow_kernel(bool running) {
  watching = running;
  for (const auto& [instruction, lanes] : trace.loads) add_sectors(lanes, trace.by_place[instruction.place]);
  trace.loads.clear();
}

std::string describe(const CallChain& place, const Traffic& traffic) {
  Dl_info module{};
  dladdr(place.back(), &module);
  return fmt::format("\n{} sectors where {} would do, at: addr2line -Cfips -e {} {:#x}", traffic.sectors,
                     traffic.least_sectors, module.dli_fname,
                     static_cast<const char*>(place.back()) - static_cast<const char*>(module.dli_fbase));
}

}  // namespace

Traffic trace_loads(const std::function<void()>& work) {
  cudaDeviceSynchronize();
  trace.by_place.clear();
  observe_kernels(follow_kernel);
  work();
  cudaDeviceSynchronize();
  observe_kernels(nullptr);

  Traffic total;
  std::multimap<std::int64_t, std::string> by_waste;
  for (const auto& [place, traffic] : trace.by_place) {
    total.sectors += traffic.sectors;
    total.least_sectors += traffic.least_sectors;
    by_waste.emplace(traffic.least_sectors - traffic.sectors, describe(place, traffic));
    if (by_waste.size() > 3) by_waste.erase(std::prev(by_waste.end()));
  }
  for (const auto& [waste, text] : by_waste) total.worst += text;
  return total;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, bugprone-macro-parentheses)
#define MANYBAYES_ACCESS_HOOKS(bytes)                                                                      \
  void __tsan_read##bytes(const void* address) { note_load(address, bytes, __builtin_return_address(0)); } \
  void __tsan_write##bytes(void* /*address*/) {}

#define MANYBAYES_CHANGE_HOOK(bits, T, name, builtin)                  \
  T __tsan_atomic##bits##_##name(T* address, T value, int /*order*/) { \
    return builtin(address, value, __ATOMIC_SEQ_CST);                  \
  }

#define MANYBAYES_SWAP_HOOK(bits, T, name)                                                               \
  bool __tsan_atomic##bits##_##name(T* address, T* old, T value, int /*order*/, int /*failure_order*/) { \
    return __atomic_compare_exchange_n(address, old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);  \
  }

#define MANYBAYES_ATOMIC_HOOKS(bits, T)                                                                                \
  T __tsan_atomic##bits##_load(const T* address, int /*order*/) { return __atomic_load_n(address, __ATOMIC_SEQ_CST); } \
  void __tsan_atomic##bits##_store(T* address, T value, int /*order*/) {                                               \
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                                                                \
  }                                                                                                                    \
  MANYBAYES_CHANGE_HOOK(bits, T, exchange, __atomic_exchange_n)                                                        \
  MANYBAYES_CHANGE_HOOK(bits, T, fetch_add, __atomic_fetch_add)                                                        \
  MANYBAYES_CHANGE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub)                                                        \
  MANYBAYES_CHANGE_HOOK(bits, T, fetch_or, __atomic_fetch_or)                                                          \
  MANYBAYES_SWAP_HOOK(bits, T, compare_exchange_weak)                                                                  \
  MANYBAYES_SWAP_HOOK(bits, T, compare_exchange_strong)

extern "C" {
MANYBAYES_ACCESS_HOOKS(1)
MANYBAYES_ACCESS_HOOKS(2)
MANYBAYES_ACCESS_HOOKS(4)
MANYBAYES_ACCESS_HOOKS(8)
MANYBAYES_ACCESS_HOOKS(16)
MANYBAYES_ATOMIC_HOOKS(8, std::uint8_t)
MANYBAYES_ATOMIC_HOOKS(32, std::uint32_t)
MANYBAYES_ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_read_range(const void* address, std::size_t bytes) {
  note_load(address, bytes, __builtin_return_address(0));
}
void __tsan_func_entry(const void* caller) {
  if_watching([&] { trace.calls[thread_rank()].push_back(caller); });
}
void __tsan_func_exit() {
  if_watching([] { trace.calls[thread_rank()].pop_back(); });
}
void __tsan_write_range(void* /*address*/, std::size_t /*bytes*/) {}
void __tsan_vptr_update(void** /*address*/, void* /*table*/) {}
void __tsan_atomic_thread_fence(int /*order*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_init() {}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace manybayes::emulator
