#include "tests/emulator/runtime/capture.hpp"

#include <cuda_runtime_api.h>

#include <memory>
#include <utility>

#include "tests/emulator/runtime/device.hpp"

struct CUgraph_st {
  std::vector<manybayes::emulator::Work> nodes;
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

namespace manybayes::emulator {
namespace {

std::vector<std::shared_ptr<Capture>>& open_captures() {
  static auto* const instance = new std::vector<std::shared_ptr<Capture>>;
  return *instance;
}

template <class Forbids>
cudaError_t refuse(cudaError_t refusal, Forbids forbids) {
  cudaError_t error = cudaSuccess;
  for (const auto& capture : open_captures()) {
    if (forbids(*capture)) error = capture->spoil(refusal);
  }
  return error;
}

}  // namespace

cudaError_t add_node(CaptureMark& after, Work work) {
  if (after.capture->spoiled) return cudaErrorStreamCaptureInvalidated;
  after.nodes.insert(after.capture->nodes.size());
  after.capture->nodes.push_back(std::move(work));
  return cudaSuccess;
}

cudaError_t join_capture(cudaStream_t handle, const CaptureMark& mark) {
  if (mark.capture->ended) return cudaErrorInvalidValue;
  if (is_default_stream(handle)) return mark.capture->spoil(cudaErrorStreamCaptureImplicit);
  Stream& stream = stream_of(handle);
  if (!stream.capturing()) stream.captured = mark;
  if (stream.captured.capture != mark.capture) return stream.captured.capture->spoil(cudaErrorStreamCaptureMerge);
  stream.captured.nodes.insert(mark.nodes.begin(), mark.nodes.end());
  mark.capture->blocking |= stream.queue->blocking;
  return cudaSuccess;
}

cudaError_t refuse_if_capturing(cudaStream_t handle) {
  if (is_default_stream(handle)) {
    return refuse(cudaErrorStreamCaptureImplicit, [](const Capture& capture) { return capture.blocking; });
  }
  Stream& stream = stream_of(handle);
  return stream.capturing() ? stream.captured.capture->spoil(cudaErrorStreamCaptureUnsupported) : cudaSuccess;
}

cudaError_t refuse_unsafe_call() {
  return refuse(cudaErrorStreamCaptureUnsupported, [](const Capture& capture) {
    if (capture.mode == cudaStreamCaptureModeRelaxed) return false;
    return capture.mode == cudaStreamCaptureModeGlobal || capture.thread == std::this_thread::get_id();
  });
}

cudaError_t refuse_if_any_capture() {
  return refuse(cudaErrorStreamCaptureUnsupported, [](const Capture& /*capture*/) { return true; });
}

}  // namespace manybayes::emulator

using namespace manybayes::emulator;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return fallible_call(cudaErrorUnknown, [&] {
    if (is_default_stream(stream)) return cudaErrorStreamCaptureUnsupported;
    if (stream_of(stream).capturing()) return cudaErrorIllegalState;
    static std::uint64_t begun = 0;
    const auto capture = open_captures().emplace_back(std::make_shared<Capture>());
    capture->id = ++begun;
    capture->origin = stream;
    capture->mode = mode;
    return join_capture(stream, {.capture = capture, .nodes = {}});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return sure_call([&] {
    *graph = nullptr;
    if (!stream_of(stream).capturing()) return cudaErrorIllegalState;
    const CaptureMark end = stream_of(stream).captured;
    Capture& capture = *end.capture;
    if (capture.origin != stream) return capture.spoil(cudaErrorStreamCaptureUnmatched);
    capture.ended = true;
    std::erase(open_captures(), end.capture);
    if (capture.spoiled) return cudaErrorStreamCaptureInvalidated;
    if (end.nodes.size() != capture.nodes.size()) return cudaErrorStreamCaptureUnjoined;
    return create_handle(graph, {std::move(capture.nodes)});
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

// CUDA 13 added the sixth parameter.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* /*graph*/, const cudaGraphNode_t** /*dependencies*/,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** /*edges*/,
#endif
                                     std::size_t* /*dependency_count*/) {
  return fallible_call(cudaErrorUnknown, [&] {
    *status = cudaStreamCaptureStatusNone;
    if (!stream_of(stream).capturing()) return cudaSuccess;
    const Capture& capture = *stream_of(stream).captured.capture;
    *status = capture.spoiled ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    if (id != nullptr) *id = capture.id;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  return fallible_call(cudaErrorMemoryAllocation, [&] {
    return graph == nullptr ? cudaErrorInvalidValue : create_handle(executable, {std::make_shared<CUgraph_st>(*graph)});
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return fallible_call(cudaErrorLaunchFailure, [&] {
    if (executable == nullptr) return cudaErrorInvalidValue;
    return enqueue(stream, [graph = executable->graph] {
      for (const Work& node : graph->nodes) node();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return sure_call([&] { return destroy_handle(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return sure_call([&] { return destroy_handle(executable); });
}
