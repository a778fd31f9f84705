#include "bench/harness/allocations.hpp"

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace bench {
namespace {

std::atomic<bool> counting = false;
std::atomic<std::int64_t> allocations = 0;

[[maybe_unused]] void* counted(void* memory) {
  if (counting.load(std::memory_order_relaxed)) ++allocations;
  return memory;
}

std::int64_t count(const std::function<void()>& work) {
  allocations = 0;
  counting = true;
  work();
  counting = false;
  return allocations;
}

}  // namespace

std::optional<std::int64_t> count_allocations(const std::function<void()>& work) {
  // A zero means something only if a known allocation, made inside another library, is seen.
  if (count([] { ::operator delete(::operator new(1)); }) == 0) return std::nullopt;
  return count(work);
}

}  // namespace bench

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// NOLINTBEGIN: the names are glibc's. Eigen and Highway allocate without operator new, so that is not enough.
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* memory, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept { return bench::counted(__libc_malloc(bytes)); }
void* calloc(std::size_t count, std::size_t bytes) noexcept { return bench::counted(__libc_calloc(count, bytes)); }
void* realloc(void* memory, std::size_t bytes) noexcept { return bench::counted(__libc_realloc(memory, bytes)); }

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return bench::counted(__libc_memalign(alignment, bytes));
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  *memory = aligned_alloc(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND
#endif
