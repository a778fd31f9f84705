// Turns the distributions of logits into probabilities.
#include "kernels/cuda/iterate/logistic.hpp"
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/math/random.hpp"

namespace manybayes::kernels::cuda {
namespace {

struct LinkArguments {
  Linking linking;
  std::int64_t rows;
};

__global__ void __launch_bounds__(plain_threads, 1) link_kernel(const __grid_constant__ LinkArguments arguments) {
  const Linking& linking = arguments.linking;
  for_each_item(arguments.rows, [&](std::int64_t row) {
    const Logit logit = linking.logit(row);
    linking.put(row, logit, linking.chance(logit));
  });
}

struct NormalsArguments {
  std::uint64_t seed;
  std::int64_t pairs;
  double* normals;
};

__global__ void __launch_bounds__(plain_threads, 1)
    averaging_normals_kernel(const __grid_constant__ NormalsArguments arguments) {
  const RandomDraw draw({arguments.seed, 0, 0});
  for_each_item(arguments.pairs, [&](std::int64_t pair) {
    const Two<double> normals = draw.normals(Purpose::average, pair);
    arguments.normals[2 * pair] = normals.first;
    arguments.normals[2 * pair + 1] = normals.second;
  });
}

}  // namespace

void link_logits(const Device& device, const Linking& linking, std::int64_t rows) {
  launch(device, link_kernel, plain_grid(rows), {linking, rows});
}

void draw_averaging_normals(const Device& device, const PredictOptions& options, double* normals) {
  const std::int64_t pairs = (options.draws + 1) / 2;
  launch(device, averaging_normals_kernel, plain_grid(pairs), {options.seed.value_or(0), pairs, normals});
}

}  // namespace manybayes::kernels::cuda
