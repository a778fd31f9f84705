#include "kernels/operations/pooling.hpp"

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels::cpu {

PoolAnswer CpuBatch::pool(const PoolQuestion&) const { throw std::logic_error("pool is not written yet"); }

}  // namespace manybayes::kernels::cpu
