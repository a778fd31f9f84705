// Allocations and copies.
#include "tests/emulator/runtime/memory.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/sanitizers.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace manybayes::emulator {
namespace {

/// AddressSanitizer sees any access beyond an allocation. Without it, this much poison follows, and must stay.
std::size_t fence_bytes() { return checking_addresses() ? 0 : 4096; }

struct Allocation {
  std::size_t bytes;
  cudaMemoryType type;
  /// Less than all of it, if it is scratch.
  std::size_t usable_bytes = bytes;
  /// It is the program's own memory, which it has pinned.
  bool registered = false;
};

void check_fence(const char* start, const Allocation& allocation) {
  const char* const fence = start + allocation.usable_bytes;
  if (std::count(fence, fence + fence_bytes(), static_cast<char>(poison)) != std::ptrdiff_t(fence_bytes())) {
    fault(fmt::format("something wrote beyond the {} bytes that were asked for", allocation.usable_bytes));
  }
}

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
  if (posix_memalign(memory, 256, bytes + fence_bytes()) != 0) return cudaErrorMemoryAllocation;
  std::memset(*memory, poison, bytes + fence_bytes());
  allocations().emplace(static_cast<char*>(*memory), Allocation{bytes, type});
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
  if (found == allocations().end() || found->second.type != type || found->second.registered) {
    fault("freeing what is not a live allocation");
  }
  wait_for_device();
  check_fence(found->first, found->second);
  --device().counters.live_resources;
  if (type == cudaMemoryTypeDevice) device().counters.device_bytes -= static_cast<std::int64_t>(found->second.bytes);
  allocations().erase(found);
  std::free(memory);
  return cudaSuccess;
}

/// Whether some of these bytes are registered, but not all of them by one call.
bool is_partly_registered(const void* begin, std::size_t bytes) {
  const auto* const first = static_cast<const char*>(begin);
  return memory_type(begin, bytes) == cudaMemoryTypeUnregistered && std::ranges::any_of(allocations(), [&](auto& each) {
           return each.second.registered && each.first < first + bytes && first < each.first + each.second.bytes;
         });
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
  if (is_partly_registered(to, bytes) || is_partly_registered(from, bytes)) return cudaErrorInvalidValue;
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
    if (allocation.type == cudaMemoryTypeDevice) set_addressable(start, allocation.usable_bytes, open);
  }
}

void check_atomic(const void* address) {
  if (memory_type(address, 1) == cudaMemoryTypeHost) fault("an atomic on host memory is not atomic against the host");
}

void limit_scratch(cudaStream_t stream, void* allocation, std::size_t bytes) {
  const auto limit = [start = static_cast<char*>(allocation), bytes] {
    const auto found = allocations().find(start);
    if (found == allocations().end() || bytes > found->second.bytes) fault("scratch is not an allocation of its own");
    check_fence(start, found->second);
    set_addressable(start, std::exchange(found->second.usable_bytes, bytes), false);
    set_addressable(start, bytes, true);
    std::memset(start, poison, bytes + fence_bytes());
  };
  if (sure_call([&] { return enqueue(stream, limit); }) != cudaSuccess) fault("scratch is taken on a broken stream");
}

}  // namespace manybayes::emulator

using namespace manybayes::emulator;

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return fallible_call(cudaErrorMemoryAllocation, [&] { return allocate(memory, bytes, cudaMemoryTypeDevice); });
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return fallible_call(cudaErrorMemoryAllocation, [&] { return allocate(memory, bytes, cudaMemoryTypeHost); });
}

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned /*flags*/) {
  return fallible_call(cudaErrorMemoryAllocation, [&] {
    allocations().emplace(static_cast<char*>(memory),
                          Allocation{.bytes = bytes, .type = cudaMemoryTypeHost, .registered = true});
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void* memory) {
  return sure_call([&] {
    wait_for_device();
    return allocations().erase(static_cast<char*>(memory)) == 1 ? cudaSuccess : cudaErrorHostMemoryNotRegistered;
  });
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
