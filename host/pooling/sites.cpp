// Takes a model's prior out of its posterior.
#include "host/pooling/sites.hpp"

#include <algorithm>
#include <cmath>

#include "host/models/learned.hpp"

namespace manybayes::detail::pooling {
namespace {

using kernels::packed_index;

// Cholesky's factor of the square columns, with the later ones solved for. A pivot up to `least_square` leaves zeros.
Matrix eliminated(Matrix rows, double least_square) {
  const Eigen::Index width = rows.cols();
  for (Eigen::Index i = 0; i < rows.rows(); ++i) {
    const double square = rows(i, i);
    rows.row(i).head(i).setZero();
    rows.row(i) *= square > least_square ? 1 / std::sqrt(square) : 0;
    for (Eigen::Index k = i + 1; k < rows.rows(); ++k)
      rows.row(k).tail(width - k) -= rows(i, k) * rows.row(i).tail(width - k);
  }
  return rows;
}

}  // namespace

void Standardised::take(const double* prior, const double* posterior) {
  for (int i = 0; i < size; ++i) {
    double* const m = row(i);
    std::copy_n(prior + packed_index(size + 1, i, i), size - i, m + i);
    miss[i] = -prior[packed_index(size + 1, i, size)];
    for (int j = i; j < size; ++j) {
      const double* const u = posterior + packed_index(size + 1, j, 0);
      const double solved = m[j] /= u[j];
      for (int k = j + 1; k < size; ++k) m[k] -= solved * u[k];
      miss[i] += solved * u[size];
    }
  }
}

void put_design(const Prior& prior, const double* prior_triangle, const kernels::Tally& tally, const double* posterior,
                double least_square, double* design) {
  const auto size = static_cast<int>(prior.features());
  Standardised model(size);
  model.take(prior_triangle, posterior);
  const Matrix ratio = model.matrix();
  const Matrix root = eliminated(Matrix::Identity(size, size) - product(ratio.transpose(), ratio), least_square);
  Matrix rows = Matrix::Zero(size + 1, size + 1);
  const Matrix whole = unpacked_upper(posterior, size + 1).topRows(size);
  rows.topRows(size) = product(root, whole);
  // A feature that was zero must come back as zero. Beside a trace of rounding, any true value would seem far.
  for (int j = 1; j < size; ++j) {
    const double rounding = 10 * least_square * whole.col(j).norm();
    for (int i = 0; i < j; ++i) rows(i, j) = std::abs(rows(i, j)) * root(i, i) > rounding ? rows(i, j) : 0;
  }
  double curvature = rows(0, 0) * rows(0, 0) / tally.rows;
  if ((tally.site & kernels::site_lacks_intercept) != 0) {
    const Learned<const double> learned = learned_by(prior);
    curvature = learned.numbers == nullptr ? 1
                                           : product(root, inverse_of_upper(ratio)).squaredNorm() /
                                                 (tally.rows * learned.population()[kernels::PoolTerm::row_spread]);
  }
  if (!std::isnormal(curvature)) return;
  rows /= std::sqrt(curvature);
  rows(size, size) = prior.dispersion().value_or(0) * std::sqrt(tally.rows);
  if (facts_of(prior.family()).outcome != Outcome::number) rows.col(size).setZero();
  if (rows.allFinite()) std::ranges::copy(packed(rows), design);
}

// Where the posterior is standard, the site has the precision I - M'M and the slope M' miss.
void raise_site(int features, const double* prior, double power, kernels::Tally& tally, double* posterior) {
  Standardised model(features);
  model.take(prior, posterior);
  const Matrix ratio = model.matrix();
  Matrix more(features, features + 1);
  more << power * Matrix::Identity(features, features) + (1 - power) * product(ratio.transpose(), ratio),
      (power - 1) * product(ratio.transpose(), Vector::Map(model.miss.data(), features));
  more = eliminated(more, 0);
  Matrix whole = unpacked_upper(posterior, features + 1);
  whole.topRows(features) = product(more.leftCols(features), whole.topRows(features));
  whole.topRightCorner(features, 1) += more.rightCols(1);
  if (!whole.allFinite()) return;
  std::ranges::copy(packed(whole), posterior);
  tally.rows *= power;
  tally.extra_dof *= power;
}

}  // namespace manybayes::detail::pooling
