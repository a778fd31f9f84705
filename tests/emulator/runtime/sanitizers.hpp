// The sanitizers' interfaces. The symbols are weak, so one uninstrumented build of the emulator serves every
// executable.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* begin, std::size_t bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* begin, std::size_t bytes);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, std::size_t* old_bytes);

[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* token);
[[gnu::weak]] void __tsan_release(void* token);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace manybayes::emulator {

inline bool checking_addresses() { return &__asan_poison_memory_region != nullptr; }
inline bool checking_races() { return &__tsan_switch_to_fiber != nullptr; }

/// What came before `release` happens before what follows `acquire` of the same token.
inline void release(void* token) {
  if (checking_races()) __tsan_release(token);
}
inline void acquire(void* token) {
  if (checking_races()) __tsan_acquire(token);
}

inline void set_addressable(const void* begin, std::size_t bytes, bool addressable) {
  if (checking_addresses()) (addressable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(begin, bytes);
}

}  // namespace manybayes::emulator
