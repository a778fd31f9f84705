// The C interface with a stream, an allocator and device arrays. It runs on the emulated device.
#include <cuda_runtime_api.h>

#include "support.h"

typedef struct {
  cudaStream_t stream;
  uint64_t bytes;
  int exhausted;
} Pool;

static void* allocate(void* user_data, uint64_t bytes, void* stream) {
  Pool* pool = user_data;
  void* memory = NULL;
  if (pool->exhausted) return NULL;
  EXPECT(stream == pool->stream && cudaMalloc(&memory, bytes) == cudaSuccess);
  pool->bytes += bytes;
  return memory;
}

static void deallocate(void* user_data, void* memory, uint64_t bytes, void* stream) {
  ((Pool*)user_data)->bytes -= bytes;
  EXPECT(cudaStreamSynchronize(stream) == cudaSuccess && cudaFree(memory) == cudaSuccess);
}

static void device_arrays_are_ordered_on_the_stream(const manybayes_posterior* posterior, cudaStream_t stream) {
  double numbers[] = {1, 3, 1, 3, -1, -1};
  double* device;
  EXPECT(cudaMalloc((void**)&device, sizeof numbers) == cudaSuccess);
  EXPECT(cudaMemcpyAsync(device, numbers, sizeof numbers, cudaMemcpyHostToDevice, stream) == cudaSuccess);
  manybayes_queries queries = {.size = sizeof queries, .x = DOUBLES(device, 2, 2)};
  manybayes_predictions out = {.size = sizeof out, .mean = DOUBLES(device + 4, 2)};
  queries.x.memory = out.mean.memory = MANYBAYES_DEVICE;
  MUST(manybayes_posterior_predict(posterior, &queries, &out, NULL));
  EXPECT(cudaMemcpyAsync(numbers, device, sizeof numbers, cudaMemcpyDeviceToHost, stream) == cudaSuccess);
  EXPECT(cudaStreamSynchronize(stream) == cudaSuccess && cudaFree(device) == cudaSuccess);
  EXPECT_NEAR(numbers[4], 0);
  EXPECT_NEAR(numbers[5], 2.6);
}

int main(void) {
  Pool pool = {.stream = NULL};
  manybayes_context* context;
  manybayes_summary* summary;
  EXPECT(cudaStreamCreateWithFlags(&pool.stream, cudaStreamNonBlocking) == cudaSuccess);
  EXPECT_MISUSE(manybayes_context_cuda(SIZED(cuda_options, .allocate = allocate), &context), "give both");
  MUST(manybayes_context_cuda(
      SIZED(cuda_options, .stream = pool.stream, .allocate = allocate, .deallocate = deallocate, .user_data = &pool),
      &context));
  manybayes_posterior* posterior = fitted_pair(context);
  device_arrays_are_ordered_on_the_stream(posterior, pool.stream);
  EXPECT(pool.bytes > 0);

  pool.exhausted = 1;
  EXPECT_ERROR(manybayes_summary_create(context, 100000, 8, NULL, &summary), DEVICE, "allocator returned null");
  manybayes_posterior_free(posterior);
  manybayes_context_free(context);
  EXPECT(pool.bytes == 0 && cudaStreamDestroy(pool.stream) == cudaSuccess);
  return conclude();
}
