#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/queries.hpp"
#include "kernels/operations/deciding.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::decide(const Deciding& what) const {
  Call call(*gpu_, "manybayes::decide");
  const auto [out, request] = request_of(what.out, what.loss);
  predict_rows(call, {.models = source(), .queries = what.queries, .out = out, .request = request},
               what.queries.groups);
}

}  // namespace manybayes::kernels::cuda
