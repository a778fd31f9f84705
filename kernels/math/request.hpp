// What the second stage of a prediction needs that is the same for all its rows.
#pragma once

#include "kernels/interface/prediction.hpp"
#include "kernels/math/student_t.hpp"

namespace manybayes::kernels {

/// What a call asks of every forecast, beside its `Predictions`. The host works it out once.
struct Request {
  Interval interval = {};
  /// The quantile is the lower end of this interval, or else the upper.
  Interval to_quantile = {};
  bool quantile_is_lower = false;
  bool plug_in = false;
  /// Of the quantile, under its `QuantileLoss`.
  Array expected_cost = {};
  /// That loss's two costs, added.
  double cost_per_unit = 0;
};

/// `tails` is 1 - level, with all its digits.
Interval interval_of(double level, double tails);

Request request_of(const Predicting& what);

constexpr bool wants_interval(const Predictions& out) { return out.lower.given() || out.upper.given(); }

constexpr bool wants_quantile(const Predictions& out, const Request& request) {
  return out.quantile.given() || request.expected_cost.given();
}

constexpr bool wants_density(const Predictions& out, const Request& request) {
  return out.log_density.given() || out.exceedance.given() || request.expected_cost.given();
}

/// Whether anything is asked for that the moments do not give.
constexpr bool wants_distribution(const Predictions& out, const Request& request) {
  return wants_interval(out) || wants_quantile(out, request) || wants_density(out, request);
}

}  // namespace manybayes::kernels
