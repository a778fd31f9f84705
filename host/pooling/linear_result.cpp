// Finds what conditioning needs beside the population, the distribution of a new key, and the population's table.
#include "host/pooling/linear_result.hpp"

#include <algorithm>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <numbers>

#include "host/models/learned.hpp"
#include "host/pooling/learning.hpp"

namespace manybayes::detail::pooling {
namespace {

using kernels::PoolMatrix;
using kernels::PoolSum;
using kernels::PoolTerm;
using kernels::PoolVector;

/// The whitened coefficients of a model with no rows, and what the population's table says of them.
struct Newcomer {
  Vector mean;
  /// Upper triangular, and a root of the scale matrix.
  Matrix root;
  double noise = 0;
  /// Zero for a Normal.
  double dof = 0;

  Vector average;
  // Roots of the covariances of that average's error, and of the models around it.
  Matrix average_error;
  Matrix spread;
};

Matrix side_by_side(std::initializer_list<Matrix> parts) {
  Matrix whole(parts.begin()->rows(), 0);
  for (const Matrix& part : parts) {
    whole.conservativeResize(Eigen::NoChange, whole.cols() + part.cols());
    whole.rightCols(part.cols()) = part;
  }
  return whole;
}

/// In the caller's units.
template <class Sums>
double evidence_of(const Sums& sums, const kernels::PopulationIn& population) {
  const double scale = population.columns()[kernels::triangle_size(population.features + 1) - 1];
  return sums[PoolSum::evidence] + sums[PoolSum::log_weights] / 2 +
         sums[PoolSum::rows] * (std::log(scale) - std::log(2 * std::numbers::pi) / 2);
}

// Where the noise is skewed, as that of counts is, the fitted total misses the observed one. This closes the gap, but
// for what chance explains.
double balance_of(const LinearSums& sums) {
  const double miss = sums[PoolSum::miss];
  if (!(sums[PoolSum::lift] > 0 && miss * miss > 4 * sums[PoolSum::chance])) return 0;
  return (miss - 4 * sums[PoolSum::chance] / miss) / sums[PoolSum::lift];
}

/// The Student-t whose variance, as an inverse-gamma, has the mean and the variance in logarithms that a row's total
/// variance has over the models.
struct Tails {
  Tails(const LinearSums& sums, double mean_total) {
    // Nearly the variance of an inverse-gamma's logarithm, and the reverse.
    const auto variance_of = [](double shape) { return 1 / shape + 1 / (2 * shape * shape); };
    const auto shape_of = [](double variance) { return (1 + std::sqrt(1 + 2 * variance)) / (2 * variance); };
    const double between = sums.mean(PoolSum::log_total_squared) - std::pow(sums.mean(PoolSum::plain_log_total), 2);
    const double variance = std::max(between + sums.mean(PoolSum::log_total_doubt), 2 / kernels::Shrinking::most_dof);
    const double few_models =
        std::pow(sums.mean(PoolSum::signal_share), 2) * variance_of(std::max(sums[PoolSum::models] - 1, 1.0) / 2);
    const double shape = shape_of(variance);
    factor = std::exp(sums.mean(PoolSum::log_total) + boost::math::digamma(shape)) / shape / mean_total;
    dof = 2 * shape_of(variance + few_models);
  }

