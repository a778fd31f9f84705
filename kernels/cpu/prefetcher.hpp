#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/scratch.hpp"

namespace manybayes::kernels::cpu {

inline std::uintptr_t address_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

/// It takes a number, since the line may lie outside any array.
[[gnu::always_inline]] inline void prefetch_line(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 3);  // NOLINT(performance-no-int-to-ptr)
}

[[gnu::always_inline]] inline void prefetch_bytes(std::uintptr_t address, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += cache_line) prefetch_line(address + done);
}

/// Fetches the next piece of work a few lines at a time, from inside the arithmetic on this one. A kernel that loads
/// in bursts and then computes would otherwise leave the memory system idle half the time.
class Prefetcher {
 public:
  void want(const void* memory, std::int64_t bytes) {
    if (size_ == spans_.size()) flush();
    const std::uintptr_t begin = address_of(memory);
    spans_[size_++] = {begin & ~(cache_line - 1), begin + bytes};
  }

  /// Keeps pace with that many vector multiply-adds.
  [[gnu::always_inline]] void during(int multiply_adds) {
    fetch(static_cast<unsigned>(multiply_adds) / multiply_adds_a_line + 1);
  }

  void flush() { fetch(UINT32_MAX); }

 private:
  static constexpr unsigned multiply_adds_a_line = 12;

  struct Span {
    std::uintptr_t next;
    std::uintptr_t end;
  };

  [[gnu::always_inline]] void fetch(std::size_t lines) {
    for (; current_ < size_; ++current_) {
      Span& span = spans_[current_];
      const std::uintptr_t stop = std::min(span.end, span.next + lines * cache_line);
      std::uintptr_t line = span.next;
      for (; line < stop; line += cache_line, --lines) prefetch_line(line);
      span.next = line;
      if (line < span.end) return;
    }
    current_ = size_ = 0;
  }

  std::array<Span, 128> spans_;
  std::size_t current_ = 0;
  std::size_t size_ = 0;
};

}  // namespace manybayes::kernels::cpu
