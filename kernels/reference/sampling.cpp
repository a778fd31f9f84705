#include "kernels/operations/sampling.hpp"

#include <map>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/draws.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::sample(const Sampling& what) const {
  for (std::int64_t entry = 0; entry < what.entries; ++entry) {
    const std::int64_t id = index_or(what.ids, entry, entry);
    Drawer drawer(id, load(id), records().state);
    put_status(what.out.status, drawer.status(), entry);
    for (std::int64_t column = 0; column < what.draws; ++column) {
      const Drawn& drawn = drawer.draw(draw_name(what.random, entry, id, column));
      put_real(what.out.noise_variance, static_cast<double>(drawn.noise_variance), entry, column);
      for (int j = 0; j < records().features(); ++j) {
        put_real(what.out.coefficients, static_cast<double>(drawn.coefficients[j]), entry, column, j);
      }
    }
  }
}

void ReferenceBatch::sample_predictions(const PredictiveSampling& what) const {
  std::map<std::int64_t, std::vector<std::int64_t>> rows_of;
  for (std::int64_t row = 0; row < what.x.shape[0]; ++row) rows_of[what.model_of(row)].push_back(row);
  for (const auto& [id, own_rows] : rows_of) {
    Drawer drawer(id, load(id), records().state);
    for (std::int64_t column = 0; column < what.draws; ++column) {
      for (const std::int64_t row : own_rows) {
        const Observation observation = drawer.observe(what, row, column);
        put_real(what.out.mean, static_cast<double>(observation.mean), row, column);
        put_real(what.out.y, static_cast<double>(observation.y), row, column);
        if (column == 0) put_status(what.out.status, observation.status, row);
      }
    }
  }
}

}  // namespace manybayes::kernels::reference
