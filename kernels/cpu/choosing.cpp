#include "kernels/operations/choosing.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::choose(const Choosing&) const { throw std::logic_error("choose is not written yet"); }

void CpuBatch::choose_arms(const ArmChoosing&) const { throw std::logic_error("choose_arms is not written yet"); }

}  // namespace manybayes::kernels::cpu
