// The device itself: its properties, its errors, and the controls that tests have over it.
#include "tests/emulator/runtime/device.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/emulator/runtime/grid.hpp"

namespace manybayes::emulator {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local bool calling = false;

Order order_from_environment() {
  const char* setting = std::getenv("MANYBAYES_EMULATOR_ORDER");
  const std::string_view name = setting != nullptr ? setting : "forward";
  if (name == "forward") return Order::forward;
  if (name == "reverse") return Order::reverse;
  if (name == "random") return Order::random;
  fault(fmt::format("MANYBAYES_EMULATOR_ORDER is \"{}\", but must be forward, reverse or random", name));
}

cudaDeviceProp properties() {
  cudaDeviceProp result{};
  std::string_view("emulated device (no GPU)").copy(result.name, sizeof result.name - 1);
  result.major = 9;
  result.multiProcessorCount = 2;  // Grids that are sized by it stay small.
  result.warpSize = 32;
  result.maxThreadsPerBlock = max_block_threads;
  result.maxThreadsPerMultiProcessor = 2 * max_block_threads;
  result.sharedMemPerBlock = default_shared_bytes;
  result.sharedMemPerBlockOptin = max_shared_bytes;
  result.sharedMemPerMultiprocessor = max_shared_bytes + 1024;
  result.totalGlobalMem = static_cast<std::size_t>(device().memory_bytes);
  return result;
}

template <Part>
void require_loaded() {
  static bool unloaded = false;
  [[maybe_unused]] static const int registered = std::atexit([] { unloaded = true; });
  if (unloaded) fault("the runtime or a library is called after it has unloaded at exit");
}

}  // namespace

Device& device() {
  static auto* const instance = new Device{.mutex = {}, .counters = {}, .order = order_from_environment()};
  return *instance;
}

void fault(std::string_view what) {
  fmt::print(stderr, "CUDA emulator: {}\n", what);
  std::abort();
}

void use(Part part) { part == Part::runtime ? require_loaded<Part::runtime>() : require_loaded<Part::libraries>(); }

cudaError_t sure_call(const Body& body) {
  const std::scoped_lock lock(device().mutex);
  calling = true;
  use(Part::runtime);
  const cudaError_t error = body();
  calling = false;
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

cudaError_t fallible_call(cudaError_t failure, const Body& body) {
  return sure_call([&] {
    ++device().counters.calls;
    return device().should_fail && device().should_fail() ? failure : body();
  });
}

Order set_order(Order order) {
  const std::scoped_lock lock(device().mutex);
  return std::exchange(device().order, order);
}

Counters counters() {
  const std::scoped_lock lock(device().mutex);
  return device().counters;
}

void fail_calls_when(std::function<bool()> should_fail) {
  const std::scoped_lock lock(device().mutex);
  device().should_fail = std::move(should_fail);
}

void remove_libraries() { device().has_libraries = false; }

bool in_call() { return calling; }

std::int64_t set_device_memory(std::int64_t bytes) {
  const std::scoped_lock lock(device().mutex);
  return std::exchange(device().memory_bytes, bytes);
}

}  // namespace manybayes::emulator

using namespace manybayes::emulator;

cudaError_t cudaGetDeviceCount(int* count) {
  return fallible_call(cudaErrorInsufficientDriver, [&] {
    *count = 1;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  use(Part::runtime);
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return sure_call([&] { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return fallible_call(cudaErrorUnknown, [&] {
    if (device != 0) return cudaErrorInvalidDevice;
    *prop = properties();
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  cudaDeviceProp all{};
  if (const cudaError_t error = cudaGetDeviceProperties(&all, device)) return error;
  const std::pair<cudaDeviceAttr, std::size_t> attributes[] = {
      {cudaDevAttrComputeCapabilityMajor, all.major},
      {cudaDevAttrComputeCapabilityMinor, all.minor},
      {cudaDevAttrMultiProcessorCount, all.multiProcessorCount},
      {cudaDevAttrMaxThreadsPerBlock, all.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxSharedMemoryPerBlock, all.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, all.sharedMemPerMultiprocessor}};
  for (const auto& [attribute, amount] : attributes) {
    if (attribute != attr) continue;
    *value = static_cast<int>(amount);
    return cudaSuccess;
  }
  fault(fmt::format("device attribute {} is not emulated", static_cast<int>(attr)));
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorLaunchFailure:
      return "unspecified launch failure";
    case cudaErrorStreamCaptureUnsupported:
    case cudaErrorStreamCaptureInvalidated:
    case cudaErrorStreamCaptureMerge:
    case cudaErrorStreamCaptureUnmatched:
    case cudaErrorStreamCaptureUnjoined:
    case cudaErrorStreamCaptureIsolation:
    case cudaErrorStreamCaptureImplicit:
    case cudaErrorCapturedEvent:
      return "operation breaks the rules of stream capture";
    default:
      return "unknown error";
  }
}
