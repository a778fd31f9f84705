#include "kernels/cuda/batch.hpp"
#include "kernels/operations/choosing.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::choose(const Choosing&) const { throw std::logic_error("choose is not written yet"); }

void DeviceBatch::choose_arms(const ArmChoosing&) const { throw std::logic_error("choose_arms is not written yet"); }

}  // namespace manybayes::kernels::cuda
