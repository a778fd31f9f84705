#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/pool.hpp"
#include "kernels/cuda/staging.hpp"

namespace manybayes::kernels::cuda {

PoolAnswer DeviceBatch::pool(const PoolQuestion& question) const {
  Call call(*gpu_, "manybayes::pool");
  begin_waiting_call(call);
  const bool listed = question.ids != nullptr;
  const PoolPass pass{.records = records_,
                      .whitening = uploaded(call, question.whitening),
                      .prior = uploaded(call, question.prior),
                      .noise = question.noise,
                      .keep_exact_fits = question.keep_exact_fits,
                      .ids = listed ? uploaded(call, *question.ids) : nullptr,
                      .entries = listed ? std::ssize(*question.ids) : models_};
  return {add_up(call, pool_models(call, pass))};
}

}  // namespace manybayes::kernels::cuda
