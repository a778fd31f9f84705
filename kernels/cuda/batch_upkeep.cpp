#include "kernels/cuda/batch.hpp"
#include "kernels/operations/upkeep.hpp"

namespace manybayes::kernels::cuda {

std::unique_ptr<Batch> DeviceBatch::select(const View<const Index, 1>&) const {
  throw std::logic_error("select is not written yet");
}

void DeviceBatch::reset(const View<const Index, 1>&, Commit&) { throw std::logic_error("reset is not written yet"); }

void DeviceBatch::forget(const Forgetting&, Commit&) { throw std::logic_error("forget is not written yet"); }

void DeviceBatch::merge(const Batch&, const Merging&, Commit&) { throw std::logic_error("merge is not written yet"); }

void DeviceBatch::maximum_likelihood(const View<const Index, 1>&, const MaximumLikelihood&) const {
  throw std::logic_error("maximum_likelihood is not written yet");
}

}  // namespace manybayes::kernels::cuda
