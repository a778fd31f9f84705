// What the running CUDA thread can ask of the scheduler. The intrinsics are built on these calls.
#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
inline constexpr int warpSize = 32;
// NOLINTEND(readability-identifier-naming)

namespace manybayes::emulator {

/// As a default argument, the place of the call.
struct Site {
  explicit Site(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}
  const char* file;
  int line;
};

/// Only `sync` orders memory between lanes, as on the device.
enum class Collective : std::uint8_t { shuffle, ballot, sync };

/// The caller's place in its block, counted as warps are formed.
int thread_rank();

/// A clock that moves on at each collective and barrier, and reads the same for all the threads that met there.
std::uint64_t thread_phase();

/// Waits for the lanes of `mask` that have not exited. A shuffle returns the `value` of lane `source`, and a ballot
/// the mask of the lanes whose `value` is 1.
std::uint64_t join_warp(Collective kind, unsigned mask, std::uint64_t value, int source, Site site);

struct Votes {
  int yes = 0;
  int no = 0;
};

/// Waits for the block's threads that have not exited, and counts their votes.
Votes join_block(bool vote, Site site);

/// Reports a fault of the running thread, and ends the process.
[[noreturn]] void fault_in_thread(const char* what, Site site);

/// Holds back up to 16 bytes on their way to shared memory until `finish_copies`.
void begin_copy(void* destination, const void* data, std::size_t bytes);
void commit_copies();
/// Completes all but the latest `pending` committed groups of copies.
void finish_copies(std::size_t pending);

}  // namespace manybayes::emulator
