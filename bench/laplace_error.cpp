// Prints the tables of docs/logistic.md: Laplace's approximation against integration on a grid, and updates in chunks
// against one fit. It fails if a finer grid would change the integrals.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "manybayes/manybayes.hpp"

namespace {

namespace mb = manybayes;

constexpr double z95 = 1.959963984540054;

struct Row {
  double input;
  double y;
  double count;
};

/// An intercept, and with two features a slope too. The prior is N(0, prior_sd^2) for each.
struct Case {
  std::string name;
  int features;
  double prior_sd;
  std::vector<Row> rows;
};

/// Of the last coefficient, and of a 1 at the query.
struct Figures {
  std::array<double, 2> mean = {};
  std::array<double, 2> sd = {};
  double log_evidence = 0;
  double chance = 0;
  double plug_in = 0;
  double coverage = 0;
};

constexpr std::array<double, 2> query = {1, -2};

double log_sigmoid(double logit) { return std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit))); }

Figures by_laplace(const Case& problem, int chunks = 1) {
  const int features = problem.features;
  mb::Posterior posterior(mb::Context::cpu(), 1,
                          mb::Prior::logistic({.mean = std::vector<double>(features),
                                               .covariance = {problem.prior_sd * problem.prior_sd}}));
  const std::size_t each = problem.rows.size() / chunks;
  for (std::size_t first = 0; first < problem.rows.size(); first += each) {
    std::vector<double> x;
    std::vector<double> y;
    std::vector<double> counts;
    for (std::size_t i = first; i < first + each; ++i) {
      x.insert(x.end(), {1, problem.rows[i].input});
      y.push_back(problem.rows[i].y);
      counts.push_back(problem.rows[i].count);
    }
    posterior.update({.x = {x.data(), {each, features}, {2, 1}}, .y = y, .counts = counts});
  }
  Figures found;
  posterior.describe({.mean = {found.mean.data(), {1, features}},
                      .standard_error = {found.sd.data(), {1, features}},
                      .log_evidence = {&found.log_evidence, {1}}});
  const mb::Queries queries{.x = {query.data(), {1, features}}};
  posterior.predict(queries, {.mean = {&found.chance, {1}}});
  posterior.predict(queries, {.mean = {&found.plug_in, {1}}}, {.plug_in = true});
  return found;
}

/// The trapezoid rule in u, where a coefficient is its mode plus sinh(u) standard errors. The ends of Laplace's
/// interval lie half way between nodes.
Figures by_grid(const Case& problem, const Figures& laplace, int nodes_inside) {
  const double step = std::asinh(z95) / (nodes_inside + 0.5);
  const auto reach = static_cast<int>(5 / step);
  const int last = problem.features - 1;
  double total = 0;
  double squares = 0;
  Figures sums;
  for (int i = -reach; i <= reach; ++i) {
    for (int j = -reach * last; j <= reach * last; ++j) {
      const std::array<int, 2> node = {i, j};
      std::array<double, 2> w = {};
      double log_mass = -laplace.log_evidence;
      for (int k = 0; k <= last; ++k) {
        w[k] = laplace.mean[k] + laplace.sd[k] * std::sinh(node[k] * step);
        const double width = step * laplace.sd[k] * std::cosh(node[k] * step) / problem.prior_sd;
        log_mass += std::log(width / std::sqrt(2 * std::numbers::pi)) - std::pow(w[k] / problem.prior_sd, 2) / 2;
      }
      for (const Row& row : problem.rows) {
        const double logit = w[0] + w[1] * row.input;
        log_mass += row.count * (log_sigmoid(logit) - (1 - row.y) * logit);
      }
      const double mass = std::exp(log_mass);
      total += mass;
      sums.mean[last] += mass * w[last];
      squares += mass * w[last] * w[last];
      sums.chance += mass * std::exp(log_sigmoid(w[0] + w[1] * query[1]));
      sums.coverage += std::abs(node[last]) <= nodes_inside ? mass : 0;
    }
  }
  Figures exact{.log_evidence = laplace.log_evidence + std::log(total),
                .chance = sums.chance / total,
                .coverage = sums.coverage / total};
  exact.mean[last] = sums.mean[last] / total;
  exact.sd[last] = std::sqrt(squares / total - exact.mean[last] * exact.mean[last]);
  return exact;
}

