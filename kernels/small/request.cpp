#include "kernels/small/request.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <numbers>

#include "manybayes/decisions.hpp"

namespace manybayes::kernels {
namespace {

Interval interval_of(double level, double tails) {
  return {level, tails,
          std::numbers::sqrt2 * (level < tails ? boost::math::erf_inv(level) : boost::math::erfc_inv(tails))};
}

}  // namespace

Request request_of(const Predictions& out, const PredictOptions& options) {
  Request request{.quantile_is_lower = options.quantile < 0.5, .plug_in = options.plug_in};
  if (wants_interval(out)) request.interval = interval_of(options.level, 1 - options.level);
  if (out.quantile.given()) {
    const double tails = 2 * std::min(options.quantile, 1 - options.quantile);
    request.to_quantile = interval_of(1 - tails, tails);
  }
  return request;
}

DecisionRequest request_of(const Decisions& out, const Loss& loss) {
  if (loss.kind == Loss::Kind::squared) {
    return {{.mean = out.value, .variance = out.expected_cost, .status = out.status}, {}};
  }
  const double both = loss.too_much + loss.too_little;
  const auto [cheap, dear] = std::minmax(loss.too_much, loss.too_little);
  return {{.status = out.status, .quantile = out.value},
          {.to_quantile = interval_of((dear - cheap) / both, 2 * cheap / both),
           .quantile_is_lower = loss.too_little < loss.too_much,
           .expected_cost = out.expected_cost,
           .cost_per_unit = both}};
}

}  // namespace manybayes::kernels
