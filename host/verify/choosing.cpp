#include "kernels/operations/choosing.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

void VerifyingBatch::choose(const kernels::Choosing&) const { throw std::logic_error("choose is not written yet"); }

void VerifyingBatch::choose_arms(const kernels::ArmChoosing&) const {
  throw std::logic_error("choose_arms is not written yet");
}

}  // namespace manybayes::detail::verify
