#include <algorithm>
#include <cmath>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/distributions.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::kernels::reference {
namespace {

struct Prediction {
  Wide mean = undefined;
  Wide epistemic_variance = undefined;
  Wide aleatoric_variance = undefined;
  Wide half_width = undefined;
  Wide log_density = undefined;
  Status status = Status::ok;
};

void put(const Predictions& out, const Prediction& prediction, std::int64_t row) {
  const auto put_one = [row](const Array& array, Wide value) { put_real(array, static_cast<double>(value), row); };
  put_one(out.mean, prediction.mean);
  put_one(out.variance, prediction.epistemic_variance + prediction.aleatoric_variance);
  put_one(out.epistemic_variance, prediction.epistemic_variance);
  put_one(out.aleatoric_variance, prediction.aleatoric_variance);
  put_one(out.lower, prediction.mean - prediction.half_width);
  put_one(out.upper, prediction.mean + prediction.half_width);
  put_one(out.log_density, prediction.log_density);
  put_status(out.status, prediction.status, row);
}

bool fits_a_double(Wide value) { return std::isfinite(static_cast<double>(value)); }

// A product in which an infinite factor outweighs a zero one.
Wide times(Wide a, Wide b) { return std::isinf(a) || std::isinf(b) ? infinity : a * b; }

Wide log_density(Wide deviation, Wide scale, Wide dof) {
  if (std::isnan(deviation)) return undefined;
  if (std::isinf(scale)) return -infinity;
  if (scale == 0) return deviation == 0 ? infinity : -infinity;
  return student_t_log_density(deviation / scale, dof) - std::log(scale);
}

// With h = |U^-T x|^2, a new observation is Student-t about x'mean, with the squared scale s^2 (h + 1 / weight).
class Predictor {
 public:
  Predictor(const Model& model, Element state, const Predictions& out, const PredictOptions& options)
      : model_(model), identified_(model.identified(state)), plug_in_(options.plug_in), mean_(model.triangle.mean()) {
    if (identified_ && (out.lower.given() || out.upper.given())) {
      unit_half_width_ = student_t_half_width(options.level, model.dof());
    }
  }

  [[nodiscard]] Prediction at(const Queries& queries, std::int64_t row) const {
    Vector x(model_.triangle.features());
    for (int j = 0; j < model_.triangle.features(); ++j) x[j] = real_at(queries.x, row, j);
    const Wide weight = real_or_one(queries.weights, row);
    const Wide y = queries.y.given() ? real_at(queries.y, row) : undefined;
    if (!std::ranges::all_of(x, fits_a_double) || !fits_a_double(weight) || weight < 0) {
      return {.status = Status::invalid_data};
    }
    if (!identified_) return {.status = Status::unidentified};

    const Vector v = model_.triangle.solve_transposed(x);
    const Wide mean = dot(x, mean_);
    const Wide h = plug_in_ ? 0 : dot(v, v);
    if (!fits_a_double(mean) || !fits_a_double(h)) return {.status = Status::invalid_data};

    const Wide epistemic = model_.squared_scale() * h;
    const Wide aleatoric = weight > 0 ? model_.squared_scale() / weight : infinity;
    const Wide scale = std::sqrt(epistemic + aleatoric);
    return {.mean = mean,
            .epistemic_variance = plug_in_ ? 0 : times(model_.variance_ratio(), epistemic),
            .aleatoric_variance = times(model_.variance_ratio(), aleatoric),
            .half_width = scale > 0 ? times(unit_half_width_, scale) : 0,
            .log_density = log_density(y - mean, scale, model_.dof())};
  }

 private:
  const Model& model_;
  bool identified_;
  bool plug_in_;
  Vector mean_;
  Wide unit_half_width_ = undefined;
};

}  // namespace

void ReferenceBatch::predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const {
  for (const auto& [id, own_rows] : rows_by_model(queries.groups, queries.x.shape[0])) {
    const Model model = load(id);
    const Predictor predictor(model, records().state, out, options);
    for (const std::int64_t row : own_rows) {
      Prediction prediction = predictor.at(queries, row);
      if (id == -1 && prediction.status != Status::invalid_data) prediction.status = Status::new_key;
      put(out, prediction, row);
    }
  }
}

}  // namespace manybayes::kernels::reference
