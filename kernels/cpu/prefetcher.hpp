#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/scratch.hpp"

namespace manybayes::kernels::cpu {

/// Fetches the next piece of work a few lines at a time, from inside the arithmetic on this one. A kernel that loads
/// in bursts and then computes would otherwise leave the memory system idle half the time.
class Prefetcher {
 public:
  void want(const void* memory, std::int64_t bytes) {
    if (size_ == spans_.size()) flush();
    const auto begin = reinterpret_cast<std::uintptr_t>(memory);
    spans_[size_++] = {begin & ~(cache_line - 1), begin + bytes};
  }

  /// Keeps pace with that many vector multiply-adds.
  void during(int multiply_adds) { fetch(static_cast<unsigned>(multiply_adds) / multiply_adds_a_line + 1); }

  void flush() { fetch(UINT32_MAX); }

 private:
  static constexpr unsigned multiply_adds_a_line = 12;

  struct Span {
    std::uintptr_t next;
    std::uintptr_t end;
  };

  void fetch(std::size_t lines) {
    for (; current_ < size_; ++current_) {
      Span& span = spans_[current_];
      const std::uintptr_t stop = std::min(span.end, span.next + lines * cache_line);
      std::uintptr_t line = span.next;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a rounded-down address may lie before its array.
      for (; line < stop; line += cache_line, --lines) __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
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
