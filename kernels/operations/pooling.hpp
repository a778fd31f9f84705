#pragma once

namespace manybayes::kernels {

struct PoolQuestion {};
struct PoolAnswer {};

}  // namespace manybayes::kernels
