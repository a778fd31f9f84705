#pragma once

#include <cstddef>
#include <vector>

#include "kernels/backend.hpp"

namespace manybayes::detail {

/// A caller's array where the host can read it: in place, or downloaded if it is on the device.
class HostArray {
 public:
  HostArray(kernels::Backend& backend, const Array& array);
  HostArray(const HostArray&) = delete;
  HostArray& operator=(const HostArray&) = delete;

  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] View<const Index, 1> indices() const { return View<const Index, 1>(array_); }

 private:
  std::vector<std::byte> downloaded_;
  Array array_;
};

}  // namespace manybayes::detail
