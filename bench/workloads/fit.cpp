// Fits of equal length, with the means and the evidence: against the peers, and when the gate refuses every model.
#include <fmt/format.h>

#include <array>
#include <stdexcept>

#include "bench/harness/ours.hpp"
#include "bench/harness/script_peers.hpp"
#include "bench/harness/timing.hpp"
#include "bench/peers/peers.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

constexpr std::array<Shape, 7> main_shapes = {{{262'144, 32, 4},
                                               {65'536, 64, 8},
                                               {524'288, 8, 8},
                                               {32'768, 128, 16},
                                               {131'072, 16, 16},
                                               {8'192, 256, 32},
                                               {2'048, 512, 64}}};

// Sizes that fill no vector or tile exactly.
constexpr std::array<Shape, 5> shapes_between = {
    {{262'144, 24, 3}, {131'072, 48, 6}, {32'768, 96, 12}, {8'192, 192, 24}, {2'048, 384, 48}}};

constexpr std::array<Shape, 2> wide_shapes = {{{128, 1'024, 256}, {16, 2'048, 1'024}}};

Outcome time_peer_fit(const peers::Peer& peer, const Table& table) {
  const auto [models, rows, features] = table.shape;
  Outcome outcome{.answers = fit_answers(table.shape)};
  std::vector<double> factors(models * features * (features + 1) / 2);
  const peers::Batch batch{models, static_cast<int>(rows), features, table.x.data(), table.y.data()};
  const peers::Fits out{outcome.answers.at("mean").data(), factors.data(), outcome.answers.at("log_evidence").data()};
  outcome.seconds = best_seconds([&] { peer.fit(batch, out); });
  return outcome;
}

void add_against_peers(const std::string& kind, Shape shape, std::vector<Contender> contenders) {
  for (const peers::Peer& peer : peers::batch_peers(shape.features)) {
    contenders.push_back({peer.name, [peer](const Table& table) { return time_peer_fit(peer, table); }});
  }
  add_array_peer(contenders, "numpy", "fit");
  add_workload({kind, shape, uniform_table, contenders, fit_cost(shape)});
}

Contender float32_state(const mb::Context& cpu) {
  const auto run = [cpu](const Table& table) {
    mb::Posterior posterior(cpu, table.shape.models, normal_prior(table.shape.features),
                            {.state = mb::Element::float32});
    return time_fit(posterior, table);
  };
  return {"float32_state", run, float32_tolerance};
}

/// No peer keeps its digits here, so the reference checks a sample.
Outcome time_year(const mb::Context& cpu, const Table& table) {
  const mb::Prior vague = vague_prior(table.shape.features);
  mb::Posterior posterior(cpu, table.shape.models, vague);
  Outcome outcome = time_fit(posterior, table);

  const mb::Context verifying = cpu.verifying({.sample = 8});
  mb::Posterior(verifying, table.shape.models, vague).fit(rows_of(table));
  if (const mb::Verification found = verifying.verification(); !found.passed()) {
    throw std::runtime_error(fmt::format("{} is outside the accuracy contract", found.worst.quantity));
  }
  return outcome;
}

}  // namespace

void add_fit_workloads(const mb::Context& cpu) {
  for (const Shape full : main_shapes) {
    const Shape shape = shrunk(full);
    const auto year = [cpu](const Table& table) { return time_year(cpu, with_year(table)); };
    add_against_peers("fit", shape,
                      {our_fit(cpu), float32_state(cpu), {.name = "year", .run = year, .same_data = false}});
  }
  for (const Shape shape : shapes_between) add_against_peers("fit", shrunk(shape), {our_fit(cpu)});
  for (const Shape shape : wide_shapes) add_against_peers("wide", shrunk(shape), {our_fit(cpu)});
}

}  // namespace bench
