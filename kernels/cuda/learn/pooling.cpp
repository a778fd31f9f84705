// A pooling pass and conditioning on its result, for which the population is sent whole.
#include <stdexcept>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/learn/pool.hpp"
#include "kernels/cuda/runtime/host_groups.hpp"

namespace manybayes::kernels::cuda {

PoolAnswer DeviceBatch::sum(const PoolQuestion& question) const {
  Call call(*gpu_, "manybayes::pool");
  begin_waiting_call(call);
  const double* const numbers = uploaded(call, question.numbers);
  const std::int64_t* const ids = question.ids != nullptr ? uploaded(call, *question.ids) : nullptr;
  const std::int64_t entries = question.entries(models_);
  if (!question.logistic()) {
    return {add_up(call, pool_models(call, {records_, {numbers, records_.features()}, ids, entries}))};
  }

  const Rows& rows = question.rows;
  const Groups& groups = rows.groups;
  LogisticPoolPass pass{.records = records_,
                        .rows = {on_device(call, rows.x), on_device(call, rows.y), on_device(call, rows.counts),
                                 on_device(call, rows.logit_offsets)},
                        .rows_per_model = groups.rows_per_model().value_or(0),
                        .whitening = numbers,
                        .ids = ids,
                        .entries = entries};
  const Array indices = on_device(call, groups.indices());
  if (groups.kind() == Groups::Kind::offsets) pass.offsets = indices;
  if (groups.kind() == Groups::Kind::ids) {
    if (rows.x.shape[0] > SortedIds::most_rows) {
      throw std::invalid_argument(
          "on a GPU, pool_logistic takes at most 2,147,483,647 rows by id; give offsets instead");
    }
    const SortedIds sorted = sort_ids(call, indices, 0, models_);
    pass.keys = sorted.segments.keys;
    pass.order = sorted.order;
  }
  return {add_up(call, pool_logistic_models(call, pass))};
}

void DeviceBatch::shrink(const Shrinking& how) {
  Call call(*gpu_, "manybayes::shrink");
  begin_waiting_call(call);
  const PoolPass from{dynamic_cast<const DeviceBatch&>(*how.summaries).records_,
                      {uploaded(call, how.population), records_.features()},
                      how.ids != nullptr ? uploaded(call, *how.ids) : nullptr,
                      how.entries(models_)};
  shrink_models(call, {from, records_, priors_.terms, uploaded(call, how.inverse)});
}

}  // namespace manybayes::kernels::cuda
