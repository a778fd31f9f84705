// Absorbing rows.
#include <cmath>
#include <cstddef>
#include <utility>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {
bool absorb_rows(Model& model, const Rows& rows, std::span<const std::int64_t> own_rows, bool skip_nan_rows) {
  constexpr std::size_t rows_per_factorisation = 4096;  // Bounds the memory that a long model needs.
  Wide counts = model.tally.rows;
  Wide log_weights = model.tally.log_weights;
  Vector pending;
  for (const std::int64_t i : own_rows) {
    const Row row(rows, i);
    const Row::Fate fate = row.fate();
    if (fate == Row::Fate::invalid || (fate == Row::Fate::holds_nan && !skip_nan_rows)) return false;
    if (fate == Row::Fate::holds_nan) ++model.tally.rejected_rows;
    if (fate != Row::Fate::absorbed) continue;
    counts += row.count;
    log_weights += row.count * std::log(row.weight);
    row.append_to(pending);
    if (pending.size() == rows_per_factorisation * model.triangle.order())
      model.triangle.absorb(std::exchange(pending, {}));
  }
  model.triangle.absorb(pending);
  model.tally.rows = static_cast<double>(counts);
  model.tally.log_weights = static_cast<double>(log_weights);
  model.tally.latest_rejected = 0;
  return true;
}

void ReferenceBatch::restart_all() {
  for (std::int64_t id = 0; id < models(); ++id) restart(id, records().tally(id).prior);
}

void ReferenceBatch::reject(std::int64_t id, std::int64_t rows) {
  records().tally(id).rejected_rows += rows;
  records().tally(id).latest_rejected = 1;
}

void ReferenceBatch::absorb(const Absorbing& what, Commit& commit) {
  const std::int64_t count = what.rows.x.shape[0];
  const bool shared = what.responses.given();
  const auto grouped = rows_by_model(shared ? Groups::uniform(count) : what.rows.groups, count);
  commit.began = true;
  if (what.how.restart) restart_all();
  const auto absorb_one = [&](std::int64_t id, const Rows& rows, std::span<const std::int64_t> own_rows) {
    Model model = load(id);
    if (!absorb_rows(model, rows, own_rows, what.how.skip_nan_rows) || !store(id, model))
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
