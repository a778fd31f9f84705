// The kernel that screens ids and factors.
#include "kernels/cuda/combine/merge.hpp"
#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/launch.cuh"

namespace manybayes::kernels::cuda {
namespace {

struct Screening {
  std::int64_t count;
  /// As `SortedIds` has them, or null.
  const std::uint32_t* keys;
  Array factors;
  bool ids_may_repeat;
  unsigned* spoiled;
  unsigned* faults;
};

__global__ void __launch_bounds__(plain_threads, 1) screen_kernel(const __grid_constant__ Screening given) {
  for_each_item(given.count, [&](std::int64_t i) {
    const bool bad_id = given.keys != nullptr && given.keys[i] == SortedIds::bad_key;
    const bool repeated = !given.ids_may_repeat && given.keys != nullptr && i > 0 && given.keys[i] == given.keys[i - 1];
    const double factor = real_or_one(given.factors, i);
    if (!bad_id && !repeated && factor >= 0 && factor <= 1) return;
    atomicOr(given.spoiled, 1U);
    raise_fault(given.faults, bad_id ? Fault::ids : Fault::forgetting);
  });
}

}  // namespace

void screen_on_device(Call& call, std::int64_t models, Combination& work) {
  const Combining& how = work.how;
  const Device& device = call.device();
  const std::uint32_t* const keys = how.ids.given() ? sort_ids(call, how.ids, 0, models).segments.keys : nullptr;
  auto* const spoiled = call.take<unsigned>(1);
  device.clear(spoiled, sizeof(unsigned));
  launch(device, screen_kernel, plain_grid(work.runs.most),
         {work.runs.most, keys, how.factors, how.restart, spoiled, device.faults()});
  work.spoiled = spoiled;
  if (how.restart) work.keys = keys;
}

}  // namespace manybayes::kernels::cuda
