// Surveys linear models, and puts populations into the form in which backends take them.
#include "host/pooling/linear_passes.hpp"

#include <algorithm>
#include <cmath>

#include "host/checks/checks.hpp"
#include "host/models/learned.hpp"

namespace manybayes::detail::pooling {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using kernels::PoolAnswer;
using kernels::PoolMatrix;
using kernels::PoolTerm;

Screen screen_for(Shards& shards, std::optional<std::int64_t> intercept, bool plain) {
  if (plain) return {-1, Numbers(shards.features() + 1), Numbers(shards.features() + 1)};
  return find_screen(shards, intercept);
}

}  // namespace

Vector LinearSums::operator[](kernels::PoolVector vector) const {
  return whitening_.live_rows(Vector::Map(&answer_.sums[PoolAnswer::start(vector, features_)], features_));
}

Matrix LinearSums::operator[](PoolMatrix matrix) const {
  const double* const start = &answer_.sums[PoolAnswer::start(matrix, features_)];
  if (matrix == PoolMatrix::joint_precision) return whitening_.live(RowMajorMatrix::Map(start, features_, features_));
  return whitening_.live(unpacked_symmetric(start, features_));
}

bool LinearSums::finite() const { return Vector::Map(answer_.sums.data(), std::ssize(answer_.sums)).allFinite(); }

LinearPasses::LinearPasses(Shards& shards, std::optional<std::int64_t> intercept, bool plain)
    : shards_(shards),
      screen_(screen_for(shards, intercept, plain)),
      pooled_(pool_near_rows(shards, screen_)),
      whitening_(shards.call(), pooled_, shards.state()),
      ones_(Vector::Zero(whitening_.size())),
      trend_axes_(whitening_.size(), 0) {
  const double rounding = std::max(1e-10, 32 * whitening_.resolution()) * whitening_.response_unit();
  residuals_ = find_residuals(shards, screen_, rounding * rounding);

  const std::vector<std::int64_t>& live = whitening_.live_features();
  const auto place = std::ranges::find(live, screen_.intercept);
  if (place == live.end()) return;
  intercept_ = place - live.begin();
  ones_ = whitening_.live_rows(whitening_.inverse().col(screen_.intercept)).stableNormalized();
  if (whitening_.size() > 1) trend_axes_ = find_trend_axes();
}

// With a trend, a slope rests on the variation within models alone. So where a feature varies mostly between them, a
// few wrong cells must not give it one. Nor must rounding, which a trend is told from by the response.
Matrix LinearPasses::find_trend_axes() const {
  constexpr double ample_share = 0.5;
  constexpr double slight_share = 0.02;
  constexpr double clear_score = 3;
  const LinearSums design = measure_design(false);
  const Spectrum within((design[PoolMatrix::precision] - design[PoolMatrix::trend_precision]) / pooled_.rows);
  const double least = shards_.state() == Element::float64 ? 1e-11 : 1e-6;
  Matrix axes = within.vectors.leftCols((within.values.array() > least).count());
  Eigen::Index kept = (within.values.array() > ample_share).count();
  if (kept == axes.cols()) return axes;

  const Vector varying = congruent(count_varying_models(), axes).diagonal();
  const double fewest_models = std::min(3.5, 0.45 * pooled_.models);
  const Vector scores =
      product(axes.transpose(), design[kernels::PoolVector::by_mean] - design[kernels::PoolVector::by_trend]);
  const double noise = typical_residual() > 0 ? typical_residual() : 1;
  for (Eigen::Index j = kept; j < axes.cols(); ++j) {
    const bool shows = std::abs(scores[j]) > clear_score * std::sqrt(noise * pooled_.rows * within.values[j]);
    if (varying[j] > fewest_models && (within.values[j] > slight_share || shows)) axes.col(kept++) = axes.col(j).eval();
  }
  return axes.leftCols(kept);
}

