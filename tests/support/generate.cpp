#include "tests/support/generate.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace manybayes::tests {
namespace {

class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}

  double normal() { return static_cast<float>(normal_(bits_)); }
  double gamma(double shape) { return std::gamma_distribution<double>(shape)(bits_); }
  /// One of 1/4, 2/4, ... 8/4.
  double quarters() { return static_cast<double>(1 + bits_() % 8) / 4; }

  Numbers normals(std::int64_t count) {
    Numbers values(count);
    for (double& value : values) value = normal();
    return values;
  }

 private:
  std::mt19937_64 bits_;
  std::normal_distribution<double> normal_;
};

Numbers draw_features(Random& random, std::int64_t features, Data data) {
  Numbers x = random.normals(features);
  if (data == Data::year_column) {
    x.front() = 1;
    x.back() = static_cast<float>(2000 + 4 * random.normal());
  }
  if (data == Data::collinear) x.back() = x.front();
  return x;
}

double draw_response(Random& random, const double* x, const Numbers& coefficients, Data data) {
  const double signal = std::inner_product(coefficients.begin(), coefficients.end(), x, 0.0) /
                        std::sqrt(static_cast<double>(coefficients.size()));
  return static_cast<float>((data == Data::close_fit ? 1000 : 1) * signal + random.normal());
}

}  // namespace

Table generate(const Recipe& recipe) {
  Random random(recipe.seed);
  Table table{.features = recipe.features, .offsets = {0}};
  for (std::size_t model = 0; model < recipe.lengths.size(); ++model) {
    const Data data = recipe.data[model % recipe.data.size()];
    const Numbers coefficients = random.normals(recipe.features);
    for (std::int64_t row = 0; row < recipe.lengths[model]; ++row) {
      const Numbers x = draw_features(random, recipe.features, data);
      table.x.insert(table.x.end(), x.begin(), x.end());
      table.y.push_back(draw_response(random, x.data(), coefficients, data));
      if (!recipe.weighted) continue;
      table.weights.push_back(random.quarters());
      table.counts.push_back(2 * random.quarters());
    }
    table.offsets.push_back(table.size());
  }
  return table;
}

Table generate_shared(const Recipe& recipe, std::int64_t responses) {
  Table table = generate(recipe);
  table.offsets.clear();
  table.y.resize(table.size() * responses);
  Random random(recipe.seed + 1);
  for (std::int64_t model = 0; model < responses; ++model) {
    const Data data = recipe.data[model % recipe.data.size()];
    const Numbers coefficients = random.normals(recipe.features);
    for (std::int64_t row = 0; row < table.size(); ++row) {
      table.y[row * responses + model] = draw_response(random, &table.x[row * table.features], coefficients, data);
    }
  }
  return table;
}

Table unshared(const Table& shared, std::int64_t responses) {
  Table table{.features = shared.features};
  for (std::int64_t model = 0; model < responses; ++model) {
    table.x.insert(table.x.end(), shared.x.begin(), shared.x.end());
    table.weights.insert(table.weights.end(), shared.weights.begin(), shared.weights.end());
    table.counts.insert(table.counts.end(), shared.counts.begin(), shared.counts.end());
    for (std::int64_t row = 0; row < shared.size(); ++row) table.y.push_back(shared.y[row * responses + model]);
  }
  return table;
}

Table draw_from_prior(const Prior& prior, std::int64_t models, std::int64_t rows_each, std::uint64_t seed) {
  Random random(seed);
  const std::int64_t features = prior.features();
  const Numbers factor = prior.precision_factor();
  const std::optional<double> known_noise = prior.noise_variance();
  Table table{.features = features};
  for (std::int64_t model = 0; model < models; ++model) {
    const double noise_sd = std::sqrt(known_noise ? *known_noise : prior.scale() / random.gamma(prior.shape()));
    Numbers coefficients = prior.mean();
    for (std::int64_t j = 0; j < features; ++j) {
      coefficients[j] += random.normal() / factor[j * features + j] * (known_noise ? 1 : noise_sd);
    }
    for (std::int64_t row = 0; row < rows_each; ++row) {
      const Numbers x = random.normals(features);
      const double weight = random.quarters();
      table.x.insert(table.x.end(), x.begin(), x.end());
      table.y.push_back(std::inner_product(x.begin(), x.end(), coefficients.begin(), 0.0) +
                        random.normal() * noise_sd / std::sqrt(weight));
      table.weights.push_back(weight);
      table.ids.push_back(model);
    }
  }
  return table;
}

}  // namespace manybayes::tests
