#include "kernels/operations/upkeep.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

std::unique_ptr<Batch> CpuBatch::select(const View<const Index, 1>&) const {
  throw std::logic_error("select is not written yet");
}

void CpuBatch::reset(const View<const Index, 1>&, Commit&) { throw std::logic_error("reset is not written yet"); }

void CpuBatch::forget(const Forgetting&, Commit&) { throw std::logic_error("forget is not written yet"); }

void CpuBatch::merge(const Batch&, const Merging&, Commit&) { throw std::logic_error("merge is not written yet"); }

void CpuBatch::maximum_likelihood(const View<const Index, 1>&, const MaximumLikelihood&) const {
  throw std::logic_error("maximum_likelihood is not written yet");
}

}  // namespace manybayes::kernels::cpu
