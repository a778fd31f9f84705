// Finds the idle features that models have not seen, and the queries that vary them.
#include "host/models/idle.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/models/host_groups.hpp"
#include "host/models/learned.hpp"
#include "kernels/math/pooling/group_rows.hpp"

namespace manybayes::detail {
namespace {

using kernels::packed_index;

// Rounding and forgetting leave the pivot near where conditioning put it.
bool is_unseen(const double* triangle, const kernels::PopulationIn& population, int j, Element state) {
  const int order = population.features + 1;
  if (population.numbers == nullptr || population.idle_pivots()[j] == 0) return false;
  const double length = std::sqrt(kernels::column_product(triangle, order, j, j));
  return triangle[packed_index(order, j, j)] <= 4 * kernels::idle_pivot(population.idle_pivots()[j], length, state);
}

kernels::PopulationIn population_under(const Models& models, std::int32_t prior) {
  const Learned<const double> learned = learned_by(models.priors()[prior]);
  return learned.numbers != nullptr ? learned.population() : kernels::PopulationIn{nullptr, learned.features};
}

/// An idle feature's column of the population's is the combination that was zero in all its rows. A row varies it
/// if that is more than the rounding of its terms, and more than conditioning would take for zero.
bool varies(const Array& x, std::int64_t row, const Learned<const double>& learned, int j) {
  const kernels::PopulationIn population = learned.population();
  double sum = 0;
  double size = 0;
  for (int i = 0; i <= j; ++i) {
    const double term = kernels::real_at(x, row, i) * population.columns()[packed_index(learned.features + 1, i, j)];
    sum += term;
    size += std::abs(term);
  }
  return std::abs(sum) > learned[Fact::idle_rounding] * size + std::sqrt(population[kernels::PoolTerm::idle_noise]);
}

}  // namespace

void describe_beside_idle(std::string_view call, const Models& models, const kernels::Batch& batch,
                          const View<const Index, 1>& ids, const Description& out) {
  Description scalars = out;
  scalars.mean = scalars.standard_error = {};
  scalars.covariance = scalars.scale_matrix = {};
  batch.describe({ids, scalars});
  if (!out.mean.given() && !out.standard_error.given() && !out.covariance.given() && !out.scale_matrix.given()) return;

  const std::vector<std::int64_t> named = ids.given() ? read_ids(models.callee(call), ids, -1) : all_ids(models.size());
  const auto order = static_cast<int>(models.features()) + 1;
  kernels::Snapshot apart = batch.read(named, kernels::Parts::all);
  std::vector<std::pair<std::int64_t, int>> unseen;
  for (std::int64_t entry = 0; entry < std::ssize(named); ++entry) {
    double* const triangle = &apart.triangles[entry * kernels::triangle_size(order)];
    const kernels::PopulationIn population = population_under(models, apart.tallies[entry].prior);
    for (int j = 0; j + 1 < order; ++j) {
      if (!is_unseen(triangle, population, j, models.state())) continue;
      unseen.emplace_back(entry, j);
      for (int k = 0; k < order; ++k) triangle[packed_index(order, std::min(j, k), std::max(j, k))] = k == j ? 1 : 0;
    }
  }
  const std::unique_ptr<kernels::Batch> copies = batch.select(named);
  copies->write(0, apart);
  copies->describe({.out = {out.mean, out.standard_error, out.covariance, out.scale_matrix}});

  const auto make_infinite = [&](const Array& output, bool is_matrix) {
    if (!output.given()) return;
    const HostArray on_host(models.backend(), output);
    for (const auto& [entry, j] : unseen) kernels::put_real(on_host.array(), HUGE_VAL, entry, j, is_matrix ? j : 0);
    on_host.write_back(models.backend());
  };
  make_infinite(out.standard_error, false);
  make_infinite(out.covariance, true);
  make_infinite(out.scale_matrix, true);
}

std::vector<std::int64_t> stray_rows(const Models& models, const kernels::Batch& batch, const Array& x,
                                     std::span<const std::int64_t> model_of_row) {
  const HostArray on_host(models.backend(), x);
  const bool one_prior = models.priors().size() == 1;
  const std::vector<kernels::Tally> tallies =
      one_prior ? std::vector<kernels::Tally>() : batch.read(model_of_row, kernels::Parts::tallies).tallies;

  struct Suspect {
    std::int64_t row;
    int feature;
  };
  std::map<std::int64_t, std::vector<Suspect>> suspects;
  for (std::int64_t row = 0; row < std::ssize(model_of_row); ++row) {
    const Learned<const double> learned = learned_by(models.priors()[one_prior ? 0 : tallies[row].prior]);
    for (int j = 0; learned.numbers != nullptr && j < learned.features; ++j) {
      if (learned.population().idle_pivots()[j] > 0 && varies(on_host.array(), row, learned, j)) {
        suspects[model_of_row[row]].push_back({row, j});
      }
    }
  }

  std::vector<std::int64_t> ids;
  ids.reserve(suspects.size());
  for (const auto& [id, own] : suspects) ids.push_back(id);
  if (ids.empty()) return {};
  const kernels::Snapshot asked = batch.read(ids, kernels::Parts::all);
  std::vector<std::int64_t> rows;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const double* const triangle = &asked.triangles[i * (asked.triangles.size() / ids.size())];
    for (const auto& [row, j] : suspects[ids[i]]) {
      if (is_unseen(triangle, population_under(models, asked.tallies[i].prior), j, models.state())) rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace manybayes::detail
