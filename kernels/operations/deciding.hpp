#pragma once

namespace manybayes::kernels {

struct Deciding {};

}  // namespace manybayes::kernels
