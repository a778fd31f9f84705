// Asks for rows before the arithmetic needs them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/runtime/scratch.hpp"

namespace manybayes::kernels::cpu {

inline std::uintptr_t address_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

/// It takes a number, since the line may lie outside any array.
[[gnu::always_inline]] inline void prefetch_line(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  asm volatile("");  // GCC deletes a loop or a call that does nothing but prefetch.
}

/// The same, into the first-level cache: for a line that is soon to be written, or to be read in many small pieces.
[[gnu::always_inline]] inline void prefetch_nearest(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 3);  // NOLINT(performance-no-int-to-ptr)
  asm volatile("");
}

/// The smallest models are quickest with one stream, this far ahead.
inline constexpr std::uintptr_t small_model_lead = 8192;

/// Kernels that pass through memory in order ask for the window ahead of them as interleaved streams, which one core
/// can draw a quarter faster than a single one.
inline constexpr std::uintptr_t onward_window = 32 * 1024;
inline constexpr int onward_streams = 4;

/// Where the first of the streams is, when the kernel is at `address`.
[[gnu::always_inline]] inline std::uintptr_t onward_of(std::uintptr_t address) {
  address += onward_window + onward_window / 8;
  return (address & ~(onward_window - 1)) + address % onward_window / onward_streams;
}

[[gnu::always_inline]] inline void prefetch_stream(std::uintptr_t onward, std::uintptr_t stream) {
  prefetch_line(onward + stream * (onward_window / onward_streams));
}

/// Call it for each line in turn.
[[gnu::always_inline]] inline void prefetch_onward(std::uintptr_t address) {
  prefetch_stream(onward_of(address), address / cache_line % onward_streams);
}

/// Follows a kernel through an array, and asks for each line of the window ahead just once.
class OnwardStream {
 public:
  /// It does nothing for an array of which the kernel reads too little.
  explicit OnwardStream(bool mostly_read = true) : next_(mostly_read ? 0 : never) {}

  /// Says where the kernel is. After a jump, the lines passed over are not asked for.
  [[gnu::always_inline]] void resume(std::uintptr_t address) {
    if (next_ - address > step && next_ != never) next_ = address;
  }

  [[gnu::always_inline]] void reach(std::uintptr_t address) {
    for (; next_ < address; next_ += step) {
      const std::uintptr_t onward = onward_of(next_);
      for (int stream = 0; stream < onward_streams; ++stream) prefetch_stream(onward, stream);
    }
  }

 private:
  static constexpr std::uintptr_t step = onward_streams * cache_line;
  static constexpr std::uintptr_t never = UINTPTR_MAX;
  std::uintptr_t next_;
};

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
    if (size_ > 0) fetch(multiply_adds / multiply_adds_a_line + 1);
  }

  [[gnu::always_inline]] void flush() {
    if (size_ > 0) fetch(INT32_MAX);
  }

 private:
  static constexpr int multiply_adds_a_line = 16;

  struct Span {
    std::uintptr_t next;
    std::uintptr_t end;
  };

  /// The spans take turns, since several streams come faster than one.
  [[gnu::always_inline]] void fetch(int lines) {
    constexpr int lines_a_turn = 4;
    for (; lines > 0 && size_ > 0; lines -= lines_a_turn) {
      if (turn_ >= size_) turn_ = 0;
      Span& span = spans_[turn_];
      const std::uintptr_t last = span.end - 1;
      for (int i = 0; i < lines_a_turn; ++i) prefetch_line(std::min(span.next + i * cache_line, last));
      span.next += lines_a_turn * cache_line;
      if (span.next > last) {
        span = spans_[--size_];
      } else {
        ++turn_;
      }
    }
  }

  std::array<Span, 128> spans_;
  std::size_t turn_ = 0;
  std::size_t size_ = 0;
};

}  // namespace manybayes::kernels::cpu
