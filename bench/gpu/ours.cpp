// manybayes as a contender on the GPU.
#include "bench/harness/ours.hpp"

#include <nvtx3/nvToolsExt.h>

#include <memory>
#include <utility>

#include "bench/gpu/contenders.hpp"
#include "bench/gpu/device.hpp"

namespace bench::gpu {
namespace {

namespace mb = manybayes;

template <class Kind, class T>
mb::View<Kind, 1> vector_view(const DeviceVector<T>& values) {
  return {values.data(), {values.size()}, mb::Memory::device};
}

template <class Kind, class T>
mb::View<Kind, 2> matrix_view(const DeviceVector<T>& values, int columns) {
  return {values.data(), {values.size() / columns, columns}, mb::Memory::device};
}

mb::Posterior new_models(const mb::Context& cuda, Shape shape) {
  return {cuda, shape.models, normal_prior(shape.features)};
}

// The results are fetched outside the timing, since the floor is the upload alone.
template <class Row>
Outcome time_fit_from_host(const mb::Context& cuda, Shape shape, const Row* x, const Row* y) {
  const mb::Rows rows{.x = {x, {shape.all_rows(), shape.features}}, .y = {y, {shape.all_rows()}}};
  mb::Posterior posterior = new_models(cuda, shape);
  Outcome outcome{best_seconds([&] { posterior.fit(rows); }), fit_answers(shape)};
  posterior.describe(description_of(outcome.answers, shape));
  return outcome;
}

/// A table's x, y and any ids, on the device.
template <class Row>
class DeviceRows {
 public:
  explicit DeviceRows(const Table& table)
      : x_(upload_as<Row>(table.x)),
        y_(upload_as<Row>(table.y)),
        rows_{.x = matrix_view<const mb::Real>(x_, table.shape.features), .y = vector_view<const mb::Real>(y_)} {
    if (table.ids.empty()) return;
    ids_ = std::make_unique<DeviceVector<std::int64_t>>(table.ids);
    rows_.groups = mb::Groups::ids(vector_view<const mb::Index>(*ids_));
  }

  [[nodiscard]] const mb::Rows& rows() const { return rows_; }

 private:
  DeviceVector<Row> x_;
  DeviceVector<Row> y_;
  std::unique_ptr<DeviceVector<std::int64_t>> ids_;
  mb::Rows rows_;
};

/// The first run is the NVTX range "profiled", so that a profiler can see each of the call's kernels just once.
double best_call_seconds(const std::function<void()>& call) {
  bool first = true;
  return best_device_seconds([&] {
    if (first) nvtxRangePushA("profiled");
    call();
    if (std::exchange(first, false)) nvtxRangePop();
  });
}

}  // namespace

template <class Row>
Outcome time_device_fit(mb::Posterior posterior, const Table& table) {
  const Shape shape = table.shape;
  const DeviceRows<Row> given(table);
  const DeviceVector<double> means(shape.models * shape.features);
  const DeviceVector<double> evidence(shape.models);
  const mb::Description out{.mean = matrix_view<mb::Real>(means, shape.features),
                            .log_evidence = vector_view<mb::Real>(evidence)};
  const double seconds = best_call_seconds([&] { posterior.fit_and_describe(given.rows(), out); });
  return {seconds, {{"mean", means.to_host()}, {"log_evidence", evidence.to_host()}}};
}

template Outcome time_device_fit<float>(mb::Posterior posterior, const Table& table);
template Outcome time_device_fit<double>(mb::Posterior posterior, const Table& table);

template <class Row>
Outcome time_predict(const mb::Context& cuda, const Table& table) {
  const Shape shape = table.shape;
  mb::Posterior posterior = new_models(cuda, shape);
  posterior.fit(rows_of(table));
  const DeviceVector<Row> queries = upload_as<Row>(table.queries);
  const DeviceVector<double> means(shape.all_rows());
  const DeviceVector<double> variances(shape.all_rows());
  const double seconds = best_call_seconds([&] {
    posterior.predict({.x = matrix_view<const mb::Real>(queries, shape.features)},
                      {.mean = vector_view<mb::Real>(means), .variance = vector_view<mb::Real>(variances)});
  });
  return {seconds, {{"mean", means.to_host()}, {"variance", variances.to_host()}}};
}

template Outcome time_predict<float>(const mb::Context& cuda, const Table& table);
template Outcome time_predict<double>(const mb::Context& cuda, const Table& table);

template <class Row>
Outcome time_update(const mb::Context& cuda, const Table& table) {
  const Shape shape = table.shape;
  const DeviceRows<Row> given(table);
  const DeviceVector<double> means(shape.models * shape.features);
  mb::Posterior posterior = new_models(cuda, shape);
  posterior.update(given.rows());
  posterior.describe({.mean = matrix_view<mb::Real>(means, shape.features)});
  return {best_call_seconds([&] { posterior.update(given.rows()); }), {{"mean", means.to_host()}}};
}

template Outcome time_update<float>(const mb::Context& cuda, const Table& table);
template Outcome time_update<double>(const mb::Context& cuda, const Table& table);

template <class Row>
Outcome time_fit_from_pinned(const mb::Context& cuda, const Table& table) {
  const auto x = pinned_copy<Row>(table.x);
  const auto y = pinned_copy<Row>(table.y);
  return time_fit_from_host(cuda, table.shape, x.get(), y.get());
}

template Outcome time_fit_from_pinned<float>(const mb::Context& cuda, const Table& table);
template Outcome time_fit_from_pinned<double>(const mb::Context& cuda, const Table& table);

template <class Row>
Outcome time_fit_from_pageable(const mb::Context& cuda, const Table& table) {
  const std::vector<Row> x(table.x.begin(), table.x.end());
  const std::vector<Row> y(table.y.begin(), table.y.end());
  return time_fit_from_host(cuda, table.shape, x.data(), y.data());
}

template Outcome time_fit_from_pageable<float>(const mb::Context& cuda, const Table& table);
template Outcome time_fit_from_pageable<double>(const mb::Context& cuda, const Table& table);

Outcome time_sample(const mb::Context& cuda, const Table& table) {
  const Shape shape = table.shape;
  const mb::Posterior posterior = trained(cuda, table);
  const DeviceVector<double> draws(shape.all_rows() * shape.features);
  const mb::Draws out{{draws.data(), {shape.models, shape.rows, shape.features}, mb::Memory::device}};
  const double seconds = best_call_seconds([&] { posterior.sample(out, {.random = {.seed = 0}}); });
  return {seconds, {{"coefficients", draws.to_host()}}};
}

Outcome time_choose(const mb::Context& cuda, const Table& table) {
  const mb::Posterior posterior = trained(cuda, table);
  const DeviceVector<double> candidates(table.queries);
  const DeviceVector<std::int64_t> choices(table.shape.models);
  const DeviceVector<double> scores(table.shape.models);
  const double seconds = best_call_seconds([&] {
    posterior.choose({.x = matrix_view<const mb::Real>(candidates, table.shape.features)},
                     {.choice = matrix_view<mb::Index>(choices, 1), .score = matrix_view<mb::Real>(scores, 1)},
                     {.random = {.seed = 0}});
  });
  return {seconds, {{"score", scores.to_host()}}};
}

}  // namespace bench::gpu
