#include "tests/support/hard_cases.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

namespace manybayes::tests {
namespace {

constexpr double first_timestamp = 1.7e9;
constexpr double centred_pivot = 0x1p-6;
constexpr double centred_shape = 2;
constexpr double centred_scale = 1;

// Row i is s^i (0 ... 0, 1, -c ... -c), in floats so that sums of its entries are exact.
Numbers kahan_row(std::int64_t features, std::int64_t i, double condition) {
  const double growth = std::pow(condition, 1.0 / static_cast<double>(features - 1));
  const double sine = 2 * growth / (growth * growth + 1);
  const double cosine = (growth * growth - 1) / (growth * growth + 1);
  Numbers x(features);
  for (std::int64_t j = i; j < features; ++j) x[j] = static_cast<float>(std::pow(sine, i) * (j == i ? 1 : -cosine));
  return x;
}

double small_integer(std::mt19937_64& random) { return static_cast<double>(random() % 17) - 8; }

Numbers hard_row(Hardship hardship, std::int64_t features, std::int64_t i, std::mt19937_64& random) {
  if (hardship == Hardship::kahan) return kahan_row(features, i % features, 1e6);
  if (hardship == Hardship::singular_kahan) return kahan_row(features, i % features, 1e16);
  Numbers x(features, 1);
  for (std::int64_t j = 1; j < features; ++j) {
    x[j] = hardship != Hardship::dummy_trap ? small_integer(random) : i % (features - 1) == j - 1 ? 1 : 0;
  }
  if (hardship == Hardship::timestamps) x.back() = first_timestamp + static_cast<double>(60 * i);
  return x;
}

double length_of(const Numbers& numbers) {
  return std::sqrt(std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0));
}

}  // namespace

HardCase::HardCase(Hardship kind, std::int64_t features, Units in, std::uint64_t seed)
    : hardship(kind), units(in), plain{.features = features}, coefficients(features) {
  std::mt19937_64 random(seed);
  for (double& coefficient : coefficients) coefficient = (small_integer(random) + 0.5) / 8;
  if (hardship == Hardship::timestamps) coefficients.front() -= coefficients.back() * first_timestamp;

  const double noise = hardship == Hardship::exact_fit ? 0 : hardship == Hardship::kahan ? 0x1p-12 : 1;
  const std::int64_t pairs = hardship == Hardship::few_rows ? (features + 2) / 4 : features + features / 4 + 3;
  for (std::int64_t i = 0; i < pairs; ++i) {
    const Numbers x = hard_row(hardship, features, i, random);
    const double e = noise * (small_integer(random) + 0.5);
    const auto weight = static_cast<double>(1 + random() % 3);
    for (const double residual : {e, -e}) {
      plain.x.insert(plain.x.end(), x.begin(), x.end());
      plain.y.push_back(std::inner_product(x.begin(), x.end(), coefficients.begin(), 0.0) + residual);
      plain.weights.push_back(weight);
      plain.ids.push_back(0);
      residual_squares += weight * e * e;
    }
  }
}

Table HardCase::table() const {
  Table scaled = plain;
  for (std::int64_t i = 0; i < std::ssize(scaled.x); ++i)
    scaled.x[i] = std::ldexp(plain.x[i], units.feature(i % plain.features));
  for (double& y : scaled.y) y = std::ldexp(y, units.response);
  for (double& weight : scaled.weights) weight = std::ldexp(weight, 2 * units.root_of_weights);
  return scaled;
}

Prior HardCase::centred_prior() const {
  NormalInverseGammaPrior prior{.shape = centred_shape, .scale = std::ldexp(centred_scale, 2 * units.noise())};
  for (std::int64_t j = 0; j < plain.features; ++j) {
    prior.mean.push_back(std::ldexp(coefficients[j], units.response - units.feature(j)));
    prior.precision_factor.push_back(std::ldexp(centred_pivot, units.feature(j) + units.root_of_weights));
  }
  return Prior::normal_inverse_gamma(prior);
}

testing::AssertionResult HardCase::solved_by(const Described& model, bool flat_prior, Repetition often) const {
  const Status status = flat_prior && hardship > Hardship::exact_fit ? Status::unidentified : Status::ok;
  if (model.status[0] != status) return testing::AssertionFailure() << "the status is " << model.status[0];
  if (status != Status::ok) return testing::AssertionSuccess();

  Numbers scaled_mean;
  Numbers scaled_error;
  Numbers scaled_spread;
  for (std::int64_t j = 0; j < plain.features; ++j) {
    double square = flat_prior ? 0 : centred_pivot * centred_pivot;
    for (std::int64_t i = 0; i < plain.size(); ++i)
      square += often.times * plain.weights[i] * std::pow(plain.x[i * plain.features + j], 2);
    scaled_mean.push_back(std::sqrt(square) * coefficients[j]);
    scaled_error.push_back(std::sqrt(square) * (model.mean[j] - coefficients[j]));
    scaled_spread.push_back(std::sqrt(square) * model.standard_error[j] / model.noise_sd[0]);
  }
  // The contract's bounds. Within a small factor, the condition number is the Frobenius norm of the scaled inverse.
  const double drift = 1 + std::sqrt(often.calls) / 25;
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const double condition = length_of(scaled_spread);
  const double size = length_of(scaled_mean);
  const double r = std::sqrt(often.times * residual_squares);
  const double for_mean = drift * std::fmax(1e-10 * size, 20 * epsilon * condition * (size + condition * r));
  if (!(length_of(scaled_error) <= for_mean)) {
    return testing::AssertionFailure() << "the mean is off by " << length_of(scaled_error) << ", not " << for_mean;
  }
  const double squares = r * r + (flat_prior ? 0 : 2 * centred_scale);
  const double dof = often.times * static_cast<double>(plain.size()) +
                     (flat_prior ? -static_cast<double>(plain.features) : 2 * centred_shape);
  const double rounding = epsilon * (2 * size + r);
  const double for_squares = drift * std::max(1e-10 * squares, 10 * rounding * r + std::pow(50 * rounding, 2));
  const double found = model.noise_sd[0] * model.noise_sd[0] * dof;
  if (!(std::abs(found - squares) <= for_squares)) {
    return testing::AssertionFailure() << "the noise's squares are " << found << ", not " << squares;
  }
  return testing::AssertionSuccess();
}

Table table_of(const std::vector<HardCase>& cases) {
  Table all{.features = cases.front().plain.features, .offsets = {0}};
  for (const HardCase& each : cases) {
    const Table own = each.table();
    all.x.insert(all.x.end(), own.x.begin(), own.x.end());
    all.y.insert(all.y.end(), own.y.begin(), own.y.end());
    all.weights.insert(all.weights.end(), own.weights.begin(), own.weights.end());
    all.offsets.push_back(all.size());
  }
  return all;
}

Described in_plain_units(const Described& models, std::int64_t model, const Units& units) {
  const std::int64_t features = std::ssize(models.mean) / std::ssize(models.status);
  Described plain;
  for (std::int64_t j = 0; j < features; ++j) {
    const int exponent = units.feature(j) - units.response;
    plain.mean.push_back(std::ldexp(models.mean[model * features + j], exponent));
    plain.standard_error.push_back(std::ldexp(models.standard_error[model * features + j], exponent));
  }
  plain.noise_sd = {std::ldexp(models.noise_sd[model], -units.noise())};
  plain.dof = {models.dof[model]};
  plain.log_evidence = {models.log_evidence[model] + models.rows[model] * units.response * std::numbers::ln2};
  plain.rows = {models.rows[model]};
  plain.status = {models.status[model]};
  return plain;
}

}  // namespace manybayes::tests
