#include <stdexcept>

#include "tests/support/device_memory.hpp"

namespace manybayes::tests {

std::shared_ptr<void> copy_to_device(std::span<const std::byte> /*host*/) {
  throw std::runtime_error("The tests were built without the CUDA Toolkit");
}

void copy_from_device(std::span<std::byte> /*host*/, const void* /*device*/) {
  throw std::runtime_error("The tests were built without the CUDA Toolkit");
}

}  // namespace manybayes::tests
