// The second half of a prediction for a family that iterates: from the distribution of x'w to all that was asked for.
#pragma once

#include <cstdint>

#include "kernels/math/actions.hpp"
#include "kernels/math/forecasts/chances.hpp"
#include "kernels/math/forecasts/counts.hpp"
#include "kernels/math/forecasts/heavy_tails.hpp"
#include "kernels/math/request.hpp"

namespace manybayes::kernels {

/// The first half's results, one for each query row.
struct Predictors {
  double* means = nullptr;
  double* variances = nullptr;
  Status* statuses = nullptr;

  [[nodiscard]] constexpr Predictions as_outputs(std::int64_t rows, Memory memory, bool plug_in) const {
    return {.mean = {means, {rows}, memory},
            .epistemic_variance = plug_in ? View<Real, 1>() : View<Real, 1>(variances, {rows}, memory),
            .status = {statuses, {rows}, memory}};
  }
};

/// A row's x'w, offset included. Both numbers are NaN if there is no answer.
struct Predictor {
  double mean;
  double sd;
  Status status;
};

/// It keeps only what it reads, since it is a kernel's argument.
class Linking {
 public:
  /// `normals` holds `what.options.draws` numbers.
  Linking(const Predicting& what, const Request& request, const Predictors& predictors, const double* normals)
      : y_(what.queries.y),
        thresholds_(what.queries.thresholds),
        offsets_(what.queries.logit_offsets),
        weights_(what.queries.weights),
        out_(what.out),
        likelihood_(what.likelihood),
        request_(request),
        loss_(what.loss.value_or(QuantileLoss())),
        choice_{what.costs, what.action, what.loss ? Array() : Array(what.expected_cost)},
        draws_(what.options.draws),
        plug_in_(what.options.plug_in),
        predictors_(predictors),
        normals_(normals),
        half_width_(request.interval.normal_half_width),
        quantile_((request.quantile_is_lower ? -1 : 1) * request.to_quantile.normal_half_width) {}

  [[nodiscard]] constexpr Outcome outcome() const { return likelihood_.outcome; }
  [[nodiscard]] constexpr bool wants_chance() const {
    return out_.mean.given() || out_.variance.given() || out_.epistemic_variance.given() ||
           out_.aleatoric_variance.given() || out_.log_density.given() || choice_.given();
  }
  [[nodiscard]] constexpr bool by_draws() const { return draws_ > 0; }

  [[nodiscard]] MANYBAYES_PORTABLE Predictor predictor(std::int64_t row) const {
    const double offset = offsets_.given() ? real_at(offsets_, row) : 0;
    const double mean = predictors_.means[row] + offset;
    const double weight = real_or_one(weights_, row);
    if (!(weight >= 0 && weight < infinity)) return {not_a_number, not_a_number, Status::invalid_data};
    if (std::isfinite(mean))
      return {mean, plug_in_ ? 0 : std::sqrt(predictors_.variances[row]), predictors_.statuses[row]};
    const bool offset_to_blame = !std::isfinite(offset) || std::isfinite(predictors_.means[row]);
    return {not_a_number, not_a_number, offset_to_blame ? Status::invalid_data : predictors_.statuses[row]};
  }

  [[nodiscard]] MANYBAYES_PORTABLE Chance chance(const Predictor& logit) const {
    if (!wants_chance() || std::isnan(logit.sd)) return {};
    return by_draws() ? chance_by_draws(logit.mean, logit.sd, normals_, draws_) : chance_of(logit.mean, logit.sd);
  }

  MANYBAYES_PORTABLE void put(std::int64_t row, const Predictor& logit, const Chance& chance) const {
    put_status(out_.status, logit.status, row);
    put_real(out_.mean, chance.of_one, row);
    put_real(out_.variance, chance.of_one * chance.of_zero, row);
    put_real(out_.epistemic_variance, chance.epistemic, row);
    put_real(out_.aleatoric_variance, chance.aleatoric, row);
    if (out_.lower.given()) put_real(out_.lower, sigmoid(logit.mean - half_width_ * logit.sd), row);
    if (out_.upper.given()) put_real(out_.upper, sigmoid(logit.mean + half_width_ * logit.sd), row);
    if (out_.quantile.given()) put_real(out_.quantile, sigmoid(logit.mean + quantile_ * logit.sd), row);
    if (out_.exceedance.given()) put_real(out_.exceedance, exceedance(logit, real_at(thresholds_, row)), row);
    if (out_.log_density.given()) put_real(out_.log_density, log_density(logit, chance, real_at(y_, row)), row);
    put_action(choice_, row, chance.of_one, chance.of_zero);
  }

