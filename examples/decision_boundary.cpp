// One input and a binary outcome. With few rows the plug-in curve is too sure of itself: the posterior average is
// flatter, its band is wide, and the input at which the outcomes are equally likely is known only to an interval.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <manybayes/manybayes.hpp>
#include <vector>

namespace mb = manybayes;

namespace {

std::vector<double> with_intercept(const std::vector<double>& inputs) {
  std::vector<double> x;
  for (const double input : inputs) x.insert(x.end(), {1, input});
  return x;
}

}  // namespace

int main() {
  const std::vector<double> hours = {0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7, 7.5, 8};
  const std::vector<double> passed = {0, 0, 0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1};
  const std::vector<double> x = with_intercept(hours);
  mb::Posterior posterior(mb::Context::automatic(), 1, mb::Prior::logistic({.mean = {0, 0}, .covariance = {100}}));
  posterior.fit({.x = {x.data(), {hours.size(), 2}}, .y = passed});

  const std::vector<double> grid = {0, 2, 4, 6, 8, 10};
  const std::vector<double> grid_x = with_intercept(grid);
  const mb::Queries queries{.x = {grid_x.data(), {grid.size(), 2}}};
  std::vector<double> plug_in(grid.size());
  std::vector<double> average(grid.size());
  std::vector<double> lower(grid.size());
  std::vector<double> upper(grid.size());
  posterior.predict(queries, {.mean = plug_in}, {.plug_in = true});
  posterior.predict(queries, {.mean = average, .lower = lower, .upper = upper});
  bool flatter = true;
  fmt::print("hours  plug-in  average  95% band\n");
  for (std::size_t i = 0; i < grid.size(); ++i) {
    fmt::print("{:5}  {:7.3f}  {:7.3f}  {:.3f} to {:.3f}\n", grid[i], plug_in[i], average[i], lower[i], upper[i]);
    flatter = flatter && std::abs(average[i] - 0.5) < std::abs(plug_in[i] - 0.5);
  }

  // The boundary is a ratio of the coefficients, so its interval comes from draws.
  constexpr std::size_t draws = 10'000;
  std::vector<double> coefficients(2 * draws);
  posterior.sample({.coefficients = {coefficients.data(), {1, draws, 2}}}, {.random = {.seed = 0}});
  std::vector<double> boundaries(draws);
  for (std::size_t i = 0; i < draws; ++i) boundaries[i] = -coefficients[2 * i] / coefficients[2 * i + 1];
  std::ranges::sort(boundaries);
  const double earliest = boundaries[draws / 40];
  const double latest = boundaries[draws - draws / 40];
  fmt::print("Even odds at {:.1f} hours, with a 95% interval of {:.1f} to {:.1f}\n", boundaries[draws / 2], earliest,
             latest);
  return flatter && earliest < 3 && latest > 5 ? 0 : 1;
}
