// Absorbing rows.
#include <cmath>
#include <cstddef>
#include <utility>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {
std::optional<std::vector<std::int64_t>> good_rows(Model& model, Element state, const Rows& rows,
                                                   std::span<const std::int64_t> own_rows, const RowRules& rules,
                                                   const Likelihood& likelihood) {
  std::vector<std::int64_t> good;
  model.tally.latest_rejected = 0;
  for (const std::int64_t i : own_rows) {
    const Row::Fate fate = Row(rows, i).fate(likelihood, state);
    if (fate == Row::Fate::absorbed) good.push_back(i);
    if (fate == Row::Fate::absorbed || fate == Row::Fate::omitted) continue;
    ++model.tally.rejected_rows;
    if (fate == Row::Fate::missing && rules.skip_nan_rows) continue;
    if (rules.all_or_nothing) return std::nullopt;
    model.tally.latest_rejected = rejected_some;
  }
  return good;
}

bool absorb_rows(Model& model, Element state, const Rows& rows, std::span<const std::int64_t> own_rows,
                 const RowRules& rules) {
  const auto good = good_rows(model, state, rows, own_rows, rules);
  if (!good) return false;
  constexpr std::size_t rows_per_factorisation = 4096;  // Bounds the memory that a long model needs.
  Wide counts = model.tally.rows;
  Wide log_weights = model.tally.log_weights;
  Vector pending;
  for (const std::int64_t i : *good) {
    const Row row(rows, i);
    counts += row.count;
    log_weights += row.count * std::log(row.weight);
    row.append_to(pending);
    if (pending.size() == rows_per_factorisation * model.triangle.order())
      model.triangle.absorb(std::exchange(pending, {}));
  }
  model.triangle.absorb(pending);
  model.tally.rows = static_cast<double>(counts);
  model.tally.log_weights = static_cast<double>(log_weights);
  return true;
}

void ReferenceBatch::restart_all() {
  for (std::int64_t id = 0; id < models(); ++id) restart(id, records().tally(id).prior);
}

void ReferenceBatch::reject(std::int64_t id, std::int64_t rows) {
  records().tally(id).rejected_rows += rows;
  records().tally(id).latest_rejected = rejected_call;
}

void ReferenceBatch::absorb(const Absorbing& what, Commit& commit) {
  const std::int64_t count = what.rows.x.shape[0];
  const bool shared = what.responses.given();
  const auto grouped = rows_by_model(shared ? Groups::uniform(count) : what.rows.groups, count);
  commit.began = true;
  if (what.how.restart) restart_all();
  const auto absorb_one = [&](std::int64_t id, const Rows& rows, std::span<const std::int64_t> own_rows) {
    Model model = load(id);
    if (!absorb_rows(model, records().state, rows, own_rows, what.how.rules) || !store(id, model))
      reject(id, std::ssize(own_rows));
  };
  if (!shared) {
    for (const auto& [id, own_rows] : grouped) absorb_one(id, what.rows, own_rows);
  }
  for (std::int64_t id = 0; shared && count > 0 && id < models(); ++id) {
    Rows own = what.rows;
    own.y = View<const Real, 1>(transposed(slice(transposed(what.responses), id, 1)));
    absorb_one(id, own, grouped.at(0));
  }
  if (what.description != nullptr) describe({.out = *what.description});
}

}  // namespace manybayes::kernels::reference
