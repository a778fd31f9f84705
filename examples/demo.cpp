// The main job on generated data: fit a model for each store, predict a row that it has not seen, measure how often
// the intervals cover, and check a sample against the reference.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <manybayes/manybayes.hpp>
#include <random>
#include <vector>

namespace {

namespace mb = manybayes;

constexpr std::int64_t stores = 100'000;
constexpr int features = 8;
constexpr double noise_shape = 3;
constexpr double noise_scale = 2;
constexpr double level = 0.95;

struct Observations {
  std::vector<double> x;
  std::vector<double> y;

  [[nodiscard]] mb::View<const mb::Real, 2> design() const { return {x.data(), {y.size(), features}}; }
};

struct Sales {
  Observations history;
  std::vector<std::int64_t> offsets = {0};
  Observations held_out;  ///< One row for each store.

  [[nodiscard]] mb::Rows rows() const {
    return {.x = history.design(), .y = history.y, .groups = mb::Groups::offsets(offsets)};
  }
};

mb::Prior prior() {
  return mb::Prior::normal_inverse_gamma(
      {.mean = std::vector<double>(features), .covariance = {1}, .shape = noise_shape, .scale = noise_scale});
}

/// Each store's coefficients and noise are drawn from the prior, so exact intervals cover at every length of history.
/// The k-th busiest store has stores / k rows.
Sales generate_sales() {
  std::mt19937_64 random(2024);  // NOLINT(bugprone-random-generator-seed): every run should print the same coverage.
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform(-2, 2);
  std::gamma_distribution<double> noise_precision(noise_shape, 1 / noise_scale);

  std::vector<std::int64_t> lengths(stores);
  for (std::int64_t rank = 1; rank <= stores; ++rank) lengths[rank - 1] = stores / rank;
  std::ranges::shuffle(lengths, random);

  Sales sales;
  for (const std::int64_t length : lengths) {
    const double noise_sd = 1 / std::sqrt(noise_precision(random));
    std::array<double, features> coefficients{};
    std::ranges::generate(coefficients, [&] { return noise_sd * normal(random); });

    const auto observe = [&](Observations& into) {
      double y = noise_sd * normal(random);
      for (int j = 0; j < features; ++j) y += coefficients[j] * into.x.emplace_back(j == 0 ? 1 : uniform(random));
      into.y.push_back(y);
    };
    for (std::int64_t row = 0; row < length; ++row) observe(sales.history);
    observe(sales.held_out);
    sales.offsets.push_back(std::ssize(sales.history.y));
  }
  return sales;
}

struct Intervals {
  std::vector<double> lower = std::vector<double>(stores);
  std::vector<double> upper = std::vector<double>(stores);

  void predict(const mb::Posterior& posterior, const Observations& at, bool plug_in) {
    posterior.predict({.x = at.design()}, {.lower = lower, .upper = upper}, {.level = level, .plug_in = plug_in});
  }

  [[nodiscard]] bool covers(std::int64_t store, double y) const { return lower[store] <= y && y <= upper[store]; }
};

/// The best of three, since a first call also starts threads and loads kernels.
template <class Work>
double best_seconds(Work work) {
  std::array<double, 3> times{};
  for (double& seconds : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return std::ranges::min(times);
}

void print_coverage(const Sales& sales, const Intervals& bayesian, const Intervals& plug_in) {
  struct Band {
    const char* name;
    std::int64_t shortest;
    std::int64_t longest;
  };
  fmt::print("\nHeld-out rows inside their {:g}% intervals (plug-in takes the fitted coefficients as true)\n",
             100 * level);
  fmt::print("{:>16} {:>8} {:>15} {:>9}\n", "rows in a model", "models", "coverage", "plug-in");
  for (const Band band :
       {Band{"1", 1, 1}, {"2 to 9", 2, 9}, {"10 to 99", 10, 99}, {"100 or more", 100, stores}, {"all", 1, stores}}) {
    double models = 0;
    double covered = 0;
    double covered_by_plug_in = 0;
    for (std::int64_t store = 0; store < stores; ++store) {
      const std::int64_t length = sales.offsets[store + 1] - sales.offsets[store];
      if (length < band.shortest || length > band.longest) continue;
      ++models;
      if (bayesian.covers(store, sales.held_out.y[store])) ++covered;
      if (plug_in.covers(store, sales.held_out.y[store])) ++covered_by_plug_in;
    }
    const double margin = 2 * std::sqrt(level * (1 - level) / models);
    fmt::print("{:>16} {:>8} {:>7.1f}% ± {:.1f}% {:>8.1f}%\n", band.name, models, 100 * covered / models, 100 * margin,
               100 * covered_by_plug_in / models);
  }
}

bool verify(const mb::Context& context, const Sales& sales) {
  const mb::Context verifying = context.verifying({.sample = 500});
  mb::Posterior posterior(verifying, stores, prior());
  posterior.fit(sales.rows());
  Intervals().predict(posterior, sales.held_out, /*plug_in=*/false);

  const mb::Verification found = verifying.verification();
  fmt::print("\nVerification {}: {} of {} models recomputed on the reference are outside the accuracy contract.\n",
             found.passed() ? "passed" : "FAILED", found.failed_models, found.models);
  fmt::print("Closest to its limit: {} in {}, with error {:.1e} where {:.1e} is allowed.\n", found.worst.quantity,
             found.worst.call, found.worst.error, found.worst.allowed);
  return found.passed();
}

bool run_demo() {
  const mb::Context context = mb::Context::automatic();
  fmt::print("Backend  {} ({})\nWhy      {}\n", context.name(), context.hardware(), context.reason());

  const Sales sales = generate_sales();
  const auto rows = static_cast<double>(sales.history.y.size());
  fmt::print("Data     {} models of {} features; {} rows, from 1 to {} a model\n", stores, features, rows, stores);

  mb::Posterior posterior(context, stores, prior());
  const double fit = best_seconds([&] { posterior.fit(sales.rows()); });
  fmt::print("Fit      {:.1f} ms: {:.3g} million models and {:.3g} million rows a second\n", 1e3 * fit,
             stores / fit / 1e6, rows / fit / 1e6);

  Intervals bayesian;
  const double predict = best_seconds([&] { bayesian.predict(posterior, sales.held_out, /*plug_in=*/false); });
  fmt::print("Predict  {:.1f} ms: {:.3g} million Student-t intervals a second\n", 1e3 * predict,
             stores / predict / 1e6);

  Intervals plug_in;
  plug_in.predict(posterior, sales.held_out, /*plug_in=*/true);
  print_coverage(sales, bayesian, plug_in);
  return verify(context, sales);
}

}  // namespace

int main() {
  try {
    return run_demo() ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
