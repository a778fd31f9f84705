#include "kernels/operations/deciding.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

void CpuBatch::decide(const Deciding&) const { throw std::logic_error("decide is not written yet"); }

}  // namespace manybayes::kernels::cpu
