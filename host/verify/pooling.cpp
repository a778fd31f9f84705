#include "kernels/operations/pooling.hpp"

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

kernels::PoolAnswer VerifyingBatch::pool(const kernels::PoolQuestion&) const {
  throw std::logic_error("pool is not written yet");
}

}  // namespace manybayes::detail::verify
