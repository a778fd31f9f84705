// What the stand-ins for cuBLAS and cuSOLVER share. Their arithmetic is OpenBLAS's, which has the same conventions.
#pragma once

#include <driver_types.h>

#include <cstdint>

#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/memory.hpp"

namespace manybayes::emulator {

struct LibraryHandle {
  cudaStream_t stream = nullptr;
};

/// Lets a test fail a call that gives the device no work.
inline bool may_go_on() {
  return fallible_call(cudaErrorUnknown, [] { return cudaSuccess; }) == cudaSuccess;
}

/// Returns `array`, having checked that the device can reach all of it. OpenBLAS is beyond the sanitizers' sight.
template <class T>
T* on_device(T* array, std::int64_t count) {
  if (count > 0 && memory_type(array, static_cast<std::size_t>(count) * sizeof(T)) == cudaMemoryTypeUnregistered) {
    fault("a library's operand is not within an allocation of device memory");
  }
  return array;
}

/// The same for a column-major matrix.
template <class T>
T* on_device(T* matrix, std::int64_t rows, std::int64_t columns, std::int64_t leading) {
  return on_device(matrix, rows == 0 || columns == 0 ? 0 : (columns - 1) * leading + rows);
}

constexpr bool is_matrix(int rows, int columns, int leading) {
  return rows >= 0 && columns >= 0 && leading >= rows && leading >= 1;
}

}  // namespace manybayes::emulator
