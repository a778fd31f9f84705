// A batched product is much faster than a batched solve, so this peer is given U'^-1 above the mean, ready made. One
// GEMM then yields v = U'^-1 x and the prediction for every query, and a kernel sums the squares.
#include "bench/gpu/composed.hpp"
#include "bench/gpu/contenders.hpp"
#include "bench/gpu/launch.cuh"
#include "bench/gpu/wide_rows.cuh"

namespace bench::gpu {
namespace {

// The identity, above the mean.
struct Prepare {
  const double* factors;
  int features;
  double* maps;

  __device__ void operator()(std::int64_t column) const {
    const std::int64_t order = features + 1;
    const std::int64_t j = column % features;
    maps[column * order + j] = 1;
    maps[column * order + features] = factors[(column / features * order + j) * order + features];
  }
};

struct CollectPredictions {
  const double* products;
  int features;
  double* means;
  double* variances;

  __device__ void operator()(std::int64_t query) const {
    const double* const v = products + query * (features + 1);
    double variance = 1;
    for (int j = 0; j < features; ++j) variance += v[j] * v[j];
    means[query] = v[features];
    variances[query] = variance;
  }
};

}  // namespace

template <class Row>
Outcome time_composed_predict(const Table& table) {
  const Shape shape = table.shape;
  const int order = shape.features + 1;
  const Libraries libraries;
  Matrices joined(shape.models, order, training_rows);
  joined.values = DeviceVector<double>(joined_rows(table));
  const ComposedFit fit(shape.models, shape.features);
  fit.run(libraries, joined);

  const Matrices maps(shape.models, order, shape.features);
  for_each(shape.models * shape.features, Prepare{fit.factors().values.data(), shape.features, maps.values.data()});
  libraries.divide(fit.factors(), maps.pointers, shape.features, order);

  const WideRows<Row> queries(table.queries);
  const Matrices products(shape.models, order, static_cast<int>(shape.rows));
  const DeviceVector<double> means(shape.all_rows());
  const DeviceVector<double> variances(shape.all_rows());
  const double seconds = best_device_seconds([&] {
    queries.widen();
    libraries.multiply(maps, queries.wide().data(), CUBLAS_OP_N, products);
    for_each(shape.all_rows(),
             CollectPredictions{products.values.data(), shape.features, means.data(), variances.data()});
  });
  return {seconds, {{"mean", means.to_host()}, {"variance", variances.to_host()}}};
}

template Outcome time_composed_predict<float>(const Table& table);
template Outcome time_composed_predict<double>(const Table& table);

}  // namespace bench::gpu
