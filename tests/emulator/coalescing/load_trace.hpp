// Measures how well the emulated kernels' loads from global memory would coalesce on a device.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace manybayes::emulator {

/// A device serves the lanes that make one load together, in whole sectors of 32 bytes. No cache is assumed.
struct Traffic {
  std::int64_t sectors = 0;
  /// What the same loads would take if each one's distinct bytes lay side by side.
  std::int64_t least_sectors = 0;
  /// The loads that waste most, for people to read.
  std::string worst;

  [[nodiscard]] double efficiency() const { return static_cast<double>(least_sectors) / static_cast<double>(sectors); }
};

/// Of all the kernels that `work` launches.
Traffic trace_loads(const std::function<void()>& work);

}  // namespace manybayes::emulator
