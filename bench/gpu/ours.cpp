#include "bench/harness/ours.hpp"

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

template <class Row>
Outcome time_fit_of(mb::Posterior posterior, const Table& table) {
  const Shape shape = table.shape;
  const DeviceVector<Row> x = upload_as<Row>(table.x);
  const DeviceVector<Row> y = upload_as<Row>(table.y);
  const DeviceVector<double> means(shape.models * shape.features);
  const DeviceVector<double> evidence(shape.models);
  const double seconds = best_device_seconds([&] {
    posterior.fit({.x = matrix_view<const mb::Real>(x, shape.features), .y = vector_view<const mb::Real>(y)});
    posterior.describe(
        {.mean = matrix_view<mb::Real>(means, shape.features), .log_evidence = vector_view<mb::Real>(evidence)});
  });
  return {seconds, {{"mean", means.to_host()}, {"log_evidence", evidence.to_host()}}};
}

}  // namespace

Outcome time_logistic_fit(const mb::Context& cuda, const Table& table) {
  return time_fit_of<double>({cuda, table.shape.models, logistic_prior(table.shape.features)}, table);
}

template <class Row>
Outcome time_fit(const mb::Context& cuda, const Table& table) {
  return time_fit_of<Row>(new_models(cuda, table.shape), table);
}

template Outcome time_fit<float>(const mb::Context& cuda, const Table& table);
template Outcome time_fit<double>(const mb::Context& cuda, const Table& table);

template <class Row>
Outcome time_predict(const mb::Context& cuda, const Table& table) {
  const Shape shape = table.shape;
  mb::Posterior posterior = new_models(cuda, shape);
  posterior.fit(rows_of(table));
  const DeviceVector<Row> queries = upload_as<Row>(table.queries);
  const DeviceVector<double> means(shape.all_rows());
  const DeviceVector<double> variances(shape.all_rows());
  const double seconds = best_device_seconds([&] {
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
  const DeviceVector<Row> x = upload_as<Row>(table.x);
  const DeviceVector<Row> y = upload_as<Row>(table.y);
  const DeviceVector<std::int64_t> ids(table.ids);
  const mb::Rows rows{.x = matrix_view<const mb::Real>(x, shape.features),
                      .y = vector_view<const mb::Real>(y),
                      .groups = mb::Groups::ids(vector_view<const mb::Index>(ids))};
  const DeviceVector<double> means(shape.models * shape.features);
  mb::Posterior posterior = new_models(cuda, shape);
  posterior.update(rows);
  posterior.describe({.mean = matrix_view<mb::Real>(means, shape.features)});
  return {best_device_seconds([&] { posterior.update(rows); }), {{"mean", means.to_host()}}};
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
  const double seconds = best_device_seconds([&] { posterior.sample(out); });
  return {seconds, {{"coefficients", draws.to_host()}}};
}

Outcome time_choose(const mb::Context& cuda, const Table& table) {
  const mb::Posterior posterior = trained(cuda, table);
  const DeviceVector<double> candidates(table.queries);
  const DeviceVector<std::int64_t> choices(table.shape.models);
  const DeviceVector<double> scores(table.shape.models);
  const double seconds = best_device_seconds([&] {
    posterior.choose({.x = matrix_view<const mb::Real>(candidates, table.shape.features)},
                     {.choice = matrix_view<mb::Index>(choices, 1), .score = matrix_view<mb::Real>(scores, 1)});
  });
  return {seconds, {{"score", scores.to_host()}}};
}

}  // namespace bench::gpu
