// Finds the queries whose expected count comes from the far tail of a wide pooled prior.
#include "host/models/vague_counts.hpp"

#include <algorithm>
#include <cmath>

#include "host/models/host_groups.hpp"
#include "host/models/learned.hpp"
#include "host/models/renumbering.hpp"

namespace manybayes::detail {
namespace {

// Beyond it, the mean of e^(x'w) is above its own 95% interval.
constexpr double widest_variance = 16;

// The weak prior, or a population whose levels alone come near that, as when half the keys never sell.
bool is_wide(const Prior& prior) {
  const Learned<const double> learned = learned_by(prior);
  if (learned.numbers == nullptr) return false;
  return learned[Fact::models] == 0 || std::pow(prior.precision_factor().front(), -2) > widest_variance / 2;
}

// Spoils `x`.
bool is_vague(const kernels::Tally& tally, const double* triangle, std::vector<double>& x) {
  const auto features = static_cast<int>(x.size());
  double mean = 0;
  double variance = 0;
  for (int i = 0; i < features; ++i) {
    const double* const row = triangle + kernels::packed_index(features + 1, i, 0);
    const double standard = x[i] / row[i];
    for (int j = i + 1; j < features; ++j) x[j] -= standard * row[j];
    mean += standard * row[features];
    variance += standard * standard;
  }
  // Rows with no counts leave it as wide, but they do show that all their exposure expects less than one.
  return variance > widest_variance && std::isfinite(variance) &&
         mean + variance / 2 + std::log(std::max(tally.extra_dof, 1.0)) > 0;
}

}  // namespace

bool may_have_vague_counts(const Models& models) {
  return facts_of(models.family()).outcome == Outcome::count && std::ranges::any_of(models.priors(), is_wide);
}

std::vector<std::int64_t> vague_counts(const Models& models, const kernels::Batch& batch, const Array& x,
                                       std::span<const std::int64_t> model_of_row) {
  if (model_of_row.empty() || !may_have_vague_counts(models)) return {};
  const std::int64_t count = std::ssize(model_of_row);
  // One more than each id, as -1 is among them.
  Renumbering named(count, std::ranges::max(model_of_row) + 2);
  for (const std::int64_t id : model_of_row) named.number_of(id + 1);
  std::vector<std::int64_t> ids = named.ids();
  for (std::int64_t& id : ids) --id;
  const kernels::Snapshot asked = batch.read(ids, kernels::Parts::all);
  const std::size_t size = asked.triangles.size() / ids.size();

  const HostArray on_host(models.backend(), x);
  std::vector<double> query(models.features());
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < count; ++row) {
    const std::int64_t place = named.number_of(model_of_row[row] + 1);
    const kernels::Tally& tally = asked.tallies[place];
    for (std::int64_t j = 0; j < std::ssize(query); ++j) query[j] = kernels::real_at(on_host.array(), row, j);
    if (is_vague(tally, &asked.triangles[place * size], query) && is_wide(models.priors()[tally.prior]))
      rows.push_back(row);
  }
  return rows;
}

}  // namespace manybayes::detail
