#include "kernels/operations/upkeep.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

std::unique_ptr<Batch> ReferenceBatch::select(const View<const Index, 1>&) const {
  throw std::logic_error("select is not written yet");
}

void ReferenceBatch::reset(const View<const Index, 1>&, Commit&) { throw std::logic_error("reset is not written yet"); }

void ReferenceBatch::forget(const Forgetting&, Commit&) { throw std::logic_error("forget is not written yet"); }

void ReferenceBatch::merge(const Batch&, const Merging&, Commit&) {
  throw std::logic_error("merge is not written yet");
}

void ReferenceBatch::maximum_likelihood(const View<const Index, 1>&, const MaximumLikelihood&) const {
  throw std::logic_error("maximum_likelihood is not written yet");
}

}  // namespace manybayes::kernels::reference
