// A Bayesian last layer on fixed nonlinear features. Its epistemic variance grows away from the data and shrinks with
// more of it, while its aleatoric variance stays at that of the noise.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <manybayes/manybayes.hpp>
#include <random>
#include <vector>

namespace mb = manybayes;

namespace {

constexpr int features = 32;
constexpr double noise_variance = 0.09;

// These waves stand in for a trained network's last hidden layer.
void append_features(double input, std::vector<double>& x) {
  for (int wave = 0; wave < features / 2; ++wave) {
    const double frequency = 0.25 * wave;
    const double height = std::exp(-frequency * frequency / 8);
    x.insert(x.end(), {height * std::cos(frequency * input), height * std::sin(frequency * input)});
  }
}

// The data lie between -2 and 2.
constexpr std::array<double, 4> inputs = {0, 2, 3, 5};

struct Variances {
  std::array<double, inputs.size()> epistemic;
  std::array<double, inputs.size()> aleatoric;
};

Variances variances_after(int rows) {
  std::mt19937_64 random(1);
  std::vector<double> x, y;
  for (int row = 0; row < rows; ++row) {
    const double input = std::uniform_real_distribution(-2.0, 2.0)(random);
    append_features(input, x);
    y.push_back(std::normal_distribution(std::sin(2 * input), std::sqrt(noise_variance))(random));
  }
  const auto prior = mb::Prior::normal_inverse_gamma(
      {.mean = std::vector<double>(features), .covariance = {4}, .shape = 1, .scale = 0.1});
  mb::Posterior layer(mb::Context::automatic(), /*models=*/1, prior);
  layer.fit({.x = {x.data(), {rows, features}}, .y = y});

  std::vector<double> queries;
  for (const double input : inputs) append_features(input, queries);
  Variances at{};
  layer.predict({.x = {queries.data(), {inputs.size(), features}}},
                {.epistemic_variance = at.epistemic, .aleatoric_variance = at.aleatoric});
  return at;
}

}  // namespace

int main() {
  const Variances few = variances_after(100);
  const Variances many = variances_after(10'000);

  fmt::print("        epistemic variance        aleatoric variance (truly {})\n", noise_variance);
  fmt::print("input   100 rows   10,000 rows    100 rows   10,000 rows\n");
  bool as_claimed = many.epistemic[0] < few.epistemic[0] / 30 && few.epistemic.back() > 100 * few.epistemic[0];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    fmt::print("{:5} {:10.5f} {:13.5f} {:11.3f} {:13.3f}\n", inputs[i], few.epistemic[i], many.epistemic[i],
               few.aleatoric[i], many.aleatoric[i]);
    for (const Variances& at : {few, many}) {
      const bool grows = i == 0 || at.epistemic[i] > at.epistemic[i - 1];
      as_claimed = as_claimed && grows && std::abs(at.aleatoric[i] / noise_variance - 1) < 0.4;
    }
  }
  if (!as_claimed) fmt::print("That is not what this example claims.\n");
  return as_claimed ? 0 : 1;
}
