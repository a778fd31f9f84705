// Puts each job together from its table, its floor and its contenders.
#include "bench/gpu/jobs.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <type_traits>
#include <utility>

#include "bench/gpu/contenders.hpp"
#include "bench/harness/ours.hpp"
#include "bench/harness/script_peers.hpp"
#include "bench/harness/settings.hpp"

namespace bench::gpu {
namespace {

namespace mb = manybayes;

void round_to_float(std::vector<double>& values) {
  for (double& value : values) value = static_cast<float>(value);
}

/// Only the timed call's rows are float32: a model that predicts has learned from float64 ones.
Table with_float_rows(Table table) {
  if (table.queries.empty()) {
    round_to_float(table.x);
    round_to_float(table.y);
  }
  round_to_float(table.queries);
  return table;
}

/// Completes a job for its type of row. PyTorch, if it has such a job, takes only float64.
template <class Row>
Job with_rows(Job job, const std::string& torch_job = {}) {
  if constexpr (std::is_same_v<Row, float>) {
    job.kind += "32";
    job.on_cpu.run = [run = job.on_cpu.run](const Table& table) { return run(with_float_rows(table)); };
  } else if (!torch_job.empty()) {
    add_array_peer(job.peers, "torch", torch_job);
  }
  return job;
}

/// The CPU backend keeps float64 state, whatever `state` is.
Job checked_fit_job(const std::string& kind, Shape shape, std::function<Table(Shape)> make_table,
                    const mb::Prior& prior, double tolerance, mb::Element state = mb::Element::float64) {
  const auto on_device = [prior, state](const mb::Context& cuda, const Table& table) {
    return time_device_fit<double>({cuda, table.shape.models, prior, {.state = state}}, table);
  };
  const auto on_cpu = [prior](const Table& table) {
    mb::Posterior posterior(mb::Context::cpu(), table.shape.models, prior);
    return time_fit(posterior, table);
  };
  return {kind, shape, std::move(make_table), fit_cost(shape), on_device, {"cpu", on_cpu, tolerance}};
}

}  // namespace

template <class Row>
Job fit_job(Shape full) {
  const Shape shape = shrunk(full);
  const auto on_device = [](const mb::Context& cuda, const Table& table) {
    return time_device_fit<Row>({cuda, table.shape.models, normal_prior(table.shape.features)}, table);
  };
  return with_rows<Row>({.kind = "gpu_fit",
                         .shape = shape,
                         .make_table = uniform_table,
                         .cost = fit_cost(shape, sizeof(Row)),
                         .on_device = on_device,
                         .on_cpu = our_fit(mb::Context::cpu()),
                         .peers = {{"composed", time_composed_fit<Row>}}},
                        "fit");
}

template Job fit_job<float>(Shape full);
template Job fit_job<double>(Shape full);

template <class Row>
Job predict_job(Shape full) {
  const Shape shape = shrunk(full);
  return with_rows<Row>({.kind = "gpu_predict",
                         .shape = shape,
                         .make_table = query_table,
                         .cost = predict_cost(shape, sizeof(Row)),
                         .on_device = time_predict<Row>,
                         .on_cpu = our_predict(mb::Context::cpu()),
                         .peers = {{"composed", time_composed_predict<Row>}}},
                        "predict");
}

template Job predict_job<float>(Shape full);
template Job predict_job<double>(Shape full);

template <class Row>
Job update_job(Shape full) {
  const Shape shape = shrunk(full);
  return with_rows<Row>({.kind = "gpu_update",
                         .shape = shape,
                         .make_table = id_table,
                         .cost = update_cost(shape, sizeof(Row)),
                         .on_device = time_update<Row>,
                         .on_cpu = our_update(mb::Context::cpu()),
                         .peers = {{"composed", time_composed_update<Row>}}});
}

template Job update_job<float>(Shape full);
template Job update_job<double>(Shape full);

Job state32_fit_job(Shape full) {
  return checked_fit_job("gpu_fit_state32", shrunk(full), uniform_table, normal_prior(full.features), float32_tolerance,
                         mb::Element::float32);
}

Job year_fit_job(Shape full) {
  constexpr double tolerance = 1e-7;  // The year costs both sides three digits.
  const auto year_table = [](Shape shape) { return with_year(uniform_table(shape)); };
  return checked_fit_job("gpu_fit_year", shrunk(full), year_table, vague_prior(full.features), tolerance);
}

Job long_tail_fit_job(Shape full) {
  return checked_fit_job("gpu_fit_long_tail", shrunk(full), long_tailed_id_table, normal_prior(full.features),
                         float64_tolerance);
}

Job logistic_fit_job(Shape full) {
  return checked_fit_job("gpu_logistic", shrunk(full), binary_table, family_prior(mb::Family::logistic, full.features),
                         variational_tolerance);
}

Job sample_job(Shape full) {
  const Shape shape = shrunk(full);
  return {"gpu_sample", shape, training_table, sample_cost(shape), time_sample, our_sample(mb::Context::cpu())};
}

Job choose_job(Shape full) {
  const Shape shape = shrunk(full);
  return {"gpu_choose", shape, query_table, choose_cost(shape), time_choose, our_choose(mb::Context::cpu())};
}

void add_device_workload(Workload workload) {
  for (Contender& contender : workload.contenders) {
    contender.run = [run = contender.run](const Table& table) {
      try {
        return run(table);
      } catch (const std::exception& error) {
        cudaGetLastError();  // Thrust would take it for its own.
        if (cudaStreamSynchronize(nullptr) == cudaSuccess) throw;
        fmt::print(stderr, "The device is lost: {}\n", error.what());
        std::_Exit(1);
      }
    };
  }
  add_workload(std::move(workload));
}

}  // namespace bench::gpu
