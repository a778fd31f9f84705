// The passes that learn a pooled prior. Each team sums a run of entries, and a second kernel adds up those sums.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cuda/runtime/call.hpp"
#include "kernels/interface/pooling.hpp"

namespace manybayes::kernels::cuda {

/// Sum i of run r is at `values[i * runs + r]`.
struct PartialSums {
  double* values = nullptr;
  std::int64_t runs = 0;
  std::int64_t size = 0;
};

/// Adds them in a fixed tree, and waits for the result.
std::vector<double> add_up(Call& call, const PartialSums& partial);

/// A copy in the call's scratch.
template <class T>
const T* uploaded(Call& call, const std::vector<T>& values) {
  T* const copy = call.take<T>(std::ssize(values));
  if (!values.empty()) call.device().upload(copy, values.data(), values.size() * sizeof(T));
  return copy;
}

/// A `PoolQuestion` on the device.
struct PoolPass {
  Records summaries;
  PopulationIn population;
  const std::int64_t* ids = nullptr;
  std::int64_t entries = 0;
};

PartialSums pool_models(Call& call, const PoolPass& pass);

/// A `Shrinking` on the device.
struct ShrinkPass {
  PoolPass from;
  Records models;
  const PriorTerms* terms = nullptr;
  const double* inverse = nullptr;
};

void shrink_models(Call& call, const ShrinkPass& pass);

}  // namespace manybayes::kernels::cuda
