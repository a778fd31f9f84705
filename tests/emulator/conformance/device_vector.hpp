// The little that the conformance tests and the planted bugs need around the runtime.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

namespace manybayes::conformance {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class T>
class DeviceVector {
 public:
  explicit DeviceVector(std::size_t size) : size_(size) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, size * sizeof(T)));
    data_.reset(static_cast<T*>(memory));
  }

  static DeviceVector of(const std::vector<T>& values) {
    DeviceVector result(values.size());
    check(cudaMemcpy(result.data(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
    return result;
  }

  [[nodiscard]] T* data() const { return data_.get(); }

  /// Waits for the default stream only.
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), data(), size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t size_;
  std::unique_ptr<T, cudaError_t (*)(void*)> data_{nullptr, cudaFree};
};

using Stream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;
using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

inline Stream make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags));
  return {stream, cudaStreamDestroy};
}

inline Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

struct Shape {
  unsigned blocks = 1;
  unsigned threads = 32;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

template <class Kernel, class... Arguments>
cudaError_t launch(Shape shape, Kernel kernel, Arguments... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(shape.blocks);
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = shape.stream;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace manybayes::conformance
