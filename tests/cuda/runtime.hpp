// The little of the CUDA runtime that these tests use for themselves.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/support/support.hpp"

namespace manybayes::tests {

inline constexpr Layout on_device{.memory = Memory::device};

inline std::vector<std::string> cuda_only() { return {"cuda"}; }

inline void require(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

/// A copy of some numbers in pinned memory.
inline std::shared_ptr<double> pinned(std::span<const double> numbers) {
  void* memory = nullptr;
  require(cudaHostAlloc(&memory, numbers.size_bytes(), cudaHostAllocDefault));
  std::ranges::copy(numbers, static_cast<double*>(memory));
  return {static_cast<double*>(memory), cudaFreeHost};
}

}  // namespace manybayes::tests
