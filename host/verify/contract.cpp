// The error that the accuracy contract allows in each quantity.
#include "host/verify/contract.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/interface/upkeep.hpp"
#include "kernels/reference/dense.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::reference::Column;
using kernels::reference::Dense;

// The tuned backends' O(d^2) estimate of the smallest singular value errs upward, by less than the first factor.
// The reference's does too, by less than the second.
constexpr Wide borderline_below = 10;
constexpr Wide borderline_above = 2;

Wide square(Wide value) { return value * value; }

// The power method on U D^-1. Its columns have unit length, so the result lies between 1 and sqrt(d).
Wide largest_singular_value(const Triangle& triangle, const Vector& norms) {
  constexpr int steps = 4;
  const int features = triangle.features();
  Dense scaled = dense_of(triangle).topLeftCorner(features, features);
  for (int j = 0; j < features; ++j) scaled.col(j) /= norms[j];
  Column direction = Column::Unit(features, features - 1);
  for (int step = 0; step < steps; ++step) {
    const Column image = scaled.lazyProduct(direction) / direction.norm();
    direction = scaled.transpose().lazyProduct(image);
  }
  return std::sqrt(direction.norm());
}

}  // namespace

Allowance relative(Wide share, Wide of) { return {share * std::abs(of), std::abs(of)}; }

Wide base_tolerance(Element state) { return state == Element::float64 ? 1e-10L : 1e-5L; }

Contract::Contract(const Triangle& triangle, Element state)
    : epsilon_(kernels::epsilon_of(state)),
      base_(base_tolerance(state)),
      norms_(triangle.column_norms()),
      residual_(triangle.residual()) {
  // What underflow takes from a shorter column is no more than rounding takes from one of this length.
  const Wide shortest = std::sqrt(Wide{kernels::limits_of(state).smallest_square});
  for (Wide& norm : norms_) norm = std::max(norm, shortest);
  const Wide smallest = triangle.long_enough(state) ? triangle.smallest_singular_value() : 0;
  const Wide threshold = kernels::limits_of(state).smallest_singular_value;
  if (smallest < threshold / borderline_below) return;
  rank_ = smallest < threshold * borderline_above ? Rank::borderline : Rank::full;
  condition_ = largest_singular_value(triangle, norms_) / smallest;

  const Vector mean = triangle.mean();
  Wide squares = 0;
  for (int j = 0; j < triangle.features(); ++j) squares += square(norms_[j] * mean[j]);
  mean_norm_ = std::max(std::sqrt(squares), shortest);
}

// QR's bound of 50 e is always inside the base tolerance.
Allowance Contract::cross_product(int i, int j) const { return relative(base_, norms_[i] * norms_[j]); }

Allowance Contract::scaled_mean() const {
  const Wide by_qr = 20 * epsilon_ * condition_ * (mean_norm_ + condition_ * residual_);
  return {std::max(base_ * mean_norm_, by_qr), std::max(mean_norm_, by_qr)};
}

Wide Contract::scaled_length(const Array& x, std::int64_t row) const {
  Wide squares = 0;
  for (std::int64_t j = 0; j < x.shape[1]; ++j) squares += square(kernels::real_at(x, row, j) / norms_[j]);
  return std::sqrt(squares);
}

Wide Contract::leverage() const { return std::max(base_, 20 * epsilon_ * condition_); }

Allowance Contract::residual_squares() const {
  const Wide size = norms_.back() + mean_norm_;
  // The bound is of first order in e. In an exact fit it vanishes, and r is all rounding: at most R'R's 50 e.
  const Wide by_qr = 10 * epsilon_ * size * residual_ + square(50 * epsilon_ * size);
  const bool exact_fit = by_qr > square(residual_);
  return {std::max(base_ * square(residual_), by_qr), square(exact_fit ? size : residual_)};
}

Allowance Contract::log_determinant() const { return {leverage() * static_cast<Wide>(norms_.size() - 1)}; }

}  // namespace manybayes::detail::verify
