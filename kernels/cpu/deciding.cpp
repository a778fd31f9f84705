#include "kernels/operations/deciding.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::decide(const Deciding& what) const {
  const auto [out, request] = request_of(what.out, what.loss);
  answer(machine_, store(), what.queries, out, request);
}

}  // namespace manybayes::kernels::cpu
