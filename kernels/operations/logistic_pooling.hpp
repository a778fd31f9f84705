#pragma once

namespace manybayes::kernels {

struct LogisticPoolQuestion {};
struct LogisticPoolAnswer {};

}  // namespace manybayes::kernels
