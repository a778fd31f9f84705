// Finishes the predictions and the draws of the families that iterate.
#include "kernels/cuda/iterate/fit.hpp"
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/math/observation.hpp"
#include "kernels/math/random.hpp"

namespace manybayes::kernels::cuda {
namespace {

struct LinkArguments {
  Linking linking;
  std::int64_t rows;
};

template <Outcome Kind>
__global__ void __launch_bounds__(plain_threads, 1) link_kernel(const __grid_constant__ LinkArguments arguments) {
  for_each_item(arguments.rows, [&](std::int64_t row) { arguments.linking.finish<Kind>(row); });
}

struct LinkDrawsArguments {
  Sampling what;
  Samples drawn;
};

__global__ void __launch_bounds__(plain_threads, 1)
    link_draws_kernel(const __grid_constant__ LinkDrawsArguments arguments) {
  const Sampling& what = arguments.what;
  for_each_item(what.rows * what.draws, [&](std::int64_t i) {
    const std::int64_t row = i / what.draws;
    const std::int64_t column = i % what.draws;
    const Observed drawn{at<double>(arguments.drawn.mean, row, column),
                         what.out.y.given() ? at<double>(arguments.drawn.y, row, column) : 0};
    put_observed(what.out, row, column, linked(what, row, drawn));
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

void link_predictors(const Device& device, const Linking& linking, std::int64_t rows) {
  const Outcome outcome = linking.outcome();
  launch(device,
         outcome == Outcome::share   ? link_kernel<Outcome::share>
         : outcome == Outcome::count ? link_kernel<Outcome::count>
                                     : link_kernel<Outcome::number>,
         plain_grid(rows), {linking, rows});
}

void link_draws(const Device& device, const Sampling& what, const Samples& drawn) {
  launch(device, link_draws_kernel, plain_grid(what.rows * what.draws), {what, drawn});
}

void draw_averaging_normals(const Device& device, const PredictOptions& options, double* normals) {
  const std::int64_t pairs = (options.draws + 1) / 2;
  launch(device, averaging_normals_kernel, plain_grid(pairs), {options.seed.value_or(0), pairs, normals});
}

}  // namespace manybayes::kernels::cuda
