// Two sensors' readings arrive in batches. Each batch is forecast and then learned from, all on one CUDA stream.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <manybayes/manybayes.hpp>
#include <stdexcept>

namespace mb = manybayes;

struct Batch {
  double x[4], y[2], mean[2], variance[2];
  int sensor[2];
};

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

static void run(cudaStream_t stream, Batch* host, Batch* device, int batches) {
  const auto context = mb::Context::cuda({.stream = stream});
  mb::Posterior sensors(context, 2, mb::Prior::normal({.mean = {0, 0}, .covariance = {100}, .noise_variance = 1}));

  const auto on_gpu = mb::Memory::device;
  const mb::Rows rows = {.x = {device->x, {2, 2}, on_gpu},
                         .y = {device->y, {2}, on_gpu},
                         .groups = mb::Groups::ids({device->sensor, {2}, on_gpu})};
  for (int i = 0; i < batches; ++i) {
    check(cudaMemcpyAsync(device, host + i, sizeof(Batch), cudaMemcpyHostToDevice, stream));
    sensors.predict({.x = rows.x, .groups = rows.groups},
                    {.mean = {device->mean, {2}, on_gpu}, .variance = {device->variance, {2}, on_gpu}});
    sensors.update(rows);
    check(cudaMemcpyAsync(host + i, device, sizeof(Batch), cudaMemcpyDeviceToHost, stream));
  }
  context.wait();
}

int main() {
  constexpr int batches = 4;
  cudaStream_t stream = nullptr;
  void *pinned = nullptr, *device = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaHostAlloc(&pinned, batches * sizeof(Batch), cudaHostAllocDefault));
  check(cudaMalloc(&device, sizeof(Batch)));

  auto* host = static_cast<Batch*>(pinned);
  for (int i = 0; i < batches; ++i) {
    const double t = i;
    host[i] = {.x = {1, t, 1, t}, .y = {2 + 3 * t, 10 - t}, .mean = {}, .variance = {}, .sensor = {0, 1}};
  }
  run(stream, host, static_cast<Batch*>(device), batches);
  for (int i = 0; i < batches; ++i) {
    std::printf("forecast %.1f, variance %.1f, reading %.1f\n", host[i].mean[0], host[i].variance[0], host[i].y[0]);
  }

  check(cudaFree(device));
  check(cudaFreeHost(pinned));
  check(cudaStreamDestroy(stream));
}