  /// The whole of it, for one row.
  template <Outcome Kind>
  MANYBAYES_PORTABLE void finish(std::int64_t row) const {
    const Predictor found = predictor(row);
    if constexpr (Kind == Outcome::share) {
      put(row, found, chance(found));
    } else if (std::isnan(found.sd)) {
      put(row, found, {});
      put_real(request_.expected_cost, not_a_number, row);
    } else {
      using Outlook = std::conditional_t<Kind == Outcome::count, CountForecast, HeavyTailedForecast>;
      put_status(out_.status, found.status, row);
      put_forecast(row, Outlook(found.mean, found.sd, real_or_one(weights_, row), likelihood_.dispersion));
    }
  }

 private:
  template <class Outlook>
  MANYBAYES_PORTABLE void put_forecast(std::int64_t row, const Outlook& forecast) const {
    put_real(out_.mean, forecast.mean(), row);
    if (out_.variance.given()) put_real(out_.variance, forecast.epistemic() + forecast.aleatoric(), row);
    if (out_.epistemic_variance.given()) put_real(out_.epistemic_variance, forecast.epistemic(), row);
    if (out_.aleatoric_variance.given()) put_real(out_.aleatoric_variance, forecast.aleatoric(), row);
    if (wants_interval(out_)) {
      double lower = 0;
      double upper = 0;
      forecast.bound(request_.interval, lower, upper);
      put_real(out_.lower, lower, row);
      put_real(out_.upper, upper, row);
    }
    if (out_.exceedance.given()) put_real(out_.exceedance, forecast.above(real_at(thresholds_, row)), row);
    if (out_.log_density.given()) put_real(out_.log_density, forecast.log_density(real_at(y_, row)), row);
    if (!wants_quantile(out_, request_)) return;
    const double quantile = forecast.quantile(request_.to_quantile, request_.quantile_is_lower);
    put_real(out_.quantile, quantile, row);
    if (!request_.expected_cost.given()) return;
    const double lead = quantile - forecast.mean();
    const double overshoot = std::fabs(lead) < infinity ? forecast.overshoot(quantile) : infinity;
    const double cost = (loss_.above + loss_.below) * overshoot + (lead > 0 ? loss_.above : -loss_.below) * lead;
    put_real(request_.expected_cost, overshoot < infinity ? cost : infinity, row);
  }

  static MANYBAYES_PORTABLE double exceedance(const Predictor& logit, double threshold) {
    if (std::isnan(logit.mean + threshold)) return not_a_number;
    if (threshold <= 0 || threshold >= 1) return threshold <= 0 ? 1 : 0;
    const double lead = logit.mean - std::log(threshold / (1 - threshold));
    if (logit.sd == 0) return lead > 0 ? 1 : 0;
    return 0.5 * std::erfc(-lead / (logit.sd * std::numbers::sqrt2));
  }

  static MANYBAYES_PORTABLE double log_density(const Predictor& logit, const Chance& chance, double y) {
    if (std::isnan(logit.mean) || !(y >= 0 && y <= 1)) return not_a_number;
    const bool one_expected = logit.mean > 0;
    const double unexpected = one_expected ? 1 - y : y;
    const double expected = one_expected ? y : 1 - y;
    return (unexpected > 0 ? unexpected * (chance.exponent + std::log(chance.mantissa)) : 0) +
           (expected > 0 ? expected * std::log1p(-(one_expected ? chance.of_zero : chance.of_one)) : 0);
  }

  Array y_;
  Array thresholds_;
  Array offsets_;
  Array weights_;
  Predictions out_;
  Likelihood likelihood_;
  Request request_;
  QuantileLoss loss_;
  ActionChoice choice_;
  std::int64_t draws_;
  bool plug_in_;
  Predictors predictors_;
  const double* normals_;
  double half_width_;  // Both in standard deviations of the logit.
  double quantile_;
};

}  // namespace manybayes::kernels
