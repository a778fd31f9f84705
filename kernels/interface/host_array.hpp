// A caller's array where the host can read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/interface/array.hpp"

namespace manybayes::kernels {

/// A caller's array where the host can read it: in place, or downloaded if it is on the device.
class HostArray {
 public:
  /// `device` is a backend, or whatever else has its `download`.
  template <class Device>
  HostArray(Device& device, const Array& array) : array_(array) {
    array_.memory = Memory::host;
    if (!array.given() || array.memory == Memory::host) return;

    // All from the lowest element to the highest comes along, which keeps the strides. A negative one reaches below.
    const auto size = static_cast<std::int64_t>(size_of(array.element));
    std::int64_t below = 0;
    std::int64_t above = size;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      if (array.shape[axis] == 0) return;
      const std::int64_t reach = (array.shape[axis] - 1) * array.strides[axis] * size;
      (reach < 0 ? below : above) += reach;
    }
    downloaded_.resize(above - below);
    device.download(downloaded_.data(), static_cast<const std::byte*>(array.data) + below, downloaded_.size());
    array_.data = downloaded_.data() - below;
    origin_ = static_cast<std::byte*>(array.data) + below;
  }

  /// A copy would point into the original, so there are only moves.
  HostArray(HostArray&&) = default;

  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] View<const Index, 1> indices() const { return View<const Index, 1>(array_); }

  /// For an output that the host has changed.
  template <class Device>
  void write_back(Device& device) const {
    if (origin_ != nullptr) device.upload(origin_, downloaded_.data(), downloaded_.size());
  }

 private:
  std::byte* origin_ = nullptr;
  std::vector<std::byte> downloaded_;
  Array array_;
};

}  // namespace manybayes::kernels
