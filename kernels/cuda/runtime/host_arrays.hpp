// Packing arrays of any strides, and moving whole ones between host and device.
#pragma once

#include <cstdint>

#include "kernels/cuda/runtime/call.hpp"
#include "kernels/interface/array.hpp"
#include "kernels/interface/host_array.hpp"

namespace manybayes::kernels::cuda {

constexpr bool on_host(const Array& array) { return array.given() && array.memory == Memory::host; }

/// The size of one entry along the first axis.
std::int64_t row_bytes(const Array& array);

/// A row-major array of the same type and shape.
Array dense_like(const Array& array, void* data, Memory memory);
bool is_dense(const Array& array);

/// Row i of `to` becomes row `order[i]` of `from`, or row i without an order. Large copies use several threads, since
/// one cannot keep up with the bus.
void copy_rows(const Array& to, const Array& from, const std::int64_t* order = nullptr);

/// The array itself if it is on the device, and else a copy in the call's scratch.
Array on_device(Call& call, const Array& array);

}  // namespace manybayes::kernels::cuda
