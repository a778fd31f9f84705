#include "kernels/operations/upkeep.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

std::unique_ptr<Batch> VerifyingBatch::select(const View<const Index, 1>&) const {
  throw std::logic_error("select is not written yet");
}

void VerifyingBatch::reset(const View<const Index, 1>&, Commit&) { throw std::logic_error("reset is not written yet"); }

void VerifyingBatch::forget(const kernels::Forgetting&, Commit&) {
  throw std::logic_error("forget is not written yet");
}

void VerifyingBatch::merge(const Batch&, const kernels::Merging&, Commit&) {
  throw std::logic_error("merge is not written yet");
}

void VerifyingBatch::maximum_likelihood(const View<const Index, 1>&, const MaximumLikelihood&) const {
  throw std::logic_error("maximum_likelihood is not written yet");
}

}  // namespace manybayes::detail::verify
