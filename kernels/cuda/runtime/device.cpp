// Calls the CUDA runtime, and turns its errors into exceptions.
#include "kernels/cuda/runtime/device.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <stdexcept>

namespace manybayes::kernels::cuda {
namespace {

std::string mebibytes(std::size_t bytes) { return std::to_string((bytes >> 20U) + 1) + " MiB"; }

int choose_device(int wanted) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver || result == cudaErrorStubLibrary) {
    forget_error();
    throw DeviceError("no CUDA driver was found, or it is too old for CUDA " + std::to_string(CUDART_VERSION / 1000));
  }
  if (result == cudaErrorNoDevice || (result == cudaSuccess && count == 0)) {
    forget_error();
    throw DeviceError("no CUDA device was found");
  }
  check(result, "count the devices");
  if (wanted >= count) {
    throw DeviceError("there is no CUDA device " + std::to_string(wanted) + "; the last is " +
                      std::to_string(count - 1));
  }
  if (wanted < 0) check(cudaGetDevice(&wanted), "find the current device");
  return wanted;
}

}  // namespace

void forget_error() { static_cast<void>(cudaGetLastError()); }

void check(cudaError_t result, const char* what) {
  if (result == cudaSuccess) return;
  forget_error();
  throw DeviceError(std::string("CUDA could not ") + what + ": " + cudaGetErrorString(result));
}

void report(Fault fault) {
  if (fault == Fault::forgetting) {
    throw std::invalid_argument(
        "forget was given a repeated id or a bad factor in device memory; ids must differ, and factors be from 0 to 1");
  }
  throw std::invalid_argument(
      fault == Fault::ids
          ? "a call was given ids in device memory that name no model; they must be from 0 to the number of models "
            "less one, or -1 in a query"
          : "a call was given bad offsets in device memory; they must rise from 0 to the number of rows");
}

DeviceScope::DeviceScope(int ordinal) noexcept {
  int current = 0;
  result_ = cudaGetDevice(&current);
  if (result_ != cudaSuccess || current == ordinal) return;
  result_ = cudaSetDevice(ordinal);
  previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) static_cast<void>(cudaSetDevice(previous_));
}

PinnedMemory make_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), ("pin " + mebibytes(bytes) + " of host memory").c_str());
  return PinnedMemory(memory);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return Event(event);
}

void DeviceReleaser::operator()(std::byte* memory) const {
  if (cuda_is_unloading()) return;
  const DeviceScope scope(device->ordinal());
  if (device->options_.allocator) {
    device->options_.allocator->deallocate(memory, bytes, device->stream());
  } else {
    static_cast<void>(cudaFree(memory));  // It waits for the work that uses the memory.
  }
}

Device::Device(const CudaOptions& options) : options_(options), ordinal_(choose_device(options.device)) {
  check(cudaGetDeviceProperties(&properties_, ordinal_), "read the device's properties");
  if (properties_.major < 8) throw DeviceError(description() + " is too old: sm_80 or later is needed");
  const DeviceScope scope(ordinal_);
  scope.require();
  faults_ = make_pinned(kinds_of_fault * sizeof(unsigned));
  std::fill_n(faults(), kinds_of_fault, 0);
  [[maybe_unused]] static const UnloadingWatch runtime_watch;
}

std::string Device::description() const {
  return std::string(static_cast<const char*>(properties_.name)) + " (sm_" + std::to_string(properties_.major) +
         std::to_string(properties_.minor) + ", " + std::to_string(properties_.multiProcessorCount) +
         " multiprocessors, " + std::to_string(properties_.totalGlobalMem >> 20U) + " MiB)";
}

std::int64_t Device::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure the free memory");
  return static_cast<std::int64_t>(free);
}

DeviceMemory Device::allocate(std::size_t bytes) const {
  void* memory = nullptr;
  if (options_.allocator) {
    memory = options_.allocator->allocate(bytes, stream());
    if (memory == nullptr) throw DeviceError("the device allocator returned null for " + mebibytes(bytes));
  } else {
    check(cudaMalloc(&memory, bytes), ("allocate " + mebibytes(bytes) + " of device memory").c_str());
  }
  return {static_cast<std::byte*>(memory), {this, bytes}};
}

void Device::clear(void* memory, std::size_t bytes) const {
  check(cudaMemsetAsync(memory, 0, bytes, stream()), "clear device memory");
}

void Device::upload(void* to_device, const void* from_host, std::size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to_device, from_host, bytes, cudaMemcpyHostToDevice, stream()), "copy to the device");
  synchronize();
}

void Device::download(void* to_host, const void* from_device, std::size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to_host, from_device, bytes, cudaMemcpyDeviceToHost, stream()), "copy from the device");
  synchronize();
}

void Device::synchronize() const { check(cudaStreamSynchronize(stream()), "finish the work on its stream"); }

void Device::wait() const {
  synchronize();
  std::optional<Fault> first;
  for (int kind = 0; kind < kinds_of_fault; ++kind) {
    if (std::atomic_ref(faults()[kind]).exchange(0) != 0 && !first) first = static_cast<Fault>(kind);
  }
  if (first) report(*first);
}

cudaLaunchConfig_t Device::configure(const void* kernel, int threads, std::int64_t blocks,
                                     std::size_t shared_bytes) const {
  if (shared_bytes > plain_shared_words * sizeof(double)) {
    // Always the device's limit, so that concurrent launches of one kernel cannot undo each other's setting.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(properties_.sharedMemPerBlockOptin)),
          "give a kernel more shared memory");
  }
  int resident = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, shared_bytes), "size a launch");
  const std::int64_t at_once = std::int64_t{std::max(resident, 1)} * multiprocessors();

  cudaLaunchConfig_t launch{};
  launch.gridDim = dim3(static_cast<unsigned>(std::min(blocks, at_once)));
  launch.blockDim = dim3(static_cast<unsigned>(threads));
  launch.dynamicSmemBytes = shared_bytes;
  launch.stream = stream();
  return launch;
}

}  // namespace manybayes::kernels::cuda
