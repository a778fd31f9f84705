#include "kernels/operations/choosing.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::choose(const Choosing&) const { throw std::logic_error("choose is not written yet"); }

void ReferenceBatch::choose_arms(const ArmChoosing&) const { throw std::logic_error("choose_arms is not written yet"); }

}  // namespace manybayes::kernels::reference
