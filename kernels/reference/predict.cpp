#include <algorithm>
#include <cmath>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/distributions.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/predictor.hpp"

namespace manybayes::kernels::reference {
namespace {

// A product in which an infinite factor outweighs a zero one.
Wide times(Wide a, Wide b) { return std::isinf(a) || std::isinf(b) ? infinity : a * b; }

}  // namespace

Wide Prediction::at(Wide t) const { return scale == 0 || t == 0 ? mean : mean + t * scale; }

Wide Prediction::log_density(Wide y) const {
  const Wide deviation = y - mean;
  if (std::isnan(deviation)) return undefined;
  if (std::isinf(scale)) return -infinity;
  if (scale == 0) return deviation == 0 ? infinity : -infinity;
  return student_t_log_density(deviation / scale, dof) - std::log(scale);
}

Wide Prediction::exceedance(Wide threshold) const {
  if (std::isnan(threshold - mean)) return undefined;
  if (scale == 0 || std::isinf(threshold)) return mean > threshold ? 1 : 0;
  return student_t_upper_tail((threshold - mean) / scale, dof);
}

Predictor::Predictor(const Model& model, std::int64_t id, Element state, const Predictions& out,
                     const PredictOptions& options)
    : model_(model),
      identified_(model.identified(state)),
      status_(identified_ ? Status::ok : Status::unidentified),
      out_(out),
      plug_in_(options.plug_in),
      mean_(model.triangle.mean()) {
  if (id == -1) status_ = Status::new_key;
  if (!identified_) return;
  if (out.lower.given() || out.upper.given()) unit_half_width_ = student_t_half_width(options.level, model.dof());
  if (out.quantile.given()) unit_quantile_ = student_t_quantile(options.quantile, 1.0L - options.quantile, model.dof());
}

Prediction Predictor::at(const Queries& queries, std::int64_t row) const {
  Vector x(model_.triangle.features());
  for (int j = 0; j < model_.triangle.features(); ++j) x[j] = real_at(queries.x, row, j);
  const Wide weight = real_or_one(queries.weights, row);
  if (!std::ranges::all_of(x, fits_a_double) || !fits_a_double(weight) || weight < 0) {
    return {.status = Status::invalid_data};
  }
  if (!identified_) return {.status = status_};

  const Vector v = model_.triangle.solve_transposed(x);
  const Wide mean = dot(x, mean_);
  const Wide h = plug_in_ ? 0 : dot(v, v);
  if (!fits_a_double(mean) || !fits_a_double(h)) return {.status = Status::invalid_data};

  const Wide epistemic = model_.squared_scale() * h;
  const Wide aleatoric = weight > 0 ? model_.squared_scale() / weight : infinity;
  return {.mean = mean,
          .scale = std::sqrt(epistemic + aleatoric),
          .dof = model_.dof(),
          .epistemic_variance = plug_in_ ? 0 : times(model_.variance_ratio(), epistemic),
          .aleatoric_variance = times(model_.variance_ratio(), aleatoric),
          .status = status_};
}

void Predictor::put(const Queries& queries, std::int64_t row) const {
  const Prediction prediction = at(queries, row);
  const auto put_one = [row](const Array& array, Wide value) { put_real(array, static_cast<double>(value), row); };
  put_one(out_.mean, prediction.mean);
  put_one(out_.variance, prediction.epistemic_variance + prediction.aleatoric_variance);
  put_one(out_.epistemic_variance, prediction.epistemic_variance);
  put_one(out_.aleatoric_variance, prediction.aleatoric_variance);
  put_one(out_.lower, prediction.at(-unit_half_width_));
  put_one(out_.upper, prediction.at(unit_half_width_));
  put_one(out_.quantile, prediction.at(unit_quantile_));
  if (out_.log_density.given()) put_one(out_.log_density, prediction.log_density(real_at(queries.y, row)));
  if (out_.exceedance.given()) put_one(out_.exceedance, prediction.exceedance(real_at(queries.thresholds, row)));
  put_status(out_.status, prediction.status, row);
}

void ReferenceBatch::predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const {
  for (const auto& [id, own_rows] : rows_by_model(queries.groups, queries.x.shape[0])) {
    const Model model = load(id);
    const Predictor predictor(model, id, records().state, out, options);
    for (const std::int64_t row : own_rows) predictor.put(queries, row);
  }
}

}  // namespace manybayes::kernels::reference
