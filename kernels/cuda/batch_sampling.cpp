// `sample` and `sample_predictions`, on arrays that may be anywhere.
#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/draws.hpp"
#include "kernels/cuda/slab_arrays.hpp"
#include "kernels/cuda/slabs.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::sample(const Sampling& what) const {
  Call call(*gpu_, "manybayes::sample");
  Sampling slab = what;
  const SlabArrays arrays({&slab.ids, &slab.random.streams},
                          {&slab.out.coefficients, &slab.out.noise_variance, &slab.out.status});
  if (arrays.host_bytes() > 0) begin_waiting_query(call, what.ids, models_);
  in_slabs(call, what.entries, arrays.host_bytes(), [&](Staging& staging, std::int64_t first, std::int64_t count) {
    arrays.stage(staging, first, count);
    slab.entries = count;
    staging.run([&] { sample_models(call, source(), slab, first); });
  });
}

void DeviceBatch::sample_predictions(const PredictiveSampling& what) const {
  Call call(*gpu_, "manybayes::sample_predictions");
  const std::int64_t rows = what.x.shape[0];
  PredictiveSampling slab = what;
  const SlabArrays arrays(
      {&slab.x, &slab.weights, &slab.logit_offsets, &slab.ids, &slab.row_numbers, &slab.random.streams},
      {&slab.out.mean, &slab.out.y, &slab.out.status});
  const bool waits = arrays.host_bytes() > 0 || on_host(what.offsets);
  if (waits) begin_waiting_query(call, what.ids, models_);
  if (what.offsets.given() && waits) {
    check_indices(Groups::Kind::offsets, HostArray(call.device(), what.offsets).array(), models_, rows);
  } else if (what.offsets.given()) {
    report_bad_offsets(call.device(), what.offsets, rows);
  }
  slab.offsets = on_device(call, what.offsets);
  in_slabs(call, rows, arrays.host_bytes(), [&](Staging& staging, std::int64_t first, std::int64_t count) {
    arrays.stage(staging, first, count);
    staging.run([&] { sample_rows(call, source(), slab, first); });
  });
  if (waits) call.device().synchronize();
}

}  // namespace manybayes::kernels::cuda
