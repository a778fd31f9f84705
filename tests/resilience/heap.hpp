// heap.cpp takes the place of malloc and its kin, through which operator new, Eigen and Highway all get their memory.
// A program with AddressSanitizer, which has a malloc of its own, leaves that file out.
#pragma once

#include <atomic>
#include <cstdint>

namespace manybayes::tests {

/// If set, it is asked at each allocation but for the emulator's own.
inline std::atomic<bool (*)()> should_allocation_fail = nullptr;

inline std::atomic<std::int64_t> live_allocations = 0;

}  // namespace manybayes::tests
