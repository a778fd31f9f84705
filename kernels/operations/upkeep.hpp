#pragma once

namespace manybayes::kernels {

struct Forgetting {};
struct Merging {};

}  // namespace manybayes::kernels
