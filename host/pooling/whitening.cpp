// Whitens the columns for the search, and takes a prior back to the caller's.
#include "host/pooling/whitening.hpp"

#include <algorithm>
#include <cmath>

#include "host/checks/checks.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail::pooling {
namespace {

[[noreturn]] void nothing_to_pool(std::string_view call, const char* cause) {
  throw NothingToPool(fmt::format("{}: {}, so no prior can be learned", call, cause), 0);
}

}  // namespace

Whitening::Whitening(std::string_view call, const PooledRows& pooled, Element state)
    : features_(pooled.triangle.cols() - 1),
      state_(state),
      transform_(Matrix::Identity(features_ + 1, features_ + 1)),
      inverse_(pooled.triangle / std::sqrt(pooled.rows)),
      sizes_(inverse_.colwise().norm()) {
  if (pooled.models == 0) nothing_to_pool(call, "no model has any rows");
  const double collinear = 10 * kernels::limits_of(state).smallest_singular_value;
  const double exact = 32 * kernels::epsilon_of(state);
  for (Eigen::Index j = 0; j <= features_; ++j) {
    if (j < features_ && sizes_[j] == 0 && !inverse_.col(j).isZero(0)) {
      misuse(call, "feature {} is so small that its squares underflow; change the units of the data", j);
    }
    Vector combination = Vector::Unit(features_ + 1, j);
    for (Eigen::Index k = 0; k < j; ++k) combination -= inverse_(k, j) * transform_.col(k);
    if (inverse_(j, j) > (j < features_ ? collinear : exact) * combination.cwiseProduct(sizes_).norm()) {
      if (j < features_) live_.push_back(j);
    } else if (j == features_) {
      nothing_to_pool(call, "one regression fits all the rows exactly");
    } else {
      idle_.push_back(j);
      absorb_row(inverse_, inverse_.row(j), j + 1);
      inverse_.row(j).setZero();
      inverse_(j, j) = sizes_[j] > 0 ? sizes_[j] : 1;
    }
    transform_.col(j) = combination / inverse_(j, j);
  }
  if (live_.empty()) nothing_to_pool(call, "every feature is zero");
}

double Whitening::resolution() const {
  return kernels::epsilon_of(state_) * transform_.col(features_).cwiseProduct(sizes_).norm();
}

void Whitening::stretch(const Vector& factors) {
  for (Eigen::Index i = 0; i < size(); ++i) {
    inverse_.row(live_[i]) *= factors[i];
    transform_.col(live_[i]) /= factors[i];
  }
}

Matrix Whitening::spread_rows(const Matrix& live) const {
  Matrix all = Matrix::Zero(features_, live.cols());
  all(live_, Eigen::indexing::all) = live;
  return all;
}

Matrix Whitening::spread(const Matrix& live, double idle_diagonal) const {
  Matrix all = idle_diagonal * Matrix::Identity(features_, features_);
  all(live_, live_) = live;
  return all;
}

Matrix Whitening::live_rows(const Matrix& all) const { return all(live_, Eigen::indexing::all); }

Matrix Whitening::live(const Matrix& all) const { return all(live_, live_); }

std::vector<double> Whitening::coefficients(const Vector& whitened) const {
  const Vector mean =
      response_unit() * (product(transform_.topLeftCorner(features_, features_), spread_rows(whitened)) -
                         transform_.topRightCorner(features_, 1));
  return {mean.begin(), mean.end()};
}

Vector Whitening::deviations(const Matrix& root) const {
  return response_unit() * spread_rows(product(live(transform_), root)).rowwise().stableNorm();
}

std::vector<double> Whitening::precision_factor(const Matrix& root, double idle_sd, double unit) const {
  const Matrix factor = product(inverse_of_upper(spread(root, idle_sd)), inverse_.topLeftCorner(features_, features_));
  const Matrix transposed = factor.transpose() / unit;
  return {transposed.data(), transposed.data() + transposed.size()};
}

// The norm bounds the inverse of the smallest singular value of the precision's factor, with unit columns.
double Whitening::singularity(const Trial& trial) const {
  const Matrix root = product(live(transform_), trial.root());
  const Vector lengths = inverse_of_upper(root).colwise().norm();
  return (lengths.asDiagonal() * root).norm() * kernels::limits_of(state_).smallest_singular_value;
}

Position Whitening::storable(Position position) const {
  constexpr double margin = 3;
  constexpr int most_raises = 64;
  for (int raises = 0; raises < most_raises && margin * singularity(position.trial()) > 1; ++raises) {
    position.floor *= 4;
  }
  return position;
}

Peak Whitening::make_storable(const Problem& problem, Peak peak, const PoolOptions& options) const {
  constexpr int most_climbs = 8;
  for (int climbs = 1; climbs <= most_climbs; ++climbs) {
    const Position raised = storable(peak.position);
    if (raised.floor == peak.position.floor) break;
    const int steps_before = peak.steps;
    peak = climb(problem, raised, climbs < most_climbs ? options.max_steps - steps_before : 0, options);
    peak.steps += steps_before;
  }
  return peak;
}

}  // namespace manybayes::detail::pooling
