#include "tests/resilience/heap.hpp"

#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "tests/emulator/control.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* memory, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* memory);
extern const char __executable_start, __etext;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace manybayes::tests {
namespace {

bool is_refused() {
  bool (*const should_fail)() = should_allocation_fail;
  if (should_fail == nullptr || emulator::in_call() || !should_fail()) return false;
  errno = ENOMEM;
  return true;
}

void* counted(void* memory) {
  if (memory != nullptr) ++live_allocations;
  return memory;
}

}  // namespace
}  // namespace manybayes::tests

using manybayes::tests::counted;
using manybayes::tests::is_refused;

void* malloc(std::size_t bytes) noexcept { return is_refused() ? nullptr : counted(__libc_malloc(bytes)); }

// The C library calls it to start a thread, and oneTBB ends the program if it cannot start one.
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  const void* const caller = __builtin_return_address(0);
  const bool ours = caller >= &__executable_start && caller < &__etext;
  return ours && is_refused() ? nullptr : counted(__libc_calloc(count, bytes));
}

void* realloc(void* memory, std::size_t bytes) noexcept {
  if (memory == nullptr) return malloc(bytes);
  return is_refused() ? nullptr : __libc_realloc(memory, bytes);
}

void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return is_refused() ? nullptr : counted(__libc_memalign(alignment, bytes));
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept { return memalign(alignment, bytes); }

int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  *memory = memalign(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}

void free(void* memory) noexcept {
  if (memory != nullptr) --manybayes::tests::live_allocations;
  __libc_free(memory);
}
