// Working memory, leased by the call, so that const calls can run concurrently and warm calls allocate nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <stdexcept>

namespace manybayes::kernels::cpu {

inline constexpr std::size_t cache_line = 64;

constexpr std::size_t whole_lines(std::size_t bytes) { return (bytes + cache_line - 1) / cache_line * cache_line; }

/// Hands out uninitialised arrays, each aligned to a cache line, from memory that it does not own.
class Arena {
 public:
  Arena(std::byte* memory, std::size_t bytes) : next_(memory), left_(bytes) {}

  template <class T>
  T* take(std::int64_t count) {
    const std::size_t bytes = whole_lines(static_cast<std::size_t>(count) * sizeof(T));
    if (bytes > left_) throw std::logic_error("manybayes: a CPU kernel outgrew its scratch");
    next_ += bytes;
    left_ -= bytes;
    return static_cast<T*>(static_cast<void*>(next_ - bytes));
  }

 private:
  std::byte* next_;
  std::size_t left_;
};

class ScratchPool {
  struct Block {
    std::shared_ptr<std::byte[]> memory;
    std::size_t bytes = 0;
  };

 public:
  /// Returns its memory to the pool when it ends.
  class Lease {
   public:
    Lease(ScratchPool& pool, std::size_t bytes);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    template <class T>
    [[nodiscard]] T* data() const {
      return static_cast<T*>(memory_);
    }

   private:
    ScratchPool& pool_;
    std::list<Block> block_;
    void* memory_ = nullptr;
  };

 private:
  std::mutex mutex_;
  std::list<Block> idle_;
};

}  // namespace manybayes::kernels::cpu
