// Draws from one model at a time.
#include "kernels/interface/sampling.hpp"

#include "kernels/reference/batch.hpp"
#include "kernels/reference/draws.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::sample(const Sampling& what) const {
  for (const auto& [id, own_rows] : rows_by_model(what.groups(), what.rows)) {
    Drawer drawer(id, load(id), records().state);
    for (std::int64_t column = 0; column < what.draws; ++column) {
      for (const std::int64_t row : own_rows) {
        const Observation observation = drawer.observe(what, row, column);
        const Drawn& drawn = drawer.draw(draw_name(what.random, row, id, column));
        for (int j = 0; j < records().features(); ++j)
          put_wide(what.out.coefficients, drawn.coefficients[j], row, column, j);
        put_wide(what.out.noise_variance, drawn.noise_variance, row, column);
        put_wide(what.out.mean, observation.mean, row, column);
        put_wide(what.out.y, observation.y, row, column);
        if (column == 0) put_status(what.out.status, observation.status, row);
      }
    }
  }
}

}  // namespace manybayes::kernels::reference