/// Inputs are uniform from -2 to 2, and the true slope is 1.5.
std::vector<Row> simulated(int rows) {
  std::mt19937_64 random(rows);
  const auto uniform = [&] { return static_cast<double>(random() >> 11U) * 0x1p-53; };
  std::vector<Row> made;
  for (int i = 0; i < rows; ++i) {
    const double input = 4 * uniform() - 2;
    made.push_back({input, std::log(uniform()) < log_sigmoid(1.5 * input) ? 1.0 : 0.0, 1});
  }
  return made;
}

bool print_errors() {
  const std::vector<Row> separable = {{-2, 0, 1}, {-1, 0, 1}, {1, 1, 1}, {2, 1, 1}};
  const std::vector<Case> cases = {{"30 ones in 100", 1, 2, {{0, 0.3, 100}}}, {"3 ones in 10", 1, 2, {{0, 0.3, 10}}},
                                   {"1 one in 100", 1, 10, {{0, 0.01, 100}}}, {"0 ones in 10", 1, 2, {{0, 0, 10}}},
                                   {"0 ones in 10", 1, 10, {{0, 0, 10}}},     {"100 rows", 2, 2, simulated(100)},
                                   {"20 rows", 2, 2, simulated(20)},          {"4 separable rows", 2, 2, separable},
                                   {"4 separable rows", 2, 10, separable}};
  fmt::print(
      "| Rows | Features | Prior sd | Laplace | Exact | Exact mass in the 95% interval | Error in log evidence | "
      "P(1): plug-in | averaged | exact |\n|---|---|---|---|---|---|---|---|---|---|\n");
  bool settled = true;
  for (const Case& problem : cases) {
    const int last = problem.features - 1;
    const Figures laplace = by_laplace(problem);
    const Figures coarse = by_grid(problem, laplace, 20);
    const Figures exact = by_grid(problem, laplace, 40);
    settled = settled && std::abs(coarse.log_evidence - exact.log_evidence) < 1e-5 &&
              std::abs(coarse.chance / exact.chance - 1) < 1e-3 && std::abs(coarse.coverage - exact.coverage) < 5e-4;
    fmt::print("| {} | {} | {} | {:.2f} ± {:.2f} | {:.2f} ± {:.2f} | {:.1f}% | {:+.3f} | {:.4f} | {:.4f} | {:.4f} |\n",
               problem.name, problem.features, problem.prior_sd, laplace.mean[last], laplace.sd[last], exact.mean[last],
               exact.sd[last], 100 * exact.coverage, laplace.log_evidence - exact.log_evidence, laplace.plug_in,
               laplace.chance, exact.chance);
  }
  return settled;
}

void print_chunks() {
  fmt::print(
      "\n| 1,000 rows in | Slope, prior sd 2 | Log evidence | Slope, prior sd 10 | Log evidence "
      "|\n|---|---|---|---|---|\n");
  const auto print = [](const char* name, const std::vector<Row>& rows, int chunks) {
    fmt::print("| {} |", name);
    for (const double prior_sd : {2, 10}) {
      const Figures found = by_laplace({name, 2, prior_sd, rows}, chunks);
      fmt::print(" {:.3f} ± {:.3f} | {:.1f} |", found.mean[1], found.sd[1], found.log_evidence);
    }
    fmt::print("\n");
  };
  const std::vector<Row> rows = simulated(1000);
  print("one call", rows, 1);
  print("10 calls", rows, 10);
  print("100 calls", rows, 100);
  print("1,000 calls", rows, 1000);
  std::vector<Row> sorted;
  for (const double y : {0, 1}) {
    std::ranges::copy_if(rows, std::back_inserter(sorted), [y](const Row& row) { return row.y == y; });
  }
  print("10 calls, the zeros first", sorted, 10);
}

}  // namespace

int main() {
  const bool settled = print_errors();
  print_chunks();
  if (!settled) fmt::print(stderr, "The grid is too coarse for these cases.\n");
  return settled ? 0 : 1;
}
