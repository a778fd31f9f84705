#pragma once

namespace manybayes::kernels {

struct LogisticPrediction {};

}  // namespace manybayes::kernels
