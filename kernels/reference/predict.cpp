// Projects queries, and finishes those of linear models.
#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/distributions.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/predictor.hpp"
#include "kernels/reference/rows.hpp"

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

Predictor::Predictor(const Model& model, std::int64_t id, Element state, const Predicting& what)
    : model_(model),
      what_(what),
      identified_(model.identified(state)),
      status_(model.answer_status(id, identified_)),
      mean_(model.triangle.mean()) {
  if (!identified_) return;
  const PredictOptions& options = what.options;
  if (what.out.lower.given() || what.out.upper.given()) {
    unit_half_width_ = student_t_half_width(options.level, model.dof());
  }
  if (what.loss) {
    unit_quantile_ = student_t_quantile(what.loss->below, what.loss->above, model.dof());
  } else if (what.out.quantile.given()) {
    unit_quantile_ = student_t_quantile(options.quantile, 1.0L - options.quantile, model.dof());
  }
}

Prediction Predictor::project(std::int64_t row) const {
  const Queries& queries = what_.queries;
  const Vector x = row_of(queries.x, row);
  const Wide weight = real_or_one(queries.weights, row);
  if (!std::ranges::all_of(x, fits_a_double) || !fits_a_double(weight) || weight < 0) {
    return {.status = Status::invalid_data};
  }
  if (!identified_) return {.status = status_};

  const Vector v = model_.triangle.solve_transposed(x);
  const Wide mean = dot(x, mean_);
  const Wide h = what_.options.plug_in ? 0 : dot(v, v);
  if (!fits_a_double(mean) || !fits_a_double(h)) return {.status = Status::invalid_data};

  const Wide epistemic = model_.squared_scale() * h;
  const Wide aleatoric = weight > 0 ? model_.squared_scale() / weight : infinity;
  return {.mean = mean,
          .scale = std::sqrt(epistemic + aleatoric),
          .dof = model_.dof(),
          .epistemic_variance = what_.options.plug_in ? 0 : times(model_.variance_ratio(), epistemic),
          .aleatoric_variance = times(model_.variance_ratio(), aleatoric),
          .status = status_};
}

// At the best t, the expected loss for unit scale is (above + below) density(t) (dof + t^2) / (dof - 1).
Wide Predictor::expected_cost(const QuantileLoss& loss, const Prediction& prediction) const {
  const Wide dof = prediction.dof;
  const Wide t = unit_quantile_;
  if (std::isnan(prediction.mean)) return undefined;
  if (dof <= 1) return infinity;
  const Wide moment = std::exp(student_t_log_density(t, dof)) * (std::isinf(dof) ? 1 : (dof + t * t) / (dof - 1));
  return (Wide{loss.above} + loss.below) * moment * prediction.scale;
}

Finished Predictor::finish(const Prediction& prediction, std::int64_t row) const {
  Finished found{prediction.status,
                 prediction.mean,
                 prediction.epistemic_variance,
                 prediction.aleatoric_variance,
                 prediction.at(-unit_half_width_),
                 prediction.at(unit_half_width_),
                 prediction.at(unit_quantile_)};
  if (what_.out.log_density.given()) found.log_density = prediction.log_density(real_at(what_.queries.y, row));
  if (what_.out.exceedance.given()) found.exceedance = prediction.exceedance(real_at(what_.queries.thresholds, row));
  if (what_.loss) found.expected_cost = expected_cost(*what_.loss, prediction);
  return found;
}

void Finished::put(const Predicting& what, std::int64_t row) const {
  const Predictions& out = what.out;
  put_wide(out.mean, mean, row);
  put_wide(out.variance, variance(), row);
  put_wide(out.epistemic_variance, epistemic_variance, row);
  put_wide(out.aleatoric_variance, aleatoric_variance, row);
  put_wide(out.lower, lower, row);
  put_wide(out.upper, upper, row);
  put_wide(out.quantile, quantile, row);
  put_wide(out.log_density, log_density, row);
  put_wide(out.exceedance, exceedance, row);
  put_wide(what.expected_cost, expected_cost, row);
  put_count(what.action, action, row);
  put_status(out.status, status, row);
}

void ReferenceBatch::predict(const Predicting& what) const {
  const std::optional<Link> link = what.likelihood.iterated() ? std::optional(Link(what)) : std::nullopt;
  for (const auto& [id, own_rows] : rows_by_model(what.queries.groups, what.queries.x.shape[0])) {
    const Model model = load(id);
    const Predictor predictor(model, id, records().state, what);
    for (const std::int64_t row : own_rows) {
      const Prediction prediction = predictor.project(row);
      (link ? link->finish(prediction, row) : predictor.finish(prediction, row)).put(what, row);
    }
  }
}

}  // namespace manybayes::kernels::reference
