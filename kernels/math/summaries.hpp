// The scalar formulas that turn a backend's triangular solves into what `describe` and `predict` report.
#pragma once

#include <cstdint>

#include "kernels/interface/record.hpp"
#include "kernels/math/request.hpp"
#include "kernels/math/student_t.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// A model's posterior for its noise. Both are NaN if the model is unidentified, and so is all that follows from them.
struct Noise {
  double squared_scale = not_a_number;
  double dof = not_a_number;
  bool converged = true;

  [[nodiscard]] constexpr bool identified() const { return dof > 0; }

  /// The variance of a Student-t with this dof and the given squared scale.
  [[nodiscard]] constexpr double variance_of(double squared) const {
    if (dof == infinity) return squared;
    return dof <= 2 ? infinity : squared * (dof / (dof - 2));
  }
};

/// The last column of a packed triangle whose entries lie `stride` apart.
template <class Value>
struct ResponseColumn {
  const Value* triangle = nullptr;
  int order = 0;
  Element state = Element::float64;
  int stride = 1;

  [[nodiscard]] constexpr double residual() const { return triangle[(triangle_size(order) - 1) * stride]; }

  /// Whether it is below `StateLimits::smallest_square` without being zero.
  [[nodiscard]] MANYBAYES_PORTABLE bool underflows() const {
    bool zero = true;
    double square = 0;
    MANYBAYES_NOT_UNROLLED
    for (int i = 0; i < order; ++i) {
      const double entry = triangle[packed_index(order, i, order - 1) * stride];
      zero = zero && entry == 0;
      square += entry * entry;
    }
    return !zero && square < limits_of(state).smallest_square;
  }
};

/// `singular` is the verdict on U.
template <class Value>
MANYBAYES_PORTABLE Noise noise_of(const Tally& tally, const PriorTerms& prior, const ResponseColumn<Value>& response,
                                  bool singular) {
  if (singular) return {};
  const double r = response.residual();
  const double smallest = limits_of(response.state).smallest_square;
  if (2 * prior.scale + prior.noise_variance < smallest && r * r < smallest && response.underflows()) return {};
  if (prior.noise_known()) return {prior.noise_variance, infinity, tally.not_converged == 0};
  const double dof = 2 * prior.shape + (tally.rows - prior.flat_directions) + tally.extra_dof;
  return dof > 0 ? Noise{(2 * prior.scale + r * r) / dof, dof} : Noise{};
}

/// `log_determinant` is log|U|.
MANYBAYES_PORTABLE double log_evidence(const Tally& tally, const PriorTerms& prior, double r, double log_determinant) {
  constexpr double log_two_pi = 1.8378770664093454836;
  if (tally.rows == 0) return 0 * prior.log_determinant;  // Exactly 0, where the determinants would only nearly cancel.
  if (prior.iterated) return tally.log_weights + 0 * prior.log_determinant;
  const double half_rows = tally.rows / 2;
  const double half_square = r * r / 2;
  const double common = tally.log_weights / 2 - half_rows * log_two_pi + (prior.log_determinant - log_determinant);
  if (prior.noise_known()) return common - half_rows * prior.log_noise_variance - half_square / prior.noise_variance;
  if (std::isnan(common)) return common;
  if (prior.inner_scale > 0) {
    const double gained = half_rows + tally.extra_dof / 2;
    return common - prior.shape * std::log(half_square / prior.inner_scale) - gained * std::log(half_square) +
           log_gamma_ratio(prior.shape, gained);
  }
  return common - prior.shape * std::log1p(half_square / prior.scale) -
         half_rows * std::log(prior.scale + half_square) + log_gamma_ratio(prior.shape, half_rows);
}

/// Writes the scalars of entry `i`, which describes `model`. `log_determinant` is read only for the evidence.
MANYBAYES_PORTABLE void put_scalars(const Description& out, std::int64_t i, std::int64_t model, const Tally& tally,
                                    const PriorTerms& prior, const Noise& noise, double r, double log_determinant) {
  if (out.noise_sd.given()) put_real(out.noise_sd, prior.iterated ? not_a_number : std::sqrt(noise.squared_scale), i);
  put_real(out.dof, prior.iterated ? not_a_number : noise.dof, i);
  if (out.log_evidence.given()) {
    put_real(out.log_evidence, noise.identified() ? log_evidence(tally, prior, r, log_determinant) : not_a_number, i);
  }
  put_real(out.rows, tally.rows, i);
  put_count(out.rejected_rows, tally.rejected_rows, i);
  const Status status = model < 0                    ? Status::new_key
                        : !noise.identified()        ? Status::unidentified
                        : tally.latest_rejected != 0 ? Status::invalid_data
                        : tally.not_converged != 0   ? Status::not_converged
                                                     : Status::ok;
  put_status(out.status, status, i);
}

/// Writes all that follows from entry (j, k) of (U'U)^-1, for j <= k: the standard error, and both matrices.
MANYBAYES_PORTABLE void put_spread(const Description& out, std::int64_t i, int j, int k, const Noise& noise,
                                   double inverse_precision) {
  const double scale = noise.squared_scale * inverse_precision;
  if (j == k && out.standard_error.given()) {  // Two roots, as the product can overflow where its root does not.
    put_real(out.standard_error, std::sqrt(noise.squared_scale) * std::sqrt(inverse_precision), i, j);
  }
  put_real(out.scale_matrix, scale, i, j, k);
  put_real(out.scale_matrix, scale, i, k, j);
  if (!out.covariance.given()) return;
  const double covariance = j != k && noise.dof <= 2 ? not_a_number : noise.variance_of(scale);
  put_real(out.covariance, covariance, i, j, k);
  put_real(out.covariance, covariance, i, k, j);
}

