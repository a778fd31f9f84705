#include "tests/support/device_memory.hpp"

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace manybayes::tests {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

std::shared_ptr<void> copy_to_device(std::span<const std::byte> host) {
  if (host.empty()) return nullptr;
  void* memory = nullptr;
  check(cudaMalloc(&memory, host.size()));
  std::shared_ptr<void> owner(memory, cudaFree);
  check(cudaMemcpy(memory, host.data(), host.size(), cudaMemcpyHostToDevice));
  // A copy from pageable memory may return before it has arrived.
  check(cudaStreamSynchronize(nullptr));
  return owner;
}

void copy_from_device(std::span<std::byte> host, const void* device) {
  if (!host.empty()) check(cudaMemcpy(host.data(), device, host.size(), cudaMemcpyDeviceToHost));
}

}  // namespace manybayes::tests
