#include "kernels/cuda/batch.hpp"
#include "kernels/operations/pooling.hpp"

namespace manybayes::kernels::cuda {

PoolAnswer DeviceBatch::pool(const PoolQuestion&) const { throw std::logic_error("pool is not written yet"); }

}  // namespace manybayes::kernels::cuda
