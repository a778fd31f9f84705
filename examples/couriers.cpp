// Two couriers have each been seen once, taking 15 and 20 minutes. Maximum likelihood concludes that they never vary.
// The Bayesian forecast of their next delivery is honestly wide.
#include <fmt/format.h>

#include <array>
#include <manybayes/manybayes.hpp>

namespace mb = manybayes;

int main() {
  const std::array<double, 2> ones = {1, 1};
  const std::array<double, 2> minutes = {15, 20};
  const mb::View<const mb::Real, 2> intercept(ones.data(), {2, 1});
  mb::Summary couriers(mb::Context::automatic(), /*models=*/2, /*features=*/1);
  couriers.update({.x = intercept, .y = minutes});

  std::array<double, 2> estimate{}, variance{};
  couriers.maximum_likelihood({.coefficients = {estimate.data(), {2, 1}}, .noise_variance = variance});

  // Couriers take about 20 minutes. One varies by some 3 minutes from day to day, and they differ by twice that.
  const auto prior = mb::Prior::normal_inverse_gamma({.mean = {20}, .covariance = {4}, .shape = 2, .scale = 18});
  std::array<double, 2> mean{}, lower{}, upper{};
  couriers.condition(prior).predict({.x = intercept}, {.mean = mean, .lower = lower, .upper = upper});

  bool as_claimed = true;
  for (const int courier : {0, 1}) {
    fmt::print("Seen once at {} minutes. Maximum likelihood: {:.1f}, with variance {:.1f}. ", minutes[courier],
               estimate[courier], variance[courier]);
    fmt::print("Bayes: {:.1f}, and 95% from {:.1f} to {:.1f}.\n", mean[courier], lower[courier], upper[courier]);
    // One delivery each cannot even tell the two apart.
    const double others_time = minutes[1 - courier];
    as_claimed = as_claimed && variance[courier] == 0 && lower[courier] < others_time && others_time < upper[courier];
  }
  if (!as_claimed) fmt::print("That is not what this example claims.\n");
  return as_claimed ? 0 : 1;
}
