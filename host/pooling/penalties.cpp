// The values and gradients of the weak priors on a population.
#include "host/pooling/penalties.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace manybayes::detail::pooling {
namespace {

Matrix orthonormalised(Matrix columns) {
  for (int pass = 0; pass < 2; ++pass) columns = product(columns, whitener_of(product(columns.transpose(), columns)));
  return columns;
}

// The intercept's, and then the orthogonal axes that are nearest to the centred features. Those do not depend on the
// features' order, as the whitened columns do.
Matrix symmetric_axes(const Matrix& columns, Eigen::Index intercept) {
  const Eigen::Index size = columns.cols();
  const Eigen::Index slopes = intercept < 0 ? size : size - 1;
  Matrix axes(size, size);
  if (intercept >= 0) axes.col(0) = columns.col(intercept).stableNormalized();
  for (Eigen::Index j = 0, place = size - slopes; j < size; ++j) {
    if (j == intercept) continue;
    Vector column = columns.col(j);
    if (intercept >= 0) column -= axes.col(0) * axes.col(0).dot(column);
    axes.col(place++) = column.stableNormalized();
  }
  if (slopes == 0) return axes;
  const Matrix centred = axes.rightCols(slopes);
  const Matrix right_vectors = Spectrum(product(centred.transpose(), centred)).vectors;
  axes.rightCols(slopes) = product(centred, right_vectors);
  axes = orthonormalised(axes);
  axes.rightCols(slopes) = product(axes.rightCols(slopes), right_vectors.transpose());
  return axes.transpose();
}

}  // namespace

Hump::Hump(double x, double peak) : value(std::log(x) / 2 - std::log(x + peak)), by_log(0.5 - x / (x + peak)) {}

// It takes d^2 / 3 models to outweigh the belief that d coefficients are uncorrelated.
CovariancePenalty::CovariancePenalty(const Matrix& columns, Eigen::Index intercept)
    : stiffness_{symmetric_axes(columns, intercept), static_cast<double>(columns.size()) / 3, intercept < 0 ? 0 : 1} {}

void CovariancePenalty::add_to(Slope& slope, const Matrix& root, const Matrix& inverse_root) const {
  const Eigen::Index size = root.cols();
  const double half_strength = stiffness_.correlations / 2;
  Matrix directions = product(inverse_root, stiffness_.axes.transpose());
  // Of each coefficient, given the others.
  const Vector log_variances = -directions.colwise().squaredNorm().array().log();
  directions.colwise().normalize();

  double value = half_strength * (log_variances.sum() - 2 * root.diagonal().array().log().sum());
  Vector slopes = Vector::Constant(size, half_strength);
  const Eigen::Index first = stiffness_.first_alike;
  for (const auto& [start, count] : {std::pair(Eigen::Index{0}, first), std::pair(first, size - first)}) {
    if (count == 0) continue;
    const double mean = log_variances.segment(start, count).mean();
    const Vector apart = log_variances.segment(start, count).array() - mean;
    const Hump hump(std::exp(mean), 2);
    // Each free variance gains by fitting chance, the more so the larger they all are. Where there are many, a second
    // pull stops small differences, but is too weak to matter to a large one.
    constexpr double small = 0.25;
    const double strength = std::min(static_cast<double>(count) / 25, 4.0);
    const Vector sizes = (apart.array().square() + small * small).sqrt();
    const Vector pulls = 2 * apart + strength * apart.cwiseQuotient(sizes);
    value += hump.value - apart.squaredNorm() - strength * (sizes.array() - small).sum();
    slopes.segment(start, count).array() += hump.by_log / static_cast<double>(count) - (pulls.array() - pulls.mean());
  }
  Matrix by_covariance = product(directions * slopes.asDiagonal(), directions.transpose());
  by_covariance.diagonal().array() -= half_strength;
  slope.value += value;
  slope.by_covariance += by_covariance;
}

double best_prior_variance(const Matrix& information, const Vector& score) {
  const Spectrum spectrum(information);
  const Vector scores = product(spectrum.vectors.transpose(), score);
  const auto merit = [&](double log_variance) {
    const double variance = std::exp(log_variance);
    double sum = Hump(variance, 1).value;
    for (Eigen::Index j = 0; j < scores.size(); ++j) {
      const double ratio = variance * std::max(spectrum.values[j], 0.0);
      sum += scores[j] * scores[j] * variance / (1 + ratio) - std::log1p(ratio);
    }
    return sum;
  };
  // There may be several maxima, so a grid comes first.
  double best = 0;
  double highest = -HUGE_VAL;
  const auto consider = [&](double log_variance) {
    if (const double height = merit(log_variance); height > highest) {
      highest = height;
      best = log_variance;
    }
  };
  for (int log_variance = -40; log_variance <= 30; ++log_variance) consider(log_variance);
  for (int halvings = 1; halvings <= 12; ++halvings) {
    const double centre = best;
    for (const double side : {-1, 1}) consider(centre + std::ldexp(side, -halvings));
  }
  return std::exp(best);
}

}  // namespace manybayes::detail::pooling
