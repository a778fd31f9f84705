#pragma once

namespace manybayes::kernels {

struct Choosing {};
struct ArmChoosing {};

}  // namespace manybayes::kernels
