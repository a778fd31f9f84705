// Packs and copies arrays that are on the host.
#include "kernels/cuda/runtime/host_arrays.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>
#include <vector>

namespace manybayes::kernels::cuda {
namespace {

std::int64_t element_bytes(const Array& array) { return static_cast<std::int64_t>(size_of(array.element)); }

std::byte* address(const Array& array, std::int64_t i, std::int64_t j = 0, std::int64_t k = 0) {
  return static_cast<std::byte*>(array.data) +
         (i * array.strides[0] + j * array.strides[1] + k * array.strides[2]) * element_bytes(array);
}

bool has_dense_rows(const Array& array) {
  return (array.shape[2] == 1 || array.strides[2] == 1) && (array.shape[1] == 1 || array.strides[1] == array.shape[2]);
}

void copy_some_rows(const Array& to, const Array& from, const std::int64_t* order, std::int64_t first,
                    std::int64_t end) {
  const std::int64_t bytes = row_bytes(to);
  if (order == nullptr && is_dense(to) && is_dense(from)) {
    std::memcpy(address(to, first), address(from, first), (end - first) * bytes);
    return;
  }
  const bool whole_rows = has_dense_rows(to) && has_dense_rows(from);
  for (std::int64_t i = first; i < end; ++i) {
    const std::int64_t source = order != nullptr ? order[i] : i;
    if (whole_rows) {
      std::memcpy(address(to, i), address(from, source), bytes);
      continue;
    }
    for (std::int64_t j = 0; j < to.shape[1]; ++j) {
      for (std::int64_t k = 0; k < to.shape[2]; ++k) {
        std::memcpy(address(to, i, j, k), address(from, source, j, k), element_bytes(to));
      }
    }
  }
}

}  // namespace

std::int64_t row_bytes(const Array& array) { return array.shape[1] * array.shape[2] * element_bytes(array); }

// An axis of one entry keeps a stride of zero, as an unused axis must.
Array dense_like(const Array& array, void* data, Memory memory) {
  const auto [rows, columns, depth] = array.shape;
  return {data, array.element, memory, array.shape, {columns * depth, columns > 1 ? depth : 0, depth > 1 ? 1 : 0}};
}

bool is_dense(const Array& array) {
  return has_dense_rows(array) && (array.shape[0] == 1 || array.strides[0] == array.shape[1] * array.shape[2]);
}

void copy_rows(const Array& to, const Array& from, const std::int64_t* order) {
  constexpr std::int64_t bytes_per_thread = std::int64_t{2} << 20;
  constexpr std::int64_t most_threads = 16;
  const std::int64_t rows = to.shape[0];
  const std::int64_t bytes = rows * row_bytes(to);
  if (bytes == 0) return;
  static const std::int64_t cores = std::clamp<std::int64_t>(std::thread::hardware_concurrency(), 1, most_threads);
  const std::int64_t threads = std::clamp<std::int64_t>(bytes / bytes_per_thread, 1, cores);

  const auto copy_share = [&](std::int64_t share) {
    copy_some_rows(to, from, order, rows * share / threads, rows * (share + 1) / threads);
  };
  std::vector<std::future<void>> others;
  for (std::int64_t share = 1; share < threads; ++share) others.push_back(std::async(copy_share, share));
  copy_share(0);
  for (std::future<void>& other : others) other.get();
}

Array on_device(Call& call, const Array& array) {
  if (!on_host(array)) return array;
  std::vector<std::byte> packed(array.shape[0] * row_bytes(array));
  copy_rows(dense_like(array, packed.data(), Memory::host), array);
  const Array copy = dense_like(array, call.take<std::byte>(std::ssize(packed)), Memory::device);
  call.device().upload(copy.data, packed.data(), packed.size());
  return copy;
}

}  // namespace manybayes::kernels::cuda
