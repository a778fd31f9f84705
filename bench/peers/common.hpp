#pragma once

#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "bench/peers/peers.hpp"

namespace bench::peers {

inline constexpr int largest_fixed_size = 64;

void fit_eigen(const Batch& rows, const Fits& out);
void fit_libxsmm(const Batch& rows, const Fits& out);
void fit_lapack(const Batch& rows, const Fits& out);

void predict_eigen(const Batch& queries, const Fits& fits, const Predictions& out);
void predict_libxsmm(const Batch& queries, const Fits& fits, const Predictions& out);
void predict_lapack(const Batch& queries, const Fits& fits, const Predictions& out);

constexpr std::int64_t packed_size(std::int64_t features) { return features * (features + 1) / 2; }

/// manybayes asks for them too: with small pages, nearly every model reached by id would miss the TLB.
inline void prefer_huge_pages(void* memory, std::size_t bytes) {
  if (std::align(getpagesize(), 1, memory, bytes) != nullptr) madvise(memory, bytes, MADV_HUGEPAGE);
}

/// Calls `work` with `features` as a compile-time constant.
template <int... Sizes, class Work>
void with_fixed_size(int features, Work work) {
  const bool found = ((features == Sizes && (work(std::integral_constant<int, Sizes>{}), true)) || ...);
  if (!found) throw std::invalid_argument("this peer was not compiled for " + std::to_string(features) + " features");
}

/// Runs over the models on all cores. Each thread calls `make_worker` once, so a worker may own its scratch.
template <class MakeWorker>
void for_each_model(std::int64_t models, MakeWorker make_worker) {
  const std::int64_t chunk = std::max<std::int64_t>(1, models / omp_get_max_threads() / 32);
#pragma omp parallel
  {
    auto worker = make_worker();
#pragma omp for schedule(dynamic, chunk)
    for (std::int64_t model = 0; model < models; ++model) worker(model);
  }
}

/// Stores a model's factor, given as a column-major square, and its evidence. `residual` is y'y - mean'X'y.
[[gnu::always_inline]] inline void store_fit(const double* __restrict lower, int features, int rows, double residual,
                                             std::int64_t model, const Fits& out) {
  double* packed = out.factor + model * packed_size(features);
  double log_determinant = 0;
  double product = 1;
#pragma GCC unroll 8
  for (std::int64_t j = 0; j < features; ++j) {
    const double* column = lower + j * features;
    for (std::int64_t i = j; i < features; ++i) *packed++ = column[i];
    product *= column[j];
    // A logarithm for each pivot would be slow, and one for all would overflow.
    if (j % 64 == 63 || j == features - 1) {
      log_determinant += std::log(product);
      product = 1;
    }
  }
  out.log_evidence[model] = -0.5 * (rows * std::log(2 * std::numbers::pi) + residual) - log_determinant;
}

/// Writes the lower triangle of a column-major square.
[[gnu::always_inline]] inline void unpack(const double* __restrict packed, int features, double* lower) {
  for (std::int64_t j = 0; j < features; ++j) {
    for (std::int64_t i = j; i < features; ++i) lower[j * features + i] = *packed++;
  }
}

}  // namespace bench::peers
