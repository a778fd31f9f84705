#include <cuda_runtime_api.h>

#include <chrono>
#include <memory>

#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/streams.hpp"

using namespace manybayes::emulator;
using Clock = std::chrono::steady_clock;

/// Its latest recording, which is in a stream or in a capture.
struct CUevent_st {
  bool timed = true;
  Mark mark = {};
  CaptureMark captured = {};
  std::shared_ptr<Clock::time_point> time = {};
};

namespace {

/// The host cannot ask about an event that stands for nodes of a graph.
cudaError_t refuse_if_captured(const CUevent_st& event) {
  if (event.captured.capture == nullptr) return refuse_unsafe_call();
  return event.captured.capture->ended ? cudaErrorInvalidValue : event.captured.capture->spoil(cudaErrorCapturedEvent);
}

}  // namespace

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return fallible_call(cudaErrorMemoryAllocation,
                       [&] { return create_handle(event, {.timed = (flags & cudaEventDisableTiming) == 0}); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return sure_call([&] { return destroy_handle(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (stream_of(stream).capturing()) {
      *event = {.timed = event->timed, .captured = stream_of(stream).captured};
      return event->captured.capture->spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    }
    const auto time = std::make_shared<Clock::time_point>();
    if (const cudaError_t error = enqueue(stream, [time] { *time = Clock::now(); })) return error;
    *event = {.timed = event->timed, .mark = end_of(stream), .time = time};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (flags != cudaEventWaitDefault) fault("waits for external events are not emulated");
    if (event->captured.capture != nullptr) return join_capture(stream, event->captured);
    if (event->mark.queue == nullptr) return cudaSuccess;
    if (stream_of(stream).capturing()) {
      return stream_of(stream).captured.capture->spoil(cudaErrorStreamCaptureIsolation);
    }
    return enqueue(stream, [mark = event->mark] { mark.reach(); });
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const cudaError_t error = sure_call([&] {
    if (const cudaError_t refusal = refuse_if_captured(*event)) return refusal;
    ++device().counters.waits;
    event->mark.reach();
    return cudaSuccess;
  });
  return fallible_call(cudaErrorLaunchFailure, [&] { return error; });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (const cudaError_t error = refuse_if_captured(*event)) return error;
    return event->mark.poll();
  });
}

// The time that the emulation took, which says nothing about a GPU.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (!start->timed || !end->timed || !start->time || !end->time) return cudaErrorInvalidResourceHandle;
    if (!start->mark.reached() || !end->mark.reached()) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return cudaSuccess;
  });
}
