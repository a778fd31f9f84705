// Revives sites, and expands a model's bound about a Normal.
#include "kernels/reference/bound.hpp"

#include <cmath>

#include "kernels/interface/iteration.hpp"

namespace manybayes::kernels::reference {
namespace {

// Cholesky's factor of a matrix that may be singular.
Dense semidefinite_root(const Dense& matrix, Wide least_square) {
  Dense root = Dense::Zero(matrix.rows(), matrix.cols());
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    const Wide square = matrix(i, i) - root.col(i).squaredNorm();
    for (Eigen::Index j = matrix.cols() - 1; j >= i && square > least_square; --j) {
      root(i, j) = (matrix(i, j) - root.col(i).head(i).dot(root.col(j).head(i))) / std::sqrt(square);
    }
  }
  return root;
}

}  // namespace

Dense solved(const Dense& u, Dense b) {
  for (Eigen::Index i = u.rows() - 1; i >= 0; --i) {
    for (Eigen::Index k = i + 1; k < u.rows(); ++k) b.row(i) -= u(i, k) * b.row(k);
    b.row(i) *= u(i, i) == 0 ? 0 : 1 / u(i, i);
  }
  return b;
}

Dense factor_of_rows(const Dense& rows) {
  Triangle triangle(static_cast<int>(rows.cols()));
  const Dense transposed = rows.transpose();
  if (rows.rows() > 0) triangle.absorb({transposed.data(), static_cast<std::size_t>(rows.size())});
  return Dense::Map(triangle.rows().data(), rows.cols(), rows.cols()).transpose();
}

Factored::Factored(const Triangle& triangle) {
  const int features = triangle.features();
  const Dense whole = Dense::Map(triangle.rows().data(), features + 1, features + 1).transpose();
  u = whole.topLeftCorner(features, features);
  mean = solved(u, whole.topRightCorner(features, 1));
  for (const Wide pivot : u.diagonal()) {
    flat = flat || pivot == 0;
    if (pivot > 0) log_determinant += std::log(pivot);
  }
}

Bound::Bound(const Triangle& prior) : prior_(prior) {
  frozen_.push_back({prior_.u, prior_.mean, Dense1::Zero(prior.features()), 0});
}

void Bound::add_row(const Likelihood& likelihood, const Row& row) {
  terms_.push_back(
      {likelihood, Dense1::Map(row.x.data(), std::ssize(row.x)), row.y, row.weight, row.count, row.offset, false});
}

void Bound::add_site(const Likelihood& likelihood, const Model& model, const Triangle& prior, Element state) {
  const Factored posterior(model.triangle);
  const Factored earlier(prior);
  const Dense identity = Dense::Identity(prior.features(), prior.features());
  const Dense root = solved(posterior.u, identity);
  const Dense ratio = multiplied(earlier.u, root);
  const Dense1 miss = multiplied(earlier.u, posterior.mean - earlier.mean);
  const Dense gained = identity - multiplied(ratio.transpose(), ratio);
  Frozen site{multiplied(semidefinite_root(gained, least_site_square(state)), posterior.u), posterior.mean,
              multiplied(earlier.u.transpose(), miss),
              model.tally.log_weights + posterior.log_determinant - earlier.log_determinant + miss.squaredNorm() / 2};
  if ((model.tally.site & site_lacks_intercept) == 0 && likelihood.outcome != Outcome::number && site.rows(0, 0) > 0) {
    revive(likelihood, model.tally, (model.tally.site & site_at_mode) != 0 ? Dense(root * 0) : root, site);
  }
  frozen_.push_back(std::move(site));
}

void Bound::revive(const Likelihood& likelihood, const Tally& tally, const Dense& root, Frozen& site) {
  const Eigen::Index features = site.centre.size();
  const Wide axes = std::max<Wide>(features - 1, 3);
  const Wide pivot = site.rows(0, 0);
  const Wide mean_exposure = Wide{tally.extra_dof} / tally.rows;
  const bool counts = likelihood.outcome == Outcome::count;
  const Wide offset = counts ? std::log(std::max(mean_exposure, 1e-300L)) : mean_exposure;
  Dense left(2 * features - 1, features);
  for (Eigen::Index i = 0; i < left.rows(); ++i) {
    const Wide arm = i == 0 ? 0 : i % 2 == 0 ? std::sqrt(axes) : -std::sqrt(axes);
    const Wide share = i == 0 ? 1 - (features - 1) / axes : 1 / (2 * axes);
    const Dense1 x = (site.rows.row(0) + arm * site.rows.row((i + 1) / 2)).transpose() / pivot;
    const Wide m = x.dot(site.centre) + offset;
    const Wide v = multiplied(root.transpose(), x).squaredNorm();
    const Wide y = counts ? std::exp(std::min<Wide>(m + v / 2, 36)) : m > 0 ? 1 : 0;
    const Expected one = expected_terms(likelihood, y, 1, m, v);
    const Wide count = share * std::min<Wide>(pivot * pivot / std::abs(one.curvature), most_revived * tally.rows);
    terms_.push_back({likelihood, x, y, 1, count, offset, true});
    left.row(i) = std::sqrt(std::max<Wide>(share * pivot * pivot + count * one.curvature, 0)) * x.transpose();
    site.slope -= count * one.slope * x;
    site.value -= count * (one.value - one.curvature * v / 2);
  }
  site.rows = left;
}

Dense Bound::design() const {
  Dense columns(prior_.mean.size(), terms_.size());
  for (Eigen::Index i = 0; i < columns.cols(); ++i) columns.col(i) = terms_[i].x;
  return columns;
}

Bound::Expansion Bound::at(const Normal& normal, bool guessing) const {
  const Eigen::Index features = normal.mean.size();
  Eigen::Index height = std::ssize(terms_);
  for (const Frozen& part : frozen_) height += part.rows.rows();
  Dense rows(height, features);
  const Dense x = design();
  Expansion found{.gradient = Dense1::Zero(features),
                  .predictors = multiplied(x.transpose(), normal.mean),
                  .variances = multiplied(x.transpose(), normal.root).rowwise().squaredNorm()};
  const auto add = [&](Wide value) {
    found.value += value;
    found.size += std::abs(value);
  };
  Eigen::Index row = 0;
  for (const Term& term : terms_) {
    const Wide m = found.predictors[row] += term.offset;
    const Wide at =
        guessing && !term.revived ? suitable_predictor(term.likelihood, term.y, term.weight, term.count) : m;
    const Expected one = expected_terms(term.likelihood, term.y, term.weight, at, found.variances[row]);
    const Wide n = term.count;
    found.terms.push_back({n * one.value, n * one.slope, n * one.curvature, n * one.third, n * one.fourth});
    add(n * one.value);
    found.gradient += n * (one.slope + one.curvature * (m - at)) * term.x;
    rows.row(row++) = std::sqrt(-n * one.curvature) * term.x.transpose();
  }
  for (const Frozen& part : frozen_) {
    const Dense1 away = normal.mean - part.centre;
    const Dense1 image = multiplied(part.rows, away);
    add(part.value + part.slope.dot(away));
    add(-(image.squaredNorm() + multiplied(part.rows, normal.root).squaredNorm()) / 2);
    found.gradient += part.slope - multiplied(part.rows.transpose(), image);
    rows.middleRows(row, part.rows.rows()) = part.rows;
    row += part.rows.rows();
  }
  found.curvature = factor_of_rows(rows);
  return found;
}

}  // namespace manybayes::kernels::reference
