// A pooling pass and conditioning on its result, for which the population is sent whole.
#include <stdexcept>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/learn/pool.hpp"
#include "kernels/cuda/runtime/host_groups.hpp"

namespace manybayes::kernels::cuda {
namespace {

// A copy in the call's scratch.
template <class T>
const T* uploaded(Call& call, const std::vector<T>& values) {
  T* const copy = call.take<T>(std::ssize(values));
  if (!values.empty()) call.device().upload(copy, values.data(), values.size() * sizeof(T));
  return copy;
}

}  // namespace

PoolAnswer DeviceBatch::sum(const PoolQuestion& question) const {
  Call call(*gpu_, "manybayes::pool");
  begin_waiting_call(call);
  const double* const numbers = uploaded(call, question.numbers);
  const std::int64_t* const ids = question.ids != nullptr ? uploaded(call, *question.ids) : nullptr;
  const std::int64_t entries = question.entries(models_);
  return {pool_models(call, {records_, {numbers, records_.features()}, ids, entries})};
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
