#include <cuda_runtime_api.h>

#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/device.hpp"
#include "tests/emulator/runtime/streams.hpp"

using namespace manybayes::emulator;

/// Its latest recording, which is in a stream or in a capture.
struct CUevent_st {
  Mark mark = {};
  CaptureMark captured = {};
};

namespace {

/// The host cannot ask about an event that stands for nodes of a graph.
cudaError_t refuse_if_captured(const CUevent_st& event) {
  if (event.captured.capture == nullptr) return refuse_unsafe_call();
  return event.captured.capture->ended ? cudaErrorInvalidValue : event.captured.capture->spoil(cudaErrorCapturedEvent);
}

}  // namespace

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return fallible_call(cudaErrorMemoryAllocation, [&] { return create_handle(event); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return sure_call([&] { return destroy_handle(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (stream_of(stream).capturing()) {
      *event = {.captured = stream_of(stream).captured};
      return event->captured.capture->spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    }
    if (const cudaError_t error = enqueue(stream, [] {})) return error;
    *event = {.mark = end_of(stream)};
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
