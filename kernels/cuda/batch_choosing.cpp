// `choose` and `choose_arms`, on arrays that may be anywhere.
#include <algorithm>
#include <vector>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/draws.hpp"
#include "kernels/cuda/slab_arrays.hpp"
#include "kernels/cuda/slabs.hpp"

namespace manybayes::kernels::cuda {
namespace {

// The first request of each piece, and then the end. A request is never cut, however large.
template <class Bytes>
std::vector<std::int64_t> cut(std::int64_t requests, std::int64_t most_bytes, Bytes bytes_of) {
  std::vector<std::int64_t> starts = {0};
  for (std::int64_t request = 1; request < requests; ++request) {
    if (bytes_of(starts.back(), request + 1) > most_bytes) starts.push_back(request);
  }
  starts.push_back(requests);
  return starts;
}

}  // namespace

void DeviceBatch::choose(const Choosing& what) const {
  Call call(*gpu_, "manybayes::choose");
  const Array& offsets = what.requests.offsets;
  const std::int64_t rows = what.requests.x.shape[0];
  Choosing slab = what;
  const SlabArrays by_row({&slab.requests.x, &slab.requests.logit_offsets}, {});
  const SlabArrays by_request({&slab.requests.ids, &slab.scoring.random.streams, &slab.scoring.draw_numbers},
                              {&slab.out.choice, &slab.out.score, &slab.out.status});
  const std::int64_t each_row = by_row.host_bytes();
  const std::int64_t each_request = by_request.host_bytes() + host_row_bytes({offsets});
  if (each_row + each_request == 0) {
    if (offsets.given()) report_bad_offsets(call.device(), offsets, rows);
    return choose_candidates(call, source(), what, 0, 0);
  }

  begin_waiting_query(call, what.requests.ids, models_);
  const HostArray host_offsets(call.device(), offsets);
  if (offsets.given()) check_indices(Groups::Kind::offsets, host_offsets.array(), what.count(), rows);
  if (what.count() == 0) return;
  const auto row_of = [&](std::int64_t request) {
    return index_or(host_offsets.array(), request, request * what.rows_each);
  };
  const auto bytes_of = [&](std::int64_t first, std::int64_t end) {
    return (row_of(end) - row_of(first)) * each_row + (end - first + 1) * each_request;
  };
  const std::vector<std::int64_t> starts = cut(what.count(), call.device().staging_bytes(), bytes_of);
  std::int64_t largest = 0;
  for (std::size_t i = 1; i < starts.size(); ++i) largest = std::max(largest, bytes_of(starts[i - 1], starts[i]));

  Staging staging(call, largest, std::ssize(starts) - 1);
  for (std::size_t i = 1; i < starts.size(); ++i) {
    const std::int64_t first = starts[i - 1];
    const std::int64_t count = starts[i] - first;
    by_row.stage(staging, row_of(first), row_of(first + count) - row_of(first));
    by_request.stage(staging, first, count);
    static_cast<Array&>(slab.requests.offsets) = staging.send(slice(offsets, first, count + 1));
    staging.run([&] { choose_candidates(call, source(), slab, first, row_of(first)); });
  }
  staging.finish();
}

void DeviceBatch::choose_arms(const ArmChoosing& what) const {
  Call call(*gpu_, "manybayes::choose_arms");
  ArmChoosing slab = what;
  const SlabArrays arrays({&slab.requests.x, &slab.scoring.draw_numbers},
                          {&slab.out.choice, &slab.out.score, &slab.out.status});
  const bool waits = arrays.host_bytes() > 0 || on_host(what.requests.arms) || on_host(what.scoring.random.streams);
  if (waits) begin_waiting_query(call, what.requests.arms, models_);
  for (Array* whole : std::array<Array*, 2>{&slab.requests.arms, &slab.scoring.random.streams}) {
    *whole = on_device(call, *whole);
  }
  in_slabs(call, what.count(), arrays.host_bytes(), [&](Staging& staging, std::int64_t first, std::int64_t count) {
    arrays.stage(staging, first, count);
    staging.run([&] { choose_among_arms(call, source(), slab, first); });
  });
  if (waits) call.device().synchronize();
}

}  // namespace manybayes::kernels::cuda
