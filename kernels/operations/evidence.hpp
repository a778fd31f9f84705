#pragma once

namespace manybayes::kernels {

struct RidgeTuning {};
struct LeavingOut {};
struct Backtesting {};

}  // namespace manybayes::kernels
