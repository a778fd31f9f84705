// Allocations and copies.
#include "tests/emulator/runtime/memory.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/sanitizers.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace manybayes::emulator {
namespace {

struct Allocation {
  std::size_t bytes;
  cudaMemoryType type;
};

std::map<const char*, Allocation>& allocations() {
  static auto* const instance = new std::map<const char*, Allocation>;
  return *instance;
}

cudaError_t allocate(void** memory, std::size_t bytes, cudaMemoryType type) {
  if (const cudaError_t error = refuse_unsafe_call()) return error;
  Counters& counters = device().counters;
  const bool on_device = type == cudaMemoryTypeDevice;
  *memory = nullptr;
  if (bytes == 0) return cudaSuccess;
  if (on_device && (counters.device_bytes > device().memory_bytes ||
                    bytes > static_cast<std::size_t>(device().memory_bytes - counters.device_bytes))) {
    return cudaErrorMemoryAllocation;
  }
  if (posix_memalign(memory, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*memory, poison, bytes);
  allocations()[static_cast<char*>(*memory)] = {bytes, type};
  ++counters.allocations;
  ++counters.live_resources;
  if (on_device) {
    counters.device_bytes += static_cast<std::int64_t>(bytes);
    set_addressable(*memory, bytes, false);
  }
  return cudaSuccess;
}

cudaError_t deallocate(void* memory, cudaMemoryType type) {
  if (memory == nullptr) return cudaSuccess;
  if (const cudaError_t error = refuse_unsafe_call()) return error;
  const auto found = allocations().find(static_cast<char*>(memory));
  if (found == allocations().end() || found->second.type != type) fault("freeing what is not a live allocation");
  wait_for_device();
  --device().counters.live_resources;
  if (type == cudaMemoryTypeDevice) device().counters.device_bytes -= static_cast<std::int64_t>(found->second.bytes);
  allocations().erase(found);
  std::free(memory);
  return cudaSuccess;
}

void check_end_of_copy(const void* begin, std::size_t bytes, cudaMemcpyKind kind, bool should_be_on_device) {
  const cudaMemoryType type = memory_type(begin, bytes);
  if (type != memory_type(begin, 1)) fault("a copy runs past the end of an allocation");
  if (kind != cudaMemcpyDefault && (type == cudaMemoryTypeDevice) != should_be_on_device) {
    fault("a copy's direction does not match its pointers");
  }
}

cudaError_t copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  check_end_of_copy(to, bytes, kind, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
  check_end_of_copy(from, bytes, kind, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
  const bool from_pageable = memory_type(from, bytes) == cudaMemoryTypeUnregistered;
  if (from_pageable || memory_type(to, bytes) == cudaMemoryTypeUnregistered) {
    // A graph would keep the pointer, and read or write whatever is there when it is replayed.
    if (const cudaError_t error = refuse_if_capturing(stream)) return error;
    ++device().counters.waits;
  }
  if (!from_pageable) return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  // The driver has staged pageable memory by the time that the call returns.
  const auto* source = static_cast<const char*>(from);
  return enqueue(stream, [to, staged = std::vector<char>(source, source + bytes)] {
    std::memcpy(to, staged.data(), staged.size());
  });
}

}  // namespace

cudaMemoryType memory_type(const void* begin, std::size_t bytes) {
  auto next = allocations().upper_bound(static_cast<const char*>(begin));
  if (next == allocations().begin()) return cudaMemoryTypeUnregistered;
  const auto& [start, allocation] = *--next;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(begin) - reinterpret_cast<std::uintptr_t>(start);
  return offset + bytes <= allocation.bytes ? allocation.type : cudaMemoryTypeUnregistered;
}

void open_device_memory(bool open) {
  if (!checking_addresses()) return;
  for (const auto& [start, allocation] : allocations()) {
    if (allocation.type == cudaMemoryTypeDevice) set_addressable(start, allocation.bytes, open);
  }
}

}  // namespace manybayes::emulator

using namespace manybayes::emulator;

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return fallible_call(cudaErrorMemoryAllocation, [&] { return allocate(memory, bytes, cudaMemoryTypeDevice); });
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return fallible_call(cudaErrorMemoryAllocation, [&] { return allocate(memory, bytes, cudaMemoryTypeHost); });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    *total = device().memory_bytes;
    *free = std::max<std::int64_t>(device().memory_bytes - device().counters.device_bytes, 0);
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* memory) {
  return sure_call([&] { return deallocate(memory, cudaMemoryTypeDevice); });
}

cudaError_t cudaFreeHost(void* memory) {
  return sure_call([&] { return deallocate(memory, cudaMemoryTypeHost); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return fallible_call(cudaErrorUnknown, [&] {
    *attributes = {};
    attributes->type = memory_type(pointer, 1);
    void* const address = const_cast<void*>(pointer);
    if (attributes->type != cudaMemoryTypeUnregistered) attributes->devicePointer = address;
    if (attributes->type != cudaMemoryTypeDevice) attributes->hostPointer = address;
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return fallible_call(cudaErrorLaunchFailure, [&] { return copy(to, from, bytes, kind, stream); });
}

// In spite of its name, a copy to the device from anything but pinned memory may return before the bytes arrive.
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (const cudaError_t error = copy(to, from, bytes, kind, nullptr)) return error;
    const bool waits = memory_type(to, bytes) != cudaMemoryTypeDevice || memory_type(from, bytes) == cudaMemoryTypeHost;
    return waits ? wait_for_stream(nullptr) : cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (bytes == 0) return cudaSuccess;
    if (memory_type(memory, bytes) == cudaMemoryTypeUnregistered) fault("a memset is not within an allocation");
    return enqueue(stream, [=] { std::memset(memory, value, bytes); });
  });
}
