// A kernel that needs more registers than its launch bounds leave it. CI must refuse to compile it.

__global__ void __launch_bounds__(1024) spilling_kernel(double* values, int steps) {
  constexpr int count = 64;
  double held[count];
#pragma unroll
  for (int i = 0; i < count; ++i) held[i] = values[i];
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < count; ++i) held[i] *= held[(i + 1) % count];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = held[i];
}
