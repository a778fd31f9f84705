#include "kernels/operations/deciding.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

void VerifyingBatch::decide(const kernels::Deciding&) const { throw std::logic_error("decide is not written yet"); }

}  // namespace manybayes::detail::verify
