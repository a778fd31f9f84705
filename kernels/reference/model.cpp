// A model's noise, evidence and status, by the plain formulas.
#include "kernels/reference/model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/reference/distributions.hpp"

namespace manybayes::kernels::reference {

Wide Model::dof() const {
  if (prior.noise_known()) return infinity;
  // In float64, so that it is on the same side of 0 and of 2 as the value that is reported.
  return 2 * prior.shape + (tally.rows - prior.flat_directions) + tally.extra_dof;
}

Wide Model::squared_scale() const {
  if (prior.noise_known()) return prior.noise_variance;
  return (2 * Wide{prior.scale} + triangle.residual() * triangle.residual()) / dof();
}

Wide Model::variance_ratio() const {
  if (prior.noise_known()) return 1;
  return dof() > 2 ? dof() / (dof() - 2) : infinity;
}

Wide Model::log_evidence() const {
  if (std::isnan(prior.log_determinant)) return undefined;
  if (prior.iterated) return tally.log_weights;
  const Wide half_rows = Wide{tally.rows} / 2;
  const Wide half_squares = triangle.residual() * triangle.residual() / 2;
  const Wide common = -half_rows * std::log(2 * std::numbers::pi_v<Wide>) + Wide{tally.log_weights} / 2 +
                      prior.log_determinant - triangle.log_determinant();
  if (prior.noise_known()) {
    return common - half_rows * std::log(Wide{prior.noise_variance}) - half_squares / prior.noise_variance;
  }
  if (prior.inner_scale > 0) {
    const Wide shape = prior.shape + half_rows + Wide{tally.extra_dof} / 2;
    return common + prior.shape * std::log(Wide{prior.inner_scale}) - shape * std::log(half_squares) +
           log_gamma_ratio(prior.shape, shape - prior.shape);
  }
  // a0 log b0 - a log b + lgamma(a) - lgamma(a0), arranged so that nothing cancels when a0 is large.
  return common - prior.shape * std::log1p(half_squares / prior.scale) -
         half_rows * std::log(prior.scale + half_squares) + log_gamma_ratio(prior.shape, half_rows);
}

bool Model::identified(Element state) const {
  const bool noise_from_rows = 2 * prior.scale + prior.noise_variance < limits_of(state).smallest_square;
  return dof() > 0 && triangle.regular(state) && !(noise_from_rows && triangle.response_underflows(state));
}

bool Model::overflows(Element state) const {
  const auto in_range = [&](Wide norm) { return norm * norm <= limits_of(state).largest_square; };
  return !std::ranges::all_of(triangle.column_norms(), in_range) || !std::isfinite(tally.rows) ||
         !std::isfinite(tally.log_weights);
}

}  // namespace manybayes::kernels::reference
