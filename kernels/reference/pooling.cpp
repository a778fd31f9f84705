#include "kernels/operations/pooling.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

PoolAnswer ReferenceBatch::pool(const PoolQuestion&) const { throw std::logic_error("pool is not written yet"); }

}  // namespace manybayes::kernels::reference
