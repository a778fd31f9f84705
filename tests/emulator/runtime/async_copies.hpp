#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "tests/emulator/runtime/device.hpp"

namespace manybayes::emulator {

/// One thread's copies to shared memory. Each spoils its destination at once, and arrives as late as it may.
class AsyncCopies {
 public:
  void begin(void* destination, const void* data, std::size_t bytes) {
    Copy& copy = copies_.emplace_back(Copy{.destination = destination, .bytes = bytes, .group = committed_});
    std::memcpy(copy.data.data(), data, bytes);
    std::memset(destination, poison, bytes);
  }

  void commit() { ++committed_; }

  void finish(std::size_t pending) {
    auto copy = copies_.begin();
    for (; copy != copies_.end() && copy->group + pending < committed_; ++copy) {
      std::memcpy(copy->destination, copy->data.data(), copy->bytes);
    }
    copies_.erase(copies_.begin(), copy);
  }

  void abandon() { copies_.clear(); }

 private:
  struct Copy {
    void* destination = nullptr;
    std::size_t bytes = 0;
    std::size_t group = 0;
    std::array<std::byte, 16> data = {};
  };

  std::vector<Copy> copies_;
  std::size_t committed_ = 0;
};

}  // namespace manybayes::emulator