  /// Of the mean variances.
  double factor;
  double dof;
};

// A root of the covariance of the sampling error in the offset, which takes the population's mean to the models' plain
// mean. The former is the efficient estimate, so the two errors are uncorrelated.
Matrix offset_error(const LinearPasses& passes, const Matrix& root, const Matrix& mean_error, const LinearSums& sums) {
  // A model's shift has the covariance k tau times its information, less what the mean has absorbed of it.
  const Matrix information = sums[PoolMatrix::information];
  const Matrix absorbed = product(information, product(inverse_of_upper(root), mean_error));
  const Matrix shifts = sums.mean(PoolSum::spread) * information - product(absorbed, absorbed.transpose());
  Matrix error = side_by_side({product(root, Spectrum(shifts).positive_root()), Vector::Zero(root.rows())});

  if (const double balance = std::abs(balance_of(sums)); balance > 0) {
    // It errs by chance, and by the gap that it leaves open. Both it and the shifts follow the models' levels.
    const double chance = sums[PoolSum::chance];
    const double doubt = std::hypot(std::sqrt(chance), 4 * chance / sums[PoolSum::miss]) / sums[PoolSum::lift];
    Vector levels = product(error.transpose(), passes.ones());
    if (levels.isZero(0)) levels[levels.size() - 1] = 1;
    const Vector response = std::min(balance, doubt) * product(root, sums[PoolVector::response]);
    error += product(response, levels.stableNormalized().transpose());
  }
  return error / sums[PoolSum::models];
}

// One Student-t for all the models, each counted once. It is centred on their plain mean, as the population's own mean
// favours the quiet ones.
Newcomer newcomer_among(const LinearPasses& passes, const LinearPopulation& population, Numbers numbers,
                        const LinearSums& sums) {
  const Eigen::Index size = population.root.cols();
  const Eigen::Index trends = population.mean.size() - size;
  const double models = sums[PoolSum::models];
  const LinearSums design = passes.measure_design(true);
  const Matrix squares = design[PoolMatrix::precision] / models;
  const Matrix squared_means = design[PoolMatrix::trend_precision] / models;
  const auto on_a_row = [&](const Matrix& root) { return product(squares, root).cwiseProduct(root).sum(); };

  // A new key's feature means are unknown, but one row says something of them.
  const Matrix whitener = whitener_of(squares);
  const Matrix hints = product(whitener, product(whitener.transpose(), product(squared_means, passes.trend_axes())));
  const Matrix identity = Matrix::Identity(size, size);
  const Matrix for_new = side_by_side({hints, identity});
  const Vector trend = product(passes.trend_axes(), population.mean.head(trends));
  const double trend_square = trend.dot(Vector(product(squared_means, trend)));
  const double unhinted = std::max(trend_square - on_a_row(product(hints, population.mean.head(trends))), 0.0);
  const double balance = passes.view(numbers)[PoolTerm::balance];
  const Vector offset =
      product(population.root, sums[PoolVector::shift] + balance * sums[PoolVector::response]) / models;
  const Matrix doubt = side_by_side({product(for_new, population.errors), offset, std::sqrt(unhinted) * passes.ones()});

  const double row_spread = passes.view(numbers)[PoolTerm::row_spread] = on_a_row(population.root) / population.noise;
  const double row_doubt = passes.view(numbers)[PoolTerm::row_doubt] = on_a_row(doubt) / population.noise;
  const Tails tails(passes.run(numbers),
                    sums.mean(PoolSum::spread) * row_spread + sums.mean(PoolSum::noise) + row_doubt);

  const Matrix own_spread = std::sqrt(sums.mean(PoolSum::spread)) * population.root;
  const Vector mean_of_means = product(squared_means, passes.ones());
  const Matrix for_average =
      side_by_side({product(passes.ones(), product(mean_of_means.transpose(), passes.trend_axes())), identity});
  const Matrix mean_error = product(for_average, population.errors);
  const double trend_variance = std::max(trend_square - std::pow(trend.dot(mean_of_means), 2), 0.0);
  return {.mean = product(for_new, population.mean) + offset,
          .root = std::sqrt(tails.factor) * upper_root(own_spread, doubt),
          .noise = tails.factor * sums.mean(PoolSum::noise) * population.noise,
          .dof = tails.dof,
          .average = product(for_average, population.mean) + offset,
          .average_error = side_by_side({mean_error, offset_error(passes, population.root, mean_error, sums)}),
          .spread = side_by_side({own_spread, std::sqrt(trend_variance) * passes.ones()})};
}

Prior prior_of(const Whitening& whitening, const Newcomer& newcomer, bool common_noise) {
  const double noise_sd = std::sqrt(newcomer.noise);
  const double unit = noise_sd * whitening.response_unit();
  std::vector<double> mean = whitening.coefficients(newcomer.mean);
  std::vector<double> factor =
      whitening.precision_factor(newcomer.root / noise_sd, LinearPasses::idle_sd, common_noise ? unit : 1);
  if (common_noise) {
    return Prior::normal(
        {.mean = std::move(mean), .precision_factor = std::move(factor), .noise_variance = unit * unit});
  }
  return Prior::normal_inverse_gamma({.mean = std::move(mean),
                                      .precision_factor = std::move(factor),
                                      .shape = newcomer.dof / 2,
                                      .scale = newcomer.dof / 2 * unit * unit});
}

}  // namespace

PooledPrior result_of(const LinearPasses& passes, LinearPopulation population, const PoolOptions& options) {
  const bool plain = options.method != PoolMethod::bayes;
  const Whitening& whitening = passes.whitening();
  Newcomer newcomer{population.mean, population.root,   population.noise, 0,
                    population.mean, population.errors, population.root};
  if (plain) population.errors = {};
  Numbers numbers = passes.standard_form(population);
  const LinearSums sums = passes.run(numbers);
  if (!plain) {
    passes.view(numbers)[PoolTerm::balance] = balance_of(sums);
    passes.view(numbers)[PoolTerm::spare_rows] = sums[PoolSum::spare_rows];
    newcomer = newcomer_among(passes, population, numbers, sums);
  }

  const int features = passes.view(numbers).features;
  Numbers stored(Learned<double>::size(features));
  const Learned<double> learned{stored.data(), features};
  learned[Fact::layout] = Learned<double>::layout;
  learned[Fact::method] = static_cast<double>(options.method);
  learned[Fact::models] = sums[PoolSum::models];
  learned[Fact::rows] = passes.pooled().rows;
  learned[Fact::new_dof] = newcomer.dof;
  learned[Fact::idle_rounding] = passes.idle_rounding();
  std::ranges::copy(whitening.coefficients(newcomer.average), learned.mean());
  std::ranges::copy(whitening.deviations(newcomer.average_error), learned.standard_error());
  std::ranges::copy(whitening.deviations(newcomer.spread), learned.spread());
  std::ranges::copy(numbers, learned.population().numbers);

  const Prior prior = prior_of(whitening, newcomer, plain || options.noise == PooledNoise::common);
  return {.prior = prior.with_population(std::move(stored)),
          .log_evidence = evidence_of(sums, {numbers.data(), features}),
          .models = static_cast<std::int64_t>(sums[PoolSum::models]),
          .exact_fits = passes.residuals().exact_fits,
          .idle_features = whitening.idle_features()};
}

Screen screen_of(const Prior& prior) {
  const kernels::PopulationIn population = learned_by(prior).population();
  const int order = population.features + 1;
  return {static_cast<int>(population[PoolTerm::intercept]),
          {population.centres(), population.centres() + order},
          {population.nearnesses(), population.nearnesses() + order}};
}

void measure_evidence(PooledPrior& pooled, Shards shards) {
  const kernels::PopulationIn population = learned_by(pooled.prior).population();
  const Numbers numbers(population.numbers, population.numbers + kernels::PopulationIn::size(population.features));
  const kernels::PoolAnswer sums{shards.sum(Topic::pass, {}, numbers)};
  pooled.log_evidence = evidence_of(sums, population);
  pooled.models = static_cast<std::int64_t>(sums[PoolSum::models]);
}

}  // namespace manybayes::detail::pooling
