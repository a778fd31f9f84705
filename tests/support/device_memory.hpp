// Bytes on the GPU. Each function throws if it fails, as all do in a build without the CUDA Toolkit.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace manybayes::tests {

/// An allocation of exactly this size.
std::shared_ptr<void> copy_to_device(std::span<const std::byte> host);
/// Waits for the default stream first.
void copy_from_device(std::span<std::byte> host, const void* device);

}  // namespace manybayes::tests
