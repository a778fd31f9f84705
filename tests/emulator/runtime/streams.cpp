#include "tests/emulator/runtime/streams.hpp"

#include <cuda_runtime_api.h>

#include <map>
#include <utility>
#include <vector>

#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/memory.hpp"

struct CUstream_st {};

namespace manybayes::emulator {
namespace {

struct Streams {
  std::map<cudaStream_t, Stream> by_handle;
  /// Those of destroyed streams too, until they are empty.
  std::vector<std::shared_ptr<Queue>> queues;

  Stream& add(cudaStream_t handle, bool blocking) {
    std::erase_if(queues, [](const auto& queue) { return queue.use_count() == 1 && queue->pending.empty(); });
    queues.push_back(std::make_shared<Queue>());
    queues.back()->blocking = blocking;
    return by_handle[handle] = {.queue = queues.back(), .captured = {}};
  }
};

Streams& streams() {
  static auto* const instance = new Streams;
  return *instance;
}

Mark end_of(const std::shared_ptr<Queue>& queue) { return {queue, queue->submitted}; }

void push(Queue& queue, Work work) {
  queue.pending.push_back(std::move(work));
  ++queue.submitted;
}

/// The default stream waits for all blocking streams, and they wait for it.
void take_turns_with_default_stream(Queue& queue) {
  if (!queue.blocking) return;
  const Queue* const default_queue = stream_of(nullptr).queue.get();
  for (const auto& other : streams().queues) {
    const bool one_is_default = (&queue == default_queue) != (other.get() == default_queue);
    if (one_is_default && other->blocking && !other->pending.empty()) {
      push(queue, [mark = end_of(other)] { mark.reach(); });
    }
  }
}

}  // namespace

void Mark::reach() const {
  if (reached()) return;
  static int depth = 0;
  if (depth++ == 0) open_device_memory(true);
  while (!reached()) {
    const Work work = std::move(queue->pending.front());
    queue->pending.pop_front();
    work();
    ++queue->finished;
  }
  queue->polls = 0;
  if (--depth == 0) open_device_memory(false);
}

cudaError_t Mark::poll() const {
  constexpr int patience = 100;
  if (!reached() && ++queue->polls > patience) reach();
  return reached() ? cudaSuccess : cudaErrorNotReady;
}

bool Stream::capturing() const { return captured.capture != nullptr && !captured.capture->ended; }

bool is_default_stream(cudaStream_t handle) { return handle == nullptr || handle == cudaStreamLegacy; }

Stream& stream_of(cudaStream_t handle) {
  thread_local CUstream_st own_stream;
  const bool built_in = is_default_stream(handle) || handle == cudaStreamPerThread;
  if (built_in) handle = handle == cudaStreamPerThread ? &own_stream : nullptr;
  const auto found = streams().by_handle.find(handle);
  if (found != streams().by_handle.end()) return found->second;
  if (!built_in) fault("a stream is used after it was destroyed");
  return streams().add(handle, true);
}

cudaError_t enqueue(cudaStream_t handle, Work work) {
  Stream& stream = stream_of(handle);
  if (stream.capturing()) return add_node(stream.captured, std::move(work));
  if (const cudaError_t error = refuse_if_capturing(handle)) return error;
  take_turns_with_default_stream(*stream.queue);
  push(*stream.queue, std::move(work));
  return cudaSuccess;
}

Mark end_of(cudaStream_t handle) {
  const std::shared_ptr<Queue>& queue = stream_of(handle).queue;
  if (is_default_stream(handle)) take_turns_with_default_stream(*queue);
  return end_of(queue);
}

cudaError_t wait_for_stream(cudaStream_t handle) {
  if (const cudaError_t error = refuse_if_capturing(handle)) return error;
  if (const cudaError_t error = refuse_unsafe_call()) return error;
  ++device().counters.waits;
  end_of(handle).reach();
  return cudaSuccess;
}

void wait_for_device() {
  ++device().counters.waits;
  // Latest stream first: streams tend to be made in the order in which one should wait for another.
  const auto& queues = streams().queues;
  for (auto queue = queues.rbegin(); queue != queues.rend(); ++queue) end_of(*queue).reach();
}

}  // namespace manybayes::emulator

using namespace manybayes::emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return fallible_call(cudaErrorMemoryAllocation, [&] {
    create_handle(stream);
    streams().add(*stream, (flags & cudaStreamNonBlocking) == 0);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return sure_call([&] {
    if (stream == nullptr) return cudaErrorInvalidResourceHandle;
    if (streams().by_handle.erase(stream) == 0) fault("destroying what is not a live stream");
    return destroy_handle(stream);
  });
}

// A wait that fails has still waited: a device that reports an error has stopped working.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const cudaError_t error = sure_call([&] { return wait_for_stream(stream); });
  return fallible_call(cudaErrorLaunchFailure, [&] { return error; });
}

cudaError_t cudaDeviceSynchronize() {
  const cudaError_t error = sure_call([] {
    const cudaError_t refusal = refuse_if_any_capture();
    if (refusal == cudaSuccess) wait_for_device();
    return refusal;
  });
  return fallible_call(cudaErrorLaunchFailure, [&] { return error; });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (const cudaError_t error = refuse_if_capturing(stream)) return error;
    if (const cudaError_t error = refuse_unsafe_call()) return error;
    return end_of(stream).poll();
  });
}
