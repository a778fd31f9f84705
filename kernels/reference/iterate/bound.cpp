// Revives sites, and expands a model's bound about a Normal.
#include "kernels/reference/iterate/bound.hpp"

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

Factored::Factored(const Triangle& triangle) {
  const int features = triangle.features();
  const Dense whole = dense_of(triangle);
  u = whole.topLeftCorner(features, features);
  mean = solved(u, whole.topRightCorner(features, 1));
  for (const Wide pivot : u.diagonal()) {
    flat = flat || pivot == 0;
    if (pivot > 0) log_determinant += std::log(pivot);
  }
}

Bound::Bound(const Triangle& prior) : prior_(prior) {
  frozen_.push_back({prior_.u, prior_.mean, Column::Zero(prior.features()), 0});
}

void Bound::add_row(const Likelihood& likelihood, const Row& row) {
  terms_.push_back(
      {likelihood, Column::Map(row.x.data(), std::ssize(row.x)), row.y, row.weight, row.count, row.offset, false});
}

void Bound::add_site(const Likelihood& likelihood, const Likelihood& earlier, const Model& model, const Triangle& prior,
                     Element state) {
  const Factored posterior(model.triangle);
  const Factored own_prior(prior);
  const Dense identity = Dense::Identity(prior.features(), prior.features());
  const Dense root = inverse_of(posterior.u);
  const Dense ratio = times(own_prior.u, root);
  const Column miss = times(own_prior.u, posterior.mean - own_prior.mean);
  const Dense gained = semidefinite_root(identity - times(ratio.transpose(), ratio), least_site_square(state));
  Frozen site{times(gained, posterior.u), posterior.mean, times(own_prior.u.transpose(), miss),
              model.tally.log_weights + posterior.log_determinant - own_prior.log_determinant + miss.squaredNorm() / 2};
  const bool revives = (model.tally.site & site_lacks_intercept) == 0 && site.rows(0, 0) > 0;

  Wide power = 1;
  if (likelihood.outcome == Outcome::number) {
    power = std::pow(Wide{earlier.dispersion} / likelihood.dispersion, 2);
  } else if (revives && likelihood.outcome == Outcome::count) {
    const Wide centre = site.rows.row(0).dot(site.centre) / site.rows(0, 0);
    const Wide mean = model.tally.extra_dof / model.tally.rows * std::exp(std::min<Wide>(centre, 36));
    power = (1 + earlier.dispersion * mean) / (1 + likelihood.dispersion * mean);
  }
  site.rows *= std::sqrt(power);
  site.slope *= power;
  if (revives) {
    const Column leans = std::sqrt(power) * times(inverse_of(gained).transpose(), times(ratio.transpose(), miss));
    revive(likelihood, model.tally, (model.tally.site & site_at_mode) != 0 ? Dense(root * 0) : root, leans, site);
  }
  frozen_.push_back(std::move(site));
}

void Bound::revive(const Likelihood& likelihood, const Tally& tally, const Dense& root, const Column& leans,
                   Frozen& site) {
  const Eigen::Index features = site.centre.size();
  const Wide axes = std::max<Wide>(features - 1, 3);
  const Wide pivot = site.rows(0, 0);
  const Wide average = Wide{tally.extra_dof} / tally.rows;
  const Wide offset = likelihood.outcome == Outcome::share ? average : 0;
  const Wide weight = likelihood.outcome == Outcome::share ? 1 : std::max(average, 1e-300L);
  Dense left(2 * features - 1, features);
  for (Eigen::Index i = 0; i < left.rows(); ++i) {
    const Wide arm = i == 0 ? 0 : i % 2 == 0 ? std::sqrt(axes) : -std::sqrt(axes);
    const Wide share = i == 0 ? 1 - (features - 1) / axes : 1 / (2 * axes);
    const Column x = (site.rows.row(0) + arm * site.rows.row((i + 1) / 2)).transpose() / pivot;
    const Wide m = x.dot(site.centre) + offset;
    const Wide v = times(root.transpose(), x).squaredNorm();
    const Wide y = typical_response(likelihood, weight, m, v, (leans[0] + arm * leans[(i + 1) / 2]) / pivot);
    const Expected one = expected_terms(likelihood, y, weight, m, v);
    const Wide count = share * std::min<Wide>(pivot * pivot / std::abs(one.curvature), most_revived * tally.rows);
    terms_.push_back({likelihood, x, y, weight, count, offset, true});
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
  Expansion found{.gradient = Column::Zero(features),
                  .predictors = times(x.transpose(), normal.mean),
                  .variances = times(x.transpose(), normal.root).rowwise().squaredNorm()};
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
    // A predictor that cancels is rounded too, though only to a long double.
    found.size += 1e-4L * std::abs(n * one.slope) * term.x.cwiseAbs().dot(normal.mean.cwiseAbs());
    found.gradient += n * (one.slope + one.curvature * (m - at)) * term.x;
    rows.row(row++) = std::sqrt(-n * one.curvature) * term.x.transpose();
  }
  for (const Frozen& part : frozen_) {
    const Column away = normal.mean - part.centre;
    const Column image = times(part.rows, away);
    add(part.value + part.slope.dot(away));
    add(-(image.squaredNorm() + times(part.rows, normal.root).squaredNorm()) / 2);
    found.gradient += part.slope - times(part.rows.transpose(), image);
    rows.middleRows(row, part.rows.rows()) = part.rows;
    row += part.rows.rows();
  }
  found.curvature = dense_of(triangle_of(rows));
  return found;
}

}  // namespace manybayes::kernels::reference
