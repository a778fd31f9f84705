// Turns a prediction's probabilities into intervals of the standard Normal.
#include "kernels/math/request.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <numbers>

namespace manybayes::kernels {

Interval interval_of(double level, double tails) {
  return {level, tails,
          std::numbers::sqrt2 * (level < tails ? boost::math::erf_inv(level) : boost::math::erfc_inv(tails))};
}

Request request_of(const Predicting& what) {
  const PredictOptions& options = what.options;
  Request request{.quantile_is_lower = options.quantile < 0.5, .plug_in = options.plug_in};
  if (wants_interval(what.out)) request.interval = interval_of(options.level, 1 - options.level);
  if (what.loss) {
    const auto [cheap, dear] = std::minmax(what.loss->above, what.loss->below);
    const double both = cheap + dear;
    request.to_quantile = interval_of((dear - cheap) / both, 2 * cheap / both);
    request.quantile_is_lower = what.loss->below < what.loss->above;
    request.expected_cost = what.expected_cost;
    request.cost_per_unit = both;
  } else if (what.out.quantile.given()) {
    const double tails = 2 * std::min(options.quantile, 1 - options.quantile);
    request.to_quantile = interval_of(1 - tails, tails);
  }
  return request;
}

}  // namespace manybayes::kernels
