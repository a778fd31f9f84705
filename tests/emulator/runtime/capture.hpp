// Stream capture, and what is illegal while it lasts. Everything here needs the device's lock.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <thread>
#include <vector>

#include "tests/emulator/runtime/streams.hpp"

namespace manybayes::emulator {

struct Capture {
  std::uint64_t id = 0;
  cudaStream_t origin = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread = std::this_thread::get_id();
  /// In the order of their capture, which respects every dependency.
  std::vector<Work> nodes;
  /// Whether a stream in it takes turns with the default stream.
  bool blocking = false;
  bool spoiled = false;
  bool ended = false;

  /// An illegal call fails, and so does the capture.
  cudaError_t spoil(cudaError_t error) {
    spoiled = true;
    return error;
  }
};

cudaError_t add_node(CaptureMark& after, Work work);
/// Makes a stream wait for a point in a capture, and so become a part of it.
cudaError_t join_capture(cudaStream_t handle, const CaptureMark& mark);

// Each of these returns success if no capture stands in the way.

/// For what a graph cannot hold. The default stream is also refused while a blocking stream is being captured.
cudaError_t refuse_if_capturing(cudaStream_t handle);
/// For allocating, freeing, waiting and querying, which the modes of the captures may forbid.
cudaError_t refuse_unsafe_call();
cudaError_t refuse_if_any_capture();

}  // namespace manybayes::emulator
