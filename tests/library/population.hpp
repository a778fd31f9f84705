// Models whose coefficients and noise are drawn from one population.
#pragma once

#include <cmath>
#include <numeric>
#include <random>

#include "manybayes/summary.hpp"
#include "tests/library/upkeep_support.hpp"

namespace manybayes::tests {

/// The first feature is 1, and the others are standard normal. Coefficients are independent.
struct Population {
  Numbers mean = {1, -2};
  /// In units of the model's noise.
  Numbers spread = {1, 0.5};
  /// Of the gamma distribution of the noise precision, whose mean is 1.
  double shape = 3;
  Family family = Family::gaussian;
  double dispersion = usual_dispersion;

  /// Rows by id, in order. `truth` gets the models' coefficients.
  [[nodiscard]] Table draw(const Integers& lengths, std::uint64_t seed = 1, Numbers* truth = nullptr) const {
    std::mt19937_64 random(seed);
    std::normal_distribution<double> normal;
    Table table{.features = std::ssize(mean)};
    for (std::int64_t model = 0; model < std::ssize(lengths); ++model) {
      const double noise = std::isinf(shape) ? 1 : 1 / std::sqrt(std::gamma_distribution(shape, 1 / shape)(random));
      Numbers coefficients = mean;
      for (std::size_t j = 0; j < mean.size(); ++j) coefficients[j] += noise * spread[j] * normal(random);
      if (truth != nullptr) truth->insert(truth->end(), coefficients.begin(), coefficients.end());
      for (std::int64_t row = 0; row < lengths[model]; ++row) {
        double signal = 0;
        for (std::size_t j = 0; j < mean.size(); ++j) {
          signal += coefficients[j] * table.x.emplace_back(j == 0 ? 1 : normal(random));
        }
        const bool one = std::bernoulli_distribution(1 / (1 + std::exp(-signal)))(random);
        table.y.push_back(family == Family::logistic   ? (one ? 1 : 0)
                          : family == Family::gaussian ? signal + noise * normal(random)
                                                       : count_or_number(signal, random));
        table.ids.push_back(model);
      }
    }
    return table;
  }

  [[nodiscard]] double count_or_number(double signal, std::mt19937_64& random) const {
    if (family == Family::student_t) return signal + dispersion * std::student_t_distribution(4.0)(random);
    const double factor = family == Family::poisson ? 1 : std::gamma_distribution(1 / dispersion, dispersion)(random);
    return std::poisson_distribution(factor * std::exp(signal))(random);
  }
};

/// Its rows are neither rare nor huge in any family.
inline Population modest_population(Family family) { return {{0.5, -0.4}, {0.8, 0.5}, inf, family}; }

inline double total_evidence(const Posterior& posterior) {
  const Numbers each = describe(posterior, {.spread = false}).log_evidence;
  return std::accumulate(each.begin(), each.end(), 0.0);
}

/// All the numbers of a result, to compare two of them.
inline Numbers numbers_of(const PooledPrior& pooled) {
  Numbers numbers = pooled.prior.covariance();
  for (const double mean : pooled.prior.mean()) numbers.push_back(mean);
  for (const double more : {pooled.prior.noise_variance().value_or(pooled.prior.scale()), pooled.prior.shape(),
                            pooled.log_evidence, static_cast<double>(pooled.models)}) {
    numbers.push_back(more);
  }
  return numbers;
}

/// Calls `visit(mean, covariance)` for priors a little way from this one on every side.
template <class Visit>
void for_each_neighbour(const Prior& prior, Visit visit) {
  const std::size_t features = prior.mean().size();
  for (const double step : {-0.01, 0.01}) {
    for (std::size_t j = 0; j < features; ++j) {
      Numbers mean = prior.mean();
      mean[j] += step;
      visit(mean, prior.covariance());
      // Adds a multiple of coefficient k to coefficient j.
      for (std::size_t k = 0; k < features; ++k) {
        Numbers v = prior.covariance();
        for (std::size_t i = 0; i < features; ++i) v[j * features + i] += step * v[k * features + i];
        for (std::size_t i = 0; i < features; ++i) v[i * features + j] += step * v[i * features + k];
        visit(prior.mean(), v);
      }
    }
  }
}

}  // namespace manybayes::tests