/// What a call needs of the Student-t with unit scale. It depends on the dof alone.
struct UnitForecast {
  double half_width = not_a_number;
  double quantile = not_a_number;
  double log_peak = not_a_number;
};

/// What all the queries of one model share.
struct Forecast {
  Noise noise;
  Status status = Status::ok;
  UnitForecast unit = {};
};

constexpr Status forecast_status(std::int64_t model, const Noise& noise) {
  if (model < 0) return Status::new_key;
  return !noise.identified() ? Status::unidentified : noise.converged ? Status::ok : Status::not_converged;
}

MANYBAYES_PORTABLE Forecast forecast_of(std::int64_t model, const Noise& noise, const Predictions& out,
                                        const Request& request) {
  Forecast forecast{noise, forecast_status(model, noise)};
  if (!noise.identified()) return forecast;
  // A loop, so that a kernel holds one copy of the search.
  const int end = wants_quantile(out, request) ? 2 : 1;
  MANYBAYES_NOT_UNROLLED
  for (int i = wants_interval(out) ? 0 : 1; i < end; ++i) {
    const double width = student_half_width(i == 0 ? request.interval : request.to_quantile, noise.dof);
    if (i == 0) forecast.unit.half_width = width;
    if (i == 1) forecast.unit.quantile = request.quantile_is_lower ? -width : width;
  }
  if (wants_density(out, request)) forecast.unit.log_peak = student_log_peak(noise.dof);
  return forecast;
}

/// How far from the mean `t` scales are. A spike has no reach, and the median none even at an infinite scale.
constexpr double reach_of(double t, double scale) { return scale == 0 || t == 0 ? 0 : t * scale; }

/// Writes all that needs the whole distribution. An exact fit under a flat prior has no scale at all: its density is a
/// spike at the mean.
MANYBAYES_PORTABLE void put_distribution(const Queries& queries, const Predictions& out, std::int64_t row,
                                         const UnitForecast& unit, double dof, double mean, double scale,
                                         const Request& request) {
  put_real(out.lower, mean - reach_of(unit.half_width, scale), row);
  put_real(out.upper, mean + reach_of(unit.half_width, scale), row);
  put_real(out.quantile, mean + reach_of(unit.quantile, scale), row);
  if (request.expected_cost.given()) {
    const double moment = student_tail_moment(unit.quantile, dof, unit.log_peak);
    put_real(request.expected_cost, moment == infinity ? infinity : request.cost_per_unit * moment * scale, row);
  }
  if (out.exceedance.given()) {
    const double gap = real_at(queries.thresholds, row) - mean;
    const double t = std::fabs(gap) == infinity ? gap : gap == 0 && scale == 0 ? infinity : gap / scale;
    put_real(out.exceedance, student_upper_tail(t, dof, unit.log_peak), row);
  }
  if (out.log_density.given()) {
    const double miss = real_at(queries.y, row) - mean;
    const bool out_of_reach = std::fabs(miss) == infinity;  // Even of an infinite scale.
    const double drop = miss == 0 ? 0 : out_of_reach ? infinity : student_log_drop(miss / scale, dof);
    put_real(out.log_density, drop == infinity ? -infinity : unit.log_peak - std::log(scale) - drop, row);
  }
}

/// Writes the results of one query row, from `mean = v'z` and `leverage = v'v`, where U'v = x.
///
/// A bad x is known by their not being finite. So for an unidentified model, solve with zero in place of each
/// reciprocal pivot: that makes both zero for a good x, and NaN for a bad one.
MANYBAYES_PORTABLE void put_prediction(const Queries& queries, const Predictions& out, std::int64_t row,
                                       const Forecast& forecast, double mean, double leverage, const Request& request) {
  const double weight = real_or_one(queries.weights, row);
  const bool valid = std::isfinite(mean) && std::isfinite(leverage) && weight >= 0 && weight < infinity;
  put_status(out.status, valid ? forecast.status : Status::invalid_data, row);

  const bool answered = valid && forecast.noise.identified();
  const Noise noise = answered ? forecast.noise : Noise{};
  if (!answered) mean = not_a_number;
  const double epistemic = noise.squared_scale * (request.plug_in ? 0 : leverage);
  const double aleatoric = answered && weight == 0 ? infinity : noise.squared_scale / weight;
  put_real(out.mean, mean, row);
  if (out.variance.given()) put_real(out.variance, noise.variance_of(epistemic + aleatoric), row);
  if (out.epistemic_variance.given()) {
    put_real(out.epistemic_variance, request.plug_in ? epistemic : noise.variance_of(epistemic), row);
  }
  if (out.aleatoric_variance.given()) put_real(out.aleatoric_variance, noise.variance_of(aleatoric), row);
  if (!wants_distribution(out, request)) return;
  double scale = std::sqrt(epistemic + aleatoric);
  if (weight > 0 && (scale == infinity || scale < 1e-150)) {  // The variance can be out of range where its root is not.
    scale = std::sqrt(noise.squared_scale) * std::sqrt((request.plug_in ? 0 : leverage) + 1 / weight);
  }
  put_distribution(queries, out, row, forecast.unit, noise.dof, mean, scale, request);
}

}  // namespace manybayes::kernels