// Under a prior with wide slopes and a far wider intercept, a model's information is 1 in each direction that it
// varies in, and 0 in the others.
Matrix LinearPasses::count_varying_models() const {
  constexpr double slope_sd = 1e4;
  const Eigen::Index size = whitening_.size();
  const Matrix root = upper_root(Matrix::Identity(size, size), 1e5 * ones_);
  const LinearSums sums = run(standard_form({.mean = Vector::Zero(size), .root = slope_sd * root}));
  return congruent(sums[PoolMatrix::information], inverse_of_upper(root));
}

double LinearPasses::typical_residual() const {
  return residuals_.median / whitening_.response_unit() / whitening_.response_unit();
}

double LinearPasses::idle_rounding() const { return detail::idle_rounding(shards_.state()); }

Numbers LinearPasses::standard_form(const LinearPopulation& population) const {
  const int features = shards_.features();
  const Eigen::Index size = whitening_.size();
  const Eigen::Index trends = population.mean.size() - size;
  Numbers numbers(kernels::PopulationIn::size(features));
  const auto to = view(numbers);
  to[PoolTerm::inverse_shape] = population.inverse_shape;
  to[PoolTerm::power] = population.power;
  to[PoolTerm::spread] = 1;
  to[PoolTerm::tolerance] = 1e-12;
  to[PoolTerm::intercept] = screen_.intercept;
  to[PoolTerm::idle_noise] = std::pow(idle_sd * idle_rounding(), 2);
  std::ranges::copy(screen_.centres, to.centres());
  std::ranges::copy(screen_.nearnesses, to.nearnesses());
  for (const std::int64_t j : whitening_.idle_features()) to.idle_pivots()[j] = whitening_.inverse()(j, j) / idle_sd;

  const double unit = 1 / std::sqrt(population.noise);
  Matrix standard = unit * Matrix::Identity(features + 1, features + 1);
  standard.topLeftCorner(features, features) = whitening_.spread(unit * population.root, idle_sd);
  standard.topRightCorner(features, 1) = whitening_.spread_rows(-unit * population.mean.tail(size));
  std::ranges::copy(packed(product(whitening_.transform(), standard)), to.columns());

  const Matrix inverse = inverse_of_upper(population.root);
  const auto put = [&](double* place, int pitch, const Matrix& whitened) {
    RowMajorMatrix::Map(place, features, pitch).leftCols(whitened.cols()) =
        whitening_.spread_rows(product(inverse, whitened));
  };
  const Matrix axes = trend_axes_.leftCols(trends);
  put(to.intercept(), 1, ones_);
  put(to.trend(), 1, product(axes, population.mean.head(trends)));
  if (population.errors.size() == 0) return numbers;
  to[PoolTerm::has_errors] = 1;
  put(to.mean_error(), features, population.errors.bottomRightCorner(size, size));
  put(to.joint_error(), features, product(axes, population.errors.topRightCorner(trends, size)));
  put(to.trend_error(), features, product(axes, population.errors.topLeftCorner(trends, trends)));
  return numbers;
}

LinearSums LinearPasses::run(const Numbers& numbers, Topic topic) const {
  const int features = shards_.features();
  if (!Vector::Map(numbers.data(), std::ssize(numbers)).allFinite()) {
    return {whitening_, features, Numbers(PoolAnswer::size(features), NAN)};
  }
  LinearSums sums(whitening_, features, shards_.sum(topic, {}, numbers));
  if (topic == Topic::pass && sums[kernels::PoolSum::models] != pooled_.models) {
    misuse(shards_.call(), "the answers cover {} models, but at first covered {}; the shards must not change meanwhile",
           sums[kernels::PoolSum::models], pooled_.models);
  }
  return sums;
}

LinearSums LinearPasses::measure_design(bool each_once) const {
  const Eigen::Index size = whitening_.size();
  Numbers numbers = standard_form({.mean = Vector::Zero(size), .root = Matrix::Identity(size, size)});
  view(numbers)[PoolTerm::spread] = 0;
  view(numbers)[PoolTerm::each_once] = each_once ? 1 : 0;
  return run(numbers);
}

}  // namespace manybayes::detail::pooling
