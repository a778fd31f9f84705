#pragma once

namespace manybayes::kernels {

struct Sampling {};
struct PredictiveSampling {};

}  // namespace manybayes::kernels
