#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "kernels/cuda/host_arrays.hpp"
#include "kernels/cuda/staging.hpp"

namespace manybayes::kernels::cuda {

/// Those arrays of an operation's arguments that are cut into slabs together, along their first axis.
class SlabArrays {
 public:
  SlabArrays(std::initializer_list<Array*> inputs, std::initializer_list<Array*> outputs) {
    for (Array* input : inputs) members_[size_++] = {input, *input, false};
    for (Array* output : outputs) members_[size_++] = {output, *output, true};
  }

  /// For each entry along that axis.
  [[nodiscard]] std::int64_t host_bytes() const {
    std::int64_t bytes = 0;
    for (const Member& member : std::span(members_).first(size_)) bytes += host_row_bytes({member.whole});
    return bytes;
  }

  /// Points the arguments at one slab, as the device will see it.
  void stage(Staging& staging, std::int64_t first, std::int64_t count) const {
    for (const Member& member : std::span(members_).first(size_)) {
      const Array part = slice(member.whole, first, count);
      *member.argument = member.output ? staging.expect(part) : staging.send(part);
    }
  }

 private:
  struct Member {
    Array* argument = nullptr;
    Array whole;
    bool output = false;
  };

  std::array<Member, 12> members_;
  std::size_t size_ = 0;
};

}  // namespace manybayes::kernels::cuda
