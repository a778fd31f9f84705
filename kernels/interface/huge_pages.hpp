// Asks the system for huge pages.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace manybayes::kernels {

/// For large memory that is reached at random, where small pages would miss the TLB nearly every time.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes,
                              [[maybe_unused]] std::size_t worthwhile_bytes = std::size_t{32} << 20) {
#ifdef MADV_HUGEPAGE
  if (bytes < worthwhile_bytes) return;
  const auto into_page = reinterpret_cast<std::uintptr_t>(memory) % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(static_cast<std::byte*>(memory) - into_page, bytes + into_page, MADV_HUGEPAGE);
#endif
}

/// For new memory that is about to be written whole. A fault for each small page would cost more than the writing.
inline void prepare_to_fill(void* memory, std::size_t bytes) { prefer_huge_pages(memory, bytes, std::size_t{4} << 20); }

/// `count` copies of `value`, in memory that was prepared for them.
inline std::vector<double> filled_vector(std::size_t count, double value) {
  std::vector<double> values;
  values.reserve(count);
  prepare_to_fill(values.data(), count * sizeof(double));
  values.resize(count, value);
  return values;
}

}  // namespace manybayes::kernels
