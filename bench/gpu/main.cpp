// The benchmarks of the CUDA backend. report/run.py runs them and writes the table.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <functional>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "bench/gpu/contenders.hpp"
#include "bench/harness/array_peer.hpp"
#include "bench/harness/ours.hpp"
#include "bench/harness/settings.hpp"
#include "manybayes/status.hpp"

namespace bench::gpu {
namespace {

namespace mb = manybayes;

constexpr std::array<Shape, 6> fit_shapes = {{{1'000'000, 32, 4},
                                              {262'144, 64, 8},
                                              {131'072, 128, 16},
                                              {32'768, 256, 32},
                                              {8'192, 512, 64},
                                              {1'024, 1'024, 128}}};

constexpr std::array<Shape, 4> update_shapes = {
    {{1'000'000, 1, 4}, {1'000'000, 1, 8}, {1'000'000, 1, 16}, {262'144, 1, 32}}};

Contender ours(const mb::Context& cuda, Outcome (*time)(const mb::Context&, const Table&), const char* name = "cuda") {
  return {name, std::bind_front(time, cuda)};
}

template <class Row>
std::string kind(const std::string& name) {
  return std::is_same_v<Row, float> ? name + "32" : name;
}

template <class Row>
void add_fits(const mb::Context& cuda) {
  for (const Shape full : fit_shapes) {
    const Shape shape = shrunk(full);
    std::vector<Contender> contenders = {ours(cuda, time_fit<Row>), {"composed", time_composed_fit<Row>}};
    if constexpr (std::is_same_v<Row, double>) add_array_peer(contenders, "torch", "fit");
    add_workload({kind<Row>("gpu_fit"), shape, uniform_table, contenders, fit_cost(shape, sizeof(Row)), device_limits});
  }
}

// Both types of row get the same number of models, so that their times can be compared.
template <class Row>
void add_predictions(const mb::Context& cuda, std::initializer_list<int> query_counts) {
  constexpr double bytes_far_beyond_the_cache = 1e9;
  for (const int queries : query_counts) {
    for (const int features : {4, 8, 16, 32}) {
      const auto models =
          static_cast<std::uint64_t>(bytes_far_beyond_the_cache / predict_cost({1, queries, features}).bytes);
      const Shape shape = shrunk({static_cast<std::int64_t>(std::bit_floor(models)), queries, features});
      std::vector<Contender> contenders = {ours(cuda, time_predict<Row>), {"composed", time_composed_predict<Row>}};
      if constexpr (std::is_same_v<Row, double>) add_array_peer(contenders, "torch", "predict");
      add_workload(
          {kind<Row>("gpu_predict"), shape, query_table, contenders, predict_cost(shape, sizeof(Row)), device_limits});
    }
  }
}

template <class Row>
void add_updates(const mb::Context& cuda) {
  for (const Shape full : update_shapes) {
    const Shape shape = shrunk(full);
    const std::vector<Contender> contenders = {ours(cuda, time_update<Row>), {"composed", time_composed_update<Row>}};
    add_workload(
        {kind<Row>("gpu_update"), shape, id_table, contenders, update_cost(shape, sizeof(Row)), device_limits});
  }
}

template <class Row>
void add_fits_from_host(const mb::Context& cuda) {
  for (const Shape full : {fit_shapes[1], fit_shapes[3]}) {
    const Shape shape = shrunk(full);
    const Cost upload{.bytes = static_cast<double>(shape.all_rows() * (shape.features + 1) * sizeof(Row))};
    const std::vector<Contender> contenders = {ours(cuda, time_fit_from_pinned<Row>),
                                               ours(cuda, time_fit_from_pageable<Row>, "pageable")};
    add_workload({kind<Row>("gpu_host"), shape, uniform_table, contenders, upload, copy_limits});
  }
}

// The CPU backend is there to check the answers.
void add_draws(const mb::Context& cuda) {
  const mb::Context cpu = mb::Context::cpu();
  for (const Shape full : {Shape{524'288, 1, 16}, Shape{65'536, 64, 16}}) {
    const Shape shape = shrunk(full);
    add_workload({"gpu_sample",
                  shape,
                  training_table,
                  {ours(cuda, time_sample), our_sample(cpu)},
                  sample_cost(shape),
                  device_limits});
  }
  const Shape shape = shrunk({131'072, 32, 16});
  add_workload({"gpu_choose",
                shape,
                query_table,
                {ours(cuda, time_choose), our_choose(cpu)},
                choose_cost(shape),
                device_limits});
}

// The CPU backend checks the answers. The floor is that of reading the rows once.
void add_logistic_fits(const mb::Context& cuda) {
  for (const Shape full : {Shape{65'536, 64, 8}, Shape{8'192, 256, 32}}) {
    const Shape shape = shrunk(full);
    const std::vector<Contender> contenders = {ours(cuda, time_logistic_fit), our_logistic_fit(mb::Context::cpu())};
    add_workload({"gpu_logistic", shape, binary_table, contenders, fit_cost(shape), device_limits});
  }
}

void add_workloads(const mb::Context& cuda) {
  benchmark::AddCustomContext("cuda", cuda.hardware());
  add_limits("gpu", device_limits);
  add_limits("gpu_copy", copy_limits);
  add_fits<double>(cuda);
  add_fits<float>(cuda);
  add_predictions<double>(cuda, {1, 16, 256});
  add_updates<double>(cuda);
  add_logistic_fits(cuda);
  add_fits_from_host<double>(cuda);
  add_draws(cuda);
  // These come last, and leave out the middle count of queries, since the bundle's time is limited.
  add_predictions<float>(cuda, {1, 256});
  add_updates<float>(cuda);
  add_fits_from_host<float>(cuda);
}

}  // namespace
}  // namespace bench::gpu

int main(int argc, char** argv) {
  try {
    const manybayes::Context cuda = manybayes::Context::cuda();
    const int status = bench::run_benchmarks(argc, argv, [&] { bench::gpu::add_workloads(cuda); });
    benchmark::ClearRegisteredBenchmarks();  // They hold the context, which must go before the CUDA runtime does.
    return status;
  } catch (const manybayes::DeviceError& error) {
    fmt::print("Skipped, so nothing was measured: {}\n", error.what());
    return 0;
  }
}
