// The passes that learn a pooled prior. Each team sums a run of entries, and a second kernel adds up those sums.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cuda/runtime/call.hpp"
#include "kernels/interface/pooling.hpp"

namespace manybayes::kernels::cuda {

/// A `PoolQuestion` on the device.
struct PoolPass {
  Records summaries;
  PopulationIn population;
  const std::int64_t* ids = nullptr;
  std::int64_t entries = 0;
};

/// Waits for the sums.
std::vector<double> pool_models(Call& call, const PoolPass& pass);

/// A `Shrinking` on the device.
struct ShrinkPass {
  PoolPass from;
  Records models;
  const PriorTerms* terms = nullptr;
  const double* inverse = nullptr;
};

void shrink_models(Call& call, const ShrinkPass& pass);

}  // namespace manybayes::kernels::cuda
