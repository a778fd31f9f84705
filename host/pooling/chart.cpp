// Maps the points of one round of the search to populations, and their slopes back.
#include "host/pooling/chart.hpp"

#include <algorithm>
#include <cmath>

namespace manybayes::detail::pooling {

using Eigen::Index;

Chart::Chart(const Peak& origin, const std::optional<Stiffness>& stiffness)
    : origin_(origin.position), mean_units_(origin.slope.mean_units) {
  const Slope& slope = origin.slope;
  const Spectrum spectrum(product(origin_.root, origin_.root.transpose()));
  axes_ = spectrum.vectors;
  deviations_ = spectrum.values.cwiseMax(stiffness ? 1e-16 : 0).cwiseSqrt();
  for (Index j = 0; j < origin_.mean.size(); ++j) add(1, 10 * std::sqrt(slope.models));
  if (stiffness) {
    add_stiff_root(slope, *stiffness);
  } else {
    add_free_root(slope);
  }
  for (const double curvature : slope.noise_curvature) add(curvature, 2);
}

void Chart::add(double curvature, double longest_move) {
  units_.push_back(1 / std::sqrt(curvature));
  reach_.push_back(longest_move / units_.back());
}

// A variance that is a root squared curves by its own size, and by its slope. Both may vanish.
void Chart::add_free_root(const Slope& slope) {
  const Matrix by_covariance = congruent(slope.by_covariance, axes_);
  for (Index k = 0; k < features(); ++k) {
    for (Index j = k; j < features(); ++j) {
      const double variance = (j == k ? 2 : 1) * deviations_[k] * deviations_[k];
      add(slope.models * variance + 2 * std::abs(by_covariance(j, j)) + std::sqrt(slope.models) / 10, 1);
    }
  }
}

// Each entry is relative to its row's deviation, and the diagonal is in logarithms. The scales repeat some of those
// moves, but are the ones that the penalty leaves free: one for each axis, and one for all that are held alike.
void Chart::add_stiff_root(const Slope& slope, const Stiffness& stiffness) {
  to_axes_ = product(stiffness.axes, origin_.basis);
  from_axes_ = product(origin_.inverse_basis, stiffness.axes.transpose());
  first_alike_ = stiffness.first_alike;
  for (Index k = 0; k < features(); ++k) {
    for (Index j = k; j < features(); ++j) {
      add((j == k ? 2 : 1) * (slope.models * std::pow(deviations_[j] * deviations_[k], 2) + stiffness.correlations), 2);
    }
  }
  // How far a model's own rows decide each axis.
  const Matrix covariance = product(origin_.root, origin_.root.transpose());
  const Vector shares = product(to_axes_, covariance).cwiseProduct(from_axes_.transpose()).rowwise().sum();
  const Index alike = features() - first_alike_;
  for (Index j = 0; j < features(); ++j) {
    add(2 * slope.models * shares[j] * shares[j] + (j >= first_alike_ && alike > 1 ? 9 : 1), 2);
  }
  add(2 * slope.models * shares.tail(alike).squaredNorm() + 1, 2);
}

Chart::Move Chart::move_to(const Vector& point) const {
  const Vector changes = point.cwiseProduct(Vector::Map(units_.data(), point.size()));
  Index i = 0;
  const auto next = [&] { return changes[i++]; };
  Move move{Vector(origin_.mean.size()), Matrix::Zero(features(), features()), Vector(stiff() ? features() : 0),
            Vector(origin_.noise.size())};
  for (double& change : move.mean) change = next();
  for (Index k = 0; k < features(); ++k) {
    for (Index j = k; j < features(); ++j) {
      const double change = next();
      move.root(j, k) =
          !stiff() ? change + (j == k ? deviations_[j] : 0) : deviations_[j] * (j == k ? std::exp(change) : change);
    }
  }
  for (double& change : move.scales) change = next();
  if (stiff()) move.scales.tail(features() - first_alike_).array() += next();
  move.scales = move.scales.array().exp();
  for (double& change : move.noise) change = next();
  return move;
}

Position Chart::at(const Vector& point) const {
  const Move move = move_to(point);
  Position moved = origin_;
  moved.mean += product(mean_units_, move.mean);
  moved.root = product(axes_, move.root);
  if (stiff()) {  // As a change, which keeps the digits that going to the axes and back would lose.
    const Vector growth = move.scales.array() - 1;
    moved.root += product(from_axes_, growth.asDiagonal() * product(to_axes_, moved.root));
  }
  moved.noise += move.noise;
  return moved;
}

Ascent::Height Chart::height(const Vector& point, const Position& position, const Slope& slope) const {
  if (!std::isfinite(slope.value)) return {slope.value, {}};
  Vector gradient = Vector::Map(units_.data(), point.size());
  Index i = 0;
  const auto put = [&](double derivative) { gradient[i++] *= derivative; };
  const Move move = move_to(point);
  for (const double derivative : Vector(product(mean_units_.transpose(), slope.by_mean))) put(derivative);

  Matrix by_root = 2 * product(slope.by_covariance, position.root);
  Vector by_scales;
  if (stiff()) {
    const Matrix on_axes = product(from_axes_.transpose(), by_root);
    const Vector growth = move.scales.array() - 1;
    by_scales = on_axes.cwiseProduct(product(to_axes_, position.root)).rowwise().sum();
    by_root += product(to_axes_.transpose(), growth.asDiagonal() * on_axes);
  }
  by_root = product(axes_.transpose(), by_root);
  for (Index k = 0; k < features(); ++k) {
    for (Index j = k; j < features(); ++j)
      put(by_root(j, k) * (!stiff() ? 1 : j == k ? move.root(j, j) : deviations_[j]));
  }
  for (const double derivative : by_scales) put(derivative);
  if (stiff()) put(by_scales.tail(features() - first_alike_).sum());

  Vector by_noise = slope.by_noise;
  if (by_noise.size() > 0 && position.floor_follows_noise) {
    const Matrix& inverse = position.inverse_basis;
    by_noise[0] += position.least_variance() * product(slope.by_covariance, inverse).cwiseProduct(inverse).sum();
  }
  for (const double derivative : by_noise) put(derivative);
  return {slope.value, gradient};
}

}  // namespace manybayes::detail::pooling
