#include <iostream>
#include <manybayes/manybayes.hpp>
#include <vector>

namespace mb = manybayes;

int main() {
  // Sales against an intercept and a discount, in two stores. Rows may come in any order.
  const std::vector<double> x = {1, 0, 1, 0, 1, 1, 1, 2}, sales = {10, 20, 12, 14};
  const std::vector<int> store = {0, 1, 0, 0};

  const auto prior = mb::Prior::normal({.mean = {15, 0}, .covariance = {100}, .noise_variance = 1});
  mb::Posterior posterior(mb::Context::automatic(), /*models=*/2, prior);
  posterior.fit({.x = {x.data(), {4, 2}}, .y = sales, .groups = mb::Groups::ids(store)});

  // Each store at a discount of 3. Store 1 has never had a discount, and its interval says so.
  const std::vector<double> queries = {1, 3, 1, 3};
  std::vector<double> mean(2), lower(2), upper(2);
  posterior.predict({.x = {queries.data(), {2, 2}}}, {.mean = mean, .lower = lower, .upper = upper});
  for (std::size_t i = 0; i < 2; ++i) std::cout << mean[i] << " in [" << lower[i] << ", " << upper[i] << "]\n";
}
