// Streams. Work runs as late as the rules allow, which is when something waits for it: code that is short of a wait
// then reads poison. Everything here needs the device's lock.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <set>

namespace manybayes::emulator {

using Work = std::function<void()>;
struct Capture;

/// A stream's work, which may outlive the stream.
struct Queue {
  std::deque<Work> pending;
  std::uint64_t submitted = 0;
  std::uint64_t finished = 0;
  /// Whether it takes turns with the default stream.
  bool blocking = true;
  /// Queries since it last ran.
  int polls = 0;
};

/// A point in a stream.
struct Mark {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;

  [[nodiscard]] bool reached() const { return queue == nullptr || queue->finished >= position; }
  /// Runs the work before it, and whatever that work waits for.
  void reach() const;
  /// Says "not ready" for long enough to be believed, but lets a loop that polls end.
  [[nodiscard]] cudaError_t poll() const;
};

/// A point in a graph that is being captured.
struct CaptureMark {
  std::shared_ptr<Capture> capture;
  /// The nodes that come before it.
  std::set<std::size_t> nodes;
};

struct Stream {
  std::shared_ptr<Queue> queue;
  CaptureMark captured;

  [[nodiscard]] bool capturing() const;
};

/// Knows the default streams' handles too.
Stream& stream_of(cudaStream_t handle);
bool is_default_stream(cudaStream_t handle);

cudaError_t enqueue(cudaStream_t handle, Work work);
/// The point after all that a stream has been given.
Mark end_of(cudaStream_t handle);

cudaError_t wait_for_stream(cudaStream_t handle);
void wait_for_device();

}  // namespace manybayes::emulator
