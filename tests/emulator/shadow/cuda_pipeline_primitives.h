// Stands in for NVIDIA's header of asynchronous copies from global to shared memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tests/emulator/device/thread.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

/// The destination is garbage from this call until the wait that covers it.
inline void __pipeline_memcpy_async(void* destination, const void* source, std::size_t bytes,
                                    manybayes::emulator::Site site = manybayes::emulator::Site()) {
  const auto addresses = reinterpret_cast<std::uintptr_t>(destination) | reinterpret_cast<std::uintptr_t>(source);
  if ((bytes != 4 && bytes != 8 && bytes != 16) || addresses % bytes != 0) {
    fault_in_thread("an asynchronous copy is not 4, 8 or 16 aligned bytes", site);
  }
  // A copy of constant size compiles to a load, which the test of coalescing can see.
  std::array<std::byte, 16> data{};
  if (bytes == 4) std::memcpy(data.data(), source, 4);
  if (bytes == 8) std::memcpy(data.data(), source, 8);
  if (bytes == 16) std::memcpy(data.data(), source, 16);
  manybayes::emulator::begin_copy(destination, data.data(), bytes);
}

inline void __pipeline_commit() { manybayes::emulator::commit_copies(); }

inline void __pipeline_wait_prior(std::size_t pending) { manybayes::emulator::finish_copies(pending); }

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
