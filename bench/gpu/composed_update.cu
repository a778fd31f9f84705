// Neither library can update a Cholesky factor. So this peer keeps each model's Gram matrix, adds the rows to it
// atomically, and factors a copy for each model that got a row. It is told beforehand which those are.
#include <algorithm>

#include "bench/gpu/composed.hpp"
#include "bench/gpu/contenders.hpp"
#include "bench/gpu/launch.cuh"

namespace bench::gpu {
namespace {

// The last entry starts at 1 as well. That changes no mean, and lets a model with one row be factored.
struct StartAtPrior {
  double* grams;
  std::int64_t order;

  __device__ void operator()(std::int64_t column) const { grams[column * order + column % order] = 1; }
};

// Entry i of a batch of square matrices. Every workload here has fewer than 2^32, which makes the divisions cheap.
struct Place {
  __device__ Place(std::int64_t i, unsigned order)
      : matrix(static_cast<unsigned>(i) / (order * order)),
        entry(static_cast<unsigned>(i) % (order * order)),
        row(entry % order),
        column(entry / order) {}

  std::int64_t matrix;
  unsigned entry;
  unsigned row;
  unsigned column;
};

// Reads float32 rows as they are, so they need no pass of their own.
template <class Row>
struct AddRows {
  const Row* joined;
  const std::int64_t* ids;
  unsigned order;
  double* grams;

  __device__ void operator()(std::int64_t i) const {
    const Place place(i, order);
    if (place.row < place.column) return;
    const Row* const row = joined + place.matrix * order;
    const double product = static_cast<double>(row[place.row]) * static_cast<double>(row[place.column]);
    atomicAdd(grams + ids[place.matrix] * order * order + place.entry, product);
  }
};

struct Gather {
  const double* grams;
  const std::int64_t* reached;
  unsigned order;
  double* copies;

  __device__ void operator()(std::int64_t i) const {
    const Place place(i, order);
    if (place.row >= place.column) copies[i] = grams[reached[place.matrix] * order * order + place.entry];
  }
};

struct CollectMeans {
  const double* factors;
  const std::int64_t* reached;
  int features;
  double* means;

  __device__ void operator()(std::int64_t i) const {
    const std::int64_t order = features + 1;
    const std::int64_t j = i % features;
    means[reached[i / features] * features + j] = factors[(i / features * order + j) * order + features];
  }
};

std::vector<std::int64_t> distinct(std::vector<std::int64_t> ids) {
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace

template <class Row>
Outcome time_composed_update(const Table& table) {
  const Shape shape = table.shape;
  const auto order = static_cast<unsigned>(shape.features + 1);
  const Libraries libraries;
  const DeviceVector<Row> joined = upload_as<Row>(joined_rows(table));
  const DeviceVector<std::int64_t> ids(table.ids);
  const DeviceVector<std::int64_t> reached(distinct(table.ids));
  const DeviceVector<double> grams(shape.models * order * order);
  for_each(shape.models * order, StartAtPrior{grams.data(), order});
  const ComposedFit fit(reached.size(), shape.features);
  const DeviceVector<double>& factors = fit.factors().values;

  const auto update = [&] {
    for_each(ids.size() * order * order, AddRows<Row>{joined.data(), ids.data(), order, grams.data()});
    for_each(factors.size(), Gather{grams.data(), reached.data(), order, factors.data()});
    fit.factor(libraries);
  };
  update();
  fit.solve(libraries);
  const DeviceVector<double> means(shape.models * shape.features);
  for_each(reached.size() * shape.features, CollectMeans{factors.data(), reached.data(), shape.features, means.data()});
  return {best_device_seconds(update), {{"mean", means.to_host()}}};
}

template Outcome time_composed_update<float>(const Table& table);
template Outcome time_composed_update<double>(const Table& table);

}  // namespace bench::gpu
