// One GEMM on [X y], the prior, a batched Cholesky, one batched solve, and a kernel that collects the results.
#include <cmath>
#include <numbers>

#include "bench/gpu/composed.hpp"
#include "bench/gpu/contenders.hpp"
#include "bench/gpu/launch.cuh"
#include "bench/gpu/wide_rows.cuh"

namespace bench::gpu {
namespace {

struct AddPrior {
  double* grams;
  int features;

  __device__ void operator()(std::int64_t i) const {
    const std::int64_t order = features + 1;
    grams[i / features * order * order + i % features * (order + 1)] += 1;
  }
};

struct Collect {
  const double* factors;
  int features;
  double rows;
  double* means;
  double* evidence;

  __device__ void operator()(std::int64_t model) const {
    const std::int64_t order = features + 1;
    const double* const factor = factors + model * order * order;
    double log_determinant = 0;
    for (int j = 0; j < features; ++j) {
      means[model * features + j] = factor[j * order + features];
      log_determinant += std::log(factor[j * order + j]);
    }
    const double r = factor[order * order - 1];
    evidence[model] = -0.5 * (rows * std::log(2 * std::numbers::pi) + r * r) - log_determinant;
  }
};

}  // namespace

void ComposedFit::run(const Libraries& libraries, const Matrices& joined) const {
  const int features = factors_.rows - 1;
  libraries.multiply(joined, joined.values.data(), CUBLAS_OP_T, factors_);
  for_each(std::int64_t{factors_.count} * features, AddPrior{factors_.values.data(), features});
  factor(libraries);
  solve(libraries);
}

template <class Row>
Outcome time_composed_fit(const Table& table) {
  const Shape shape = table.shape;
  const Libraries libraries;
  const WideRows<Row> given(joined_rows(table));
  Matrices joined(shape.models, shape.features + 1, static_cast<int>(shape.rows));
  joined.values = given.wide();
  const ComposedFit fit(shape.models, shape.features);
  const DeviceVector<double> means(shape.models * shape.features);
  const DeviceVector<double> evidence(shape.models);

  const double seconds = best_device_seconds([&] {
    given.widen();
    fit.run(libraries, joined);
    for_each(shape.models, Collect{fit.factors().values.data(), shape.features, static_cast<double>(shape.rows),
                                   means.data(), evidence.data()});
  });
  return {seconds, {{"mean", means.to_host()}, {"log_evidence", evidence.to_host()}}};
}

template Outcome time_composed_fit<float>(const Table& table);
template Outcome time_composed_fit<double>(const Table& table);

}  // namespace bench::gpu
