// The only file that includes Thrust, which is slow to compile.
#include <thrust/sort.h>
#include <thrust/version.h>

#include <algorithm>
#include <cstddef>

#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/runtime/thrust_policy.cuh"

namespace manybayes::kernels::cuda {
namespace {

struct KeyArguments {
  Array ids;
  std::int64_t first_id;
  std::int64_t models;
  std::uint32_t* keys;
  std::uint32_t* order;
};

__global__ void __launch_bounds__(plain_threads, 1) key_kernel(const __grid_constant__ KeyArguments arguments) {
  for_each_item(arguments.ids.shape[0], [&](std::int64_t row) {
    const std::int64_t id = index_at(arguments.ids, row);
    const bool good = id >= arguments.first_id && id < arguments.models;
    arguments.keys[row] = good ? static_cast<std::uint32_t>(id + 1) : SortedIds::bad_key;
    arguments.order[row] = static_cast<std::uint32_t>(row);
  });
}

class ScratchAllocator {
 public:
  using value_type = char;

  explicit ScratchAllocator(Call& call) : call_(&call) {}

  char* allocate(std::ptrdiff_t bytes) { return call_->take<char>(bytes); }
  static void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}

 private:
  Call* call_;
};

}  // namespace

SortedIds sort_ids(Call& call, const Array& ids, std::int64_t first_id, std::int64_t models) {
  if (THRUST_VERSION < 200800) call.refuse_capture("before version 2.8, Thrust may wait while it sorts ids");
  const std::int64_t rows = ids.shape[0];
  auto* const keys = call.take<std::uint32_t>(rows);
  auto* const order = call.take<std::uint32_t>(rows);
  launch(call.device(), key_kernel, plain_grid(rows), {ids, first_id, models, keys, order});
  if (rows > 1) {
    ScratchAllocator allocator(call);
    run_thrust(call.device().stream(), allocator,
               [=](const auto& policy) { thrust::stable_sort_by_key(policy, keys, keys + rows, order); });
  }
  return {{.kind = Groups::Kind::ids, .count = std::min(rows, models - first_id), .rows = rows, .keys = keys}, {order}};
}

}  // namespace manybayes::kernels::cuda
