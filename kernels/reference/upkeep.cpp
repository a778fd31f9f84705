// Combining triangles, and selecting models.

#include "kernels/interface/upkeep.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::kernels::reference {
namespace {

Vector scaled(std::span<const Wide> entries, Wide multiple) {
  Vector result(entries.begin(), entries.end());
  for (Wide& entry : result) entry *= multiple;
  return result;
}

// The rows of sqrt(factor) R, less what is too small for the state.
Vector faded_rows(const Triangle& triangle, Wide factor, Element state) {
  Vector rows = scaled(triangle.rows(), std::sqrt(factor));
  const Vector norms = triangle.column_norms();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t j = i % norms.size();
    const bool vanishes = j + 1 < norms.size() && factor * norms[j] * norms[j] < smallest_normal(state);
    if (vanishes || std::abs(rows[i]) < smallest_normal(state)) rows[i] = 0;
  }
  return rows;
}

}  // namespace

Model forgotten(Model model, const Priors& priors, Wide factor, Element state) {
  if (factor == 1) return model;
  Tally& tally = model.tally;
  const Triangle prior(model.triangle.order(), priors.triangle(tally.prior));
  if (factor * tally.rows < fewest_rows(state)) {
    tally.rows = tally.log_weights = tally.extra_dof = 0;
    return {prior, tally, model.prior};
  }
  Triangle triangle(prior.order());
  triangle.absorb(faded_rows(model.triangle, factor, state));
  triangle.absorb(scaled(prior.rows(), std::sqrt(1 - factor)));
  tally.rows = static_cast<double>(factor * tally.rows);
  tally.log_weights = static_cast<double>(factor * tally.log_weights);
  tally.extra_dof = static_cast<double>(factor * tally.extra_dof);
  return {triangle, tally, model.prior};
}

std::unique_ptr<Batch> ReferenceBatch::select(const View<const Index, 1>& ids) const {
  auto copies = std::make_unique<ReferenceBatch>(*this, ids.shape[0]);
  for (std::int64_t i = 0; i < ids.shape[0]; ++i) copies->copy_record(i, *this, index_at(ids, i));
  return copies;
}

bool ReferenceBatch::add_sources(std::int64_t id, const ReferenceBatch& from, std::span<const std::int64_t> sources,
                                 bool restarted) {
  Model model = load(id);
  Wide rows = 0;
  Wide log_weights = 0;
  int flags = 0;
  bool any_given_rows = false;
  for (const std::int64_t source : sources) {
    const Model added = from.load(source);
    if (restarted) {  // The prior comes from the table, where it has not been rounded to the state.
      model.triangle = added.triangle;
      model.triangle.absorb(Triangle(records().order, priors().triangle(model.tally.prior)).rows());
    } else if (added.tally.rows > 0) {
      model.triangle.absorb(added.triangle.rows());
    }
    rows += added.tally.rows;
    log_weights += added.tally.log_weights;
    model.tally.rejected_rows += added.tally.rejected_rows;
    flags |= added.tally.latest_rejected;
    any_given_rows = any_given_rows || added.tally.rows > 0 || added.tally.rejected_rows > 0;
  }
  model.tally.rows = static_cast<double>(model.tally.rows + rows);
  model.tally.log_weights = static_cast<double>(model.tally.log_weights + log_weights);
  if (any_given_rows || flags != 0) model.tally.latest_rejected = static_cast<std::int16_t>(flags);
  if (store(id, model)) return true;

  const double lost_rows = restarted ? 0 : std::min(std::ceil(static_cast<double>(rows)), most_rejected_rows);
  reject(id, model.tally.rejected_rows - records().tally(id).rejected_rows + static_cast<std::int64_t>(lost_rows));
  return false;
}

void ReferenceBatch::combine(const Combining& how, Commit& commit) {
  const auto* const sources = dynamic_cast<const ReferenceBatch*>(how.sources);
  const auto entries_by_model = how.ids.given() ? rows_by_model(Groups::ids(how.ids), how.ids.shape[0])
                                                : rows_by_model(Groups::uniform(1), models());
  commit.began = true;
  for (const auto& [id, entries] : entries_by_model) {
    if (id < 0) continue;
    const Wide factor = how.factors.given() ? real_at(how.factors, entries.front()) : how.factor;
    if (how.restart) {
      restart(id, records().tally(id).prior);
    } else if (factor != 1) {
      const Model model = forgotten(load(id), priors(), factor, records().state);
      store_triangle(records(), id, model.triangle.packed().data());
      records().tally(id) = model.tally;
    }
    const bool fits = sources == nullptr || add_sources(id, *sources, entries, how.restart);
    if (!fits && how.overflowed != nullptr) how.overflowed->push_back(id);
  }
}

}  // namespace manybayes::kernels::reference
