// What one call on the backend holds while it runs: the device, a range for profilers, and scratch of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "kernels/cuda/runtime/device.hpp"
#include "kernels/cuda/runtime/libraries.hpp"

namespace manybayes::kernels::cuda {

/// Up to an eighth more, so that calls of slowly growing size seldom allocate.
std::size_t with_room_to_grow(std::size_t bytes);

/// One of the two buffers that host arrays take turns to pass through.
struct PinnedBuffer {
  PinnedMemory memory;
  std::size_t bytes = 0;
  Event uploaded;
  Event consumed;
};

/// Scratch that outlives calls, so that a warm one allocates nothing.
struct Workspace {
  struct Buffer {
    DeviceMemory memory;
    bool captured = false;
  };

  std::vector<Buffer> buffers;
  /// Outgrown buffers that a graph may still use.
  std::vector<DeviceMemory> retired;
  std::array<PinnedBuffer, 2> pinned;
  Stream upload_stream;
  std::optional<Libraries> libraries;
  /// Set only if the context's stream is a different one for each thread.
  std::thread::id thread;
};

/// A device and its idle workspaces. Since all work is on one stream, a workspace is idle again as soon as its call
/// has enqueued the last kernel.
class Gpu {
 public:
  explicit Gpu(const CudaOptions& options) : device_(options) {}
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] Device& device() { return device_; }

 private:
  friend class Call;

  Device device_;
  std::mutex mutex_;
  std::list<Workspace> idle_;
};

class Call {
 public:
  Call(Gpu& gpu, const char* name);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] const Device& device() const { return gpu_.device(); }
  [[nodiscard]] Workspace& workspace() { return lease_.front(); }
  [[nodiscard]] const Libraries& libraries();

  /// Uninitialised device memory until the call ends. A call's nth request is served by the workspace's nth buffer,
  /// which only ever grows.
  template <class T>
  [[nodiscard]] T* take(std::int64_t count) {
    return static_cast<T*>(take_bytes(static_cast<std::size_t>(count) * sizeof(T)));
  }

  /// Runs `work`, then makes what it took available again.
  template <class Work>
  void borrowing(Work work) {
    const std::size_t before = taken_;
    work();
    taken_ = before;
  }

  /// Throws `std::invalid_argument` if the stream is being captured, which `reason` rules out.
  void refuse_capture(const char* reason) const;
  /// For a call whose seed is its own.
  void refuse_replay() const {
    refuse_capture("each replay would repeat its draws; give a seed, and new streams or draw numbers on the device");
  }

 private:
  void* take_bytes(std::size_t bytes);

  Gpu& gpu_;
  DeviceScope scope_;
  bool capturing_ = false;
  std::list<Workspace> lease_;
  std::size_t taken_ = 0;
};

}  // namespace manybayes::kernels::cuda
