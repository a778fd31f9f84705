#include "kernels/cuda/batch.hpp"
#include "kernels/operations/deciding.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::decide(const Deciding&) const { throw std::logic_error("decide is not written yet"); }

}  // namespace manybayes::kernels::cuda
