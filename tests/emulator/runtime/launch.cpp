#include "tests/emulator/runtime/launch.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "manybayes/status.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/grid.hpp"
#include "tests/emulator/runtime/memory.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace manybayes::emulator {
namespace {

struct Kernel {
  std::size_t shared_limit = default_shared_bytes;
  std::uint64_t largest_block = 0;
};

Kernel& kernel_at(const void* address) {
  static auto* const kernels = new std::map<const void*, Kernel>;
  return (*kernels)[address];
}

void (*kernel_observer)(bool running) = nullptr;

std::uint64_t volume(dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; }

bool within_limits(dim3 blocks, dim3 threads) {
  return volume(threads) >= 1 && volume(threads) <= max_block_threads && threads.z <= 64 && volume(blocks) >= 1 &&
         blocks.x <= INT32_MAX && blocks.y <= UINT16_MAX && blocks.z <= UINT16_MAX;
}

/// Appends the kernel's offset in the executable and its block's size to the file that MANYBAYES_EMULATOR_LOG names,
/// from which kernel_coverage.py learns what has run.
void log_execution(const void* address, std::uint64_t threads) {
  Kernel& kernel = kernel_at(address);
  if (threads <= kernel.largest_block) return;
  kernel.largest_block = threads;
  const char* path = std::getenv("MANYBAYES_EMULATOR_LOG");
  Dl_info module{};
  if (path == nullptr || dladdr(address, &module) == 0) return;
  const auto offset = static_cast<const char*>(address) - static_cast<const char*>(module.dli_fbase);
  std::ofstream(path, std::ios::app) << fmt::format("{:x} {}\n", offset, threads);
}

/// Numbers that pass for addresses are nearly all small, or else name a page that is not in memory.
bool is_host_address(std::uintptr_t word) {
  static const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  constexpr std::uintptr_t lowest_likely_address = std::uintptr_t{1} << 46;
  void* const page = reinterpret_cast<void*>(word - word % page_bytes);  // NOLINT(performance-no-int-to-ptr)
  unsigned char resident = 0;
  return word >= lowest_likely_address && mincore(page, 1, &resident) == 0 && (resident & 1) != 0;
}

/// Where the first host pointer lay in the arguments of the launch that this thread is making.
thread_local std::optional<std::size_t> spoiled_at;

/// Runs a grid that had a host pointer spoiled, and says so if it then reaches memory that does not exist.
void run_suspect_grid(const Grid& grid, std::size_t offset) {
  static std::string explanation;  // Made beforehand, as a handler may not allocate.
  explanation = fmt::format("a kernel crashed, and its argument points to pageable host memory, at byte {}", offset);
  struct sigaction explain {};
  struct sigaction usual {};
  explain.sa_handler = [](int /*signal*/) { fault(explanation); };
  sigaction(SIGSEGV, &explain, &usual);
  run_grid(grid, device().order);
  sigaction(SIGSEGV, &usual, nullptr);
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> thread_body) {
  const std::optional<std::size_t> suspect = std::exchange(spoiled_at, std::nullopt);
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (config.numAttrs != 0) fault("launch attributes are not emulated");
    if (!within_limits(config.gridDim, config.blockDim)) return cudaErrorInvalidConfiguration;
    if (config.dynamicSmemBytes > kernel_at(kernel).shared_limit) return cudaErrorInvalidValue;
    ++device().counters.launches;
    Grid grid{config.gridDim, config.blockDim, config.dynamicSmemBytes, std::move(thread_body)};
    return enqueue(config.stream, [kernel, suspect, grid = std::move(grid)] {
      log_execution(kernel, volume(grid.threads));
      if (kernel_observer != nullptr) kernel_observer(true);
      suspect ? run_suspect_grid(grid, *suspect) : run_grid(grid, device().order);
      if (kernel_observer != nullptr) kernel_observer(false);
    });
  });
}

void spoil_host_pointers(void* argument, std::size_t bytes) {
  constexpr std::uintptr_t never_mapped = 0x8000;
  const std::scoped_lock lock(device().mutex);
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    char* const place = static_cast<char*>(argument) + offset;
    const void* word = nullptr;
    std::memcpy(&word, place, sizeof word);
    if (memory_type(word, 0) == cudaMemoryTypeUnregistered && is_host_address(reinterpret_cast<std::uintptr_t>(word))) {
      std::memcpy(place, &never_mapped, sizeof never_mapped);
      if (!spoiled_at) spoiled_at = offset;
    }
  }
}

void enqueue_algorithm(cudaStream_t stream, std::function<void()> algorithm) {
  const cudaError_t error =
      fallible_call(cudaErrorLaunchFailure, [&] { return enqueue(stream, std::move(algorithm)); });
  if (error != cudaSuccess) throw DeviceError(cudaGetErrorString(error));
}

void observe_kernels(void (*observer)(bool running)) { kernel_observer = observer; }

}  // namespace manybayes::emulator

using namespace manybayes::emulator;

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return fallible_call(cudaErrorUnknown, [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;  // The others are hints.
    if (value < 0 || static_cast<std::size_t>(value) > max_shared_bytes) return cudaErrorInvalidValue;
    kernel_at(kernel).shared_limit = static_cast<std::size_t>(value);
    return cudaSuccess;
  });
}

// One block if it fits at all, which keeps small the grids that are sized by it.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   std::size_t shared_bytes, unsigned /*flags*/) {
  return fallible_call(cudaErrorUnknown, [&] {
    *blocks = threads <= max_block_threads && shared_bytes <= kernel_at(kernel).shared_limit ? 1 : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          std::size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared_bytes, 0);
}
