// Describing models, as posteriors or by maximum likelihood.
#include <cmath>
#include <numbers>

#include "kernels/interface/upkeep.hpp"
#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {
namespace {

// The scale matrix is s^2 (U'U)^-1, and is found a column at a time.
void describe_spread(const Model& model, Described& found) {
  const std::size_t features = found.mean.size();
  const Wide ratio = model.variance_ratio();
  for (std::size_t j = 0; j < features; ++j) {
    Vector unit(features);
    unit[j] = 1;
    const Vector half_way = model.triangle.solve_transposed(unit);
    found.standard_error[j] = std::sqrt(model.squared_scale() * dot(half_way, half_way));
    if (found.scale_matrix.empty()) continue;

    const Vector column = model.triangle.solve(half_way);
    for (std::size_t i = 0; i <= j; ++i) {
      const Wide scale = model.squared_scale() * column[i];
      const Wide covariance = !std::isinf(ratio) ? ratio * scale : i == j ? infinity : undefined;
      found.scale_matrix[i * features + j] = found.scale_matrix[j * features + i] = scale;
      found.covariance[i * features + j] = found.covariance[j * features + i] = covariance;
    }
  }
}

// r^2 / n, or zero for an exact fit.
Wide noise_variance_of(const Model& model, Element state) {
  const Vector coefficients = model.triangle.mean();
  const Vector norms = model.triangle.column_norms();
  Wide squared_size = norms.back() * norms.back();
  for (std::size_t j = 0; j < coefficients.size(); ++j) squared_size += std::pow(norms[j] * coefficients[j], 2);
  const Wide r = model.triangle.residual();
  return r > exact_fit_epsilons * epsilon_of(state) * std::sqrt(squared_size) ? r * r / model.tally.rows : 0;
}

}  // namespace

Described described(Model model, std::int64_t id, Element state, const Describing& what) {
  const std::size_t features = model.triangle.features();
  const Vector vector(features, undefined);
  const Vector matrix(what.out.scale_matrix.given() || what.out.covariance.given() ? features * features : 0,
                      undefined);
  Described found{id == -1 ? Status::new_key : Status::unidentified, vector, vector, matrix, matrix};
  if (what.by_likelihood) model.prior = least_squares_terms;
  if (!model.identified(state)) return found;

  const Tally& tally = model.tally;
  if (id != -1)
    found.status = tally.latest_rejected != 0 ? Status::invalid_data
                   : tally.not_converged != 0 ? Status::not_converged
                                              : Status::ok;
  found.mean = model.triangle.mean();
  if (what.out.standard_error.given() || !matrix.empty()) describe_spread(model, found);
  found.log_evidence = model.log_evidence();
  if (model.prior.iterated) return found;
  found.noise_sd = std::sqrt(model.squared_scale());
  found.dof = model.dof();
  if (!what.by_likelihood) return found;
  // The log likelihood is  -(n / 2) (log(2 pi v) + 1) + (1 / 2) sum of count * log(weight),  at the variance v.
  found.noise_variance = noise_variance_of(model, state);
  const Wide per_row = -(std::log(2 * std::numbers::pi_v<Wide> * found.noise_variance) + 1) / 2;
  found.log_likelihood = tally.rows * per_row + tally.log_weights / 2;
  return found;
}

void ReferenceBatch::describe(const Describing& what) const {
  const Description& out = what.out;
  const int features = records().features();
  for (std::int64_t entry = 0; entry < (what.ids.given() ? what.ids.shape[0] : models()); ++entry) {
    const std::int64_t id = index_or(what.ids, entry, entry);
    const Described found = described(load(id), id, records().state, what);
    for (int i = 0; i < features; ++i) {
      put_wide(out.mean, found.mean[i], entry, i);
      put_wide(out.standard_error, found.standard_error[i], entry, i);
    }
    for (int k = 0; k < std::ssize(found.covariance); ++k) {
      put_wide(out.covariance, found.covariance[k], entry, k / features, k % features);
      put_wide(out.scale_matrix, found.scale_matrix[k], entry, k / features, k % features);
    }
    put_wide(out.noise_sd, found.noise_sd, entry);
    put_wide(out.dof, found.dof, entry);
    put_wide(out.log_evidence, found.log_evidence, entry);
    put_wide(what.noise_variance, found.noise_variance, entry);
    put_wide(what.log_likelihood, found.log_likelihood, entry);
    put_real(out.rows, records().tally(id).rows, entry);
    put_count(out.rejected_rows, records().tally(id).rejected_rows, entry);
    put_status(out.status, found.status, entry);
  }
}

}  // namespace manybayes::kernels::reference
