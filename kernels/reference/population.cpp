// A model's noise, terms and posterior under a population, through a singular value decomposition.
#include "kernels/reference/population.hpp"

#include <Eigen/SVD>
#include <algorithm>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <numbers>

#include "kernels/reference/distributions.hpp"

namespace manybayes::kernels::reference {
namespace {

Dense row_major(const double* numbers, int rows, int columns) {
  return Eigen::MatrixXd::Map(numbers, columns, rows).transpose().cast<Wide>();
}

bool lies_far(const Dense& r, Wide rows, const PopulationIn& population) {
  const auto intercept = static_cast<int>(population[PoolTerm::intercept]);
  const Column ones = intercept < 0 ? Column::Zero(r.rows()) : Column(r.col(intercept));
  const Wide length = intercept < 0 ? std::sqrt(rows) : ones.norm();
  for (int j = 0; j < r.cols() && length > 0; ++j) {
    if ((r.col(j) - ones * population.centres()[j]).norm() * population.nearnesses()[j] > length) return true;
  }
  return false;
}

/// The rows that count, and then that of the residual.
Dense with_plain_rank(Dense r, Element state) {
  const Eigen::Index last = r.cols() - 1;
  Column rounding = r.colwise().norm() * rounded_pivot(state);
  rounding[last] = 0;
  Eigen::Index kept = 0;
  for (Eigen::Index i = 0; i < last; ++i) {
    if (r(i, i) > rounding[i]) {
      r.row(kept++) = r.row(i).eval();
      continue;
    }
    for (Eigen::Index k = i + 1; k <= last; ++k) {
      if (std::abs(r(i, k)) <= rounding[k]) continue;
      const Column above = r.row(i).tail(last + 1 - k);
      const Column below = r.row(k).tail(last + 1 - k);
      const Wide length = std::hypot(above[0], below[0]);
      r.row(k).tail(last + 1 - k) = (below[0] * below + above[0] * above) / length;
      r.row(i).tail(last + 1 - k) = (below[0] * above - above[0] * below) / length;
    }
  }
  r.row(kept) = r.row(last).eval();
  return r.topRows(kept + 1);
}

Wide digamma_gap(Wide x) {
  namespace policies = boost::math::policies;
  using Quiet =
      policies::policy<policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>>;
  return x < infinity ? std::log(x) - boost::math::digamma(x, Quiet()) : 0;
}

}  // namespace

Member::Member(const Model& summary, Element state, const PopulationIn& population)
    : population_(population),
      state_(state),
      tally_(summary.tally),
      shape_(1 / term(PoolTerm::inverse_shape)),
      far_(lies_far(dense_of(summary.triangle), tally_.rows, population)),
      t_(row_major(population.intercept(), population.features, 1)) {
  const int d = population.features;
  const Dense whole =
      times(with_plain_rank(dense_of(summary.triangle), state), dense_of({d + 1, population.columns()}));
  const Eigen::Index rank = whole.rows() - 1;
  residual_squares_ = std::max(std::pow(whole(rank, d), 2), term(PoolTerm::residual_floor) * (tally_.rows - rank));
  // Padded to a square, which changes no term.
  a_ = Dense::Zero(d, d);
  a_.topRows(rank) = whole.topLeftCorner(rank, d);
  e_ = Column::Zero(d);
  e_.head(rank) = whole.col(d).head(rank);
  for (int j = 0; j < d; ++j) {
    unseen_.push_back(population.idle_pivots()[j] > 0 &&
                      a_.col(j).squaredNorm() <= tally_.rows * term(PoolTerm::idle_noise));
    if (unseen_.back()) a_.col(j).setZero();
  }

  const Column u = times(a_, t_);
  means_ = Column::Zero(d);
  if (!far_ && u.squaredNorm() > 0) means_ = times(a_.transpose(), u) / u.squaredNorm();
  e_ -= u * means_.dot(Column(row_major(population.trend(), d, 1)));
  errors_.resize(d, d + 1);
  errors_.leftCols(d) = row_major(population.mean_error(), d, d) +
                        times(t_, times(means_.transpose(), row_major(population.joint_error(), d, d)));
  errors_.col(d) = t_ * times(means_.transpose(), row_major(population.trend_error(), d, d)).norm();

  singular_values_ = Column::Constant(d, undefined);
  right_vectors_ = Dense::Identity(d, d);
  if (a_.allFinite()) {
    const Eigen::JacobiSVD<Dense, Eigen::NoQRPreconditioner> svd(a_, Eigen::ComputeFullU | Eigen::ComputeFullV);
    singular_values_ = svd.singularValues();
    right_vectors_ = svd.matrixV();
    a_ = singular_values_.asDiagonal() * right_vectors_.transpose();
    e_ = times(svd.matrixU().transpose(), e_);
  }
  const Dense reach = times(a_, errors_);
  squares_ = times(e_, e_.transpose());
  if (term(PoolTerm::has_errors) != 0) squares_ += times(reach, reach.transpose());
}

Member::Fit Member::at(Wide tau, Wide gamma, Wide spread) const {
  const Wide k = spread * std::pow(tau, gamma - 1);
  const Column strengths = k * singular_values_.cwiseAbs2();
  const Column inverse = (1 + strengths.array()).inverse();
  const Column shares = strengths.cwiseProduct(inverse);
  const Wide gained = std::max<Wide>(tally_.rows - (1 - gamma) * shares.sum(), 0) / 2;
  const Wide gap = digamma_gap(shape_ + gained);
  const Wide h = gained > 0 ? gap : 0;
  return {.gamma = gamma,
          .tau = tau,
          .k = k,
          .inverse = inverse,
          .q = residual_squares_ + inverse.dot(squares_.diagonal()),
          .rss = residual_squares_ + inverse.cwiseAbs2().dot(squares_.diagonal()),
          .edf = shares.sum(),
          .gained = gained,
          .gap = gap,
          .h = h,
          .f = shares.sum() - (1 - gamma) * h * shares.dot(inverse)};
}

Member::Fit Member::fixed_point(Wide gamma, Wide spread) const {
  Fit fit = at(1, gamma, spread);
  if (std::isinf(shape_)) return fit;
  const Wide n = tally_.rows;
  fit = at((2 * shape_ + fit.q) / (2 * shape_ + n), gamma, spread);
  Wide gap = 0;
  Wide step = 0;
  for (int steps = 0; steps < NoiseSearch::most_steps; ++steps) {
    const Wide excess = std::max<Wide>((1 - gamma) * fit.f - n, 0);
    const Wide next = (2 * shape_ + gamma * fit.q + (1 - gamma) * fit.rss + excess * fit.tau) /
                      (2 * shape_ + n - (1 - gamma) * fit.f + excess);
    const Wide closed = gap - std::log(next / fit.tau);
    gap = std::log(next / fit.tau);
    if (!(std::abs(gap) > term(PoolTerm::tolerance))) break;
    const Wide rate =
        steps == 0 ? 1 : std::clamp<Wide>(closed / step, NoiseSearch::slowest_rate, NoiseSearch::fastest_rate);
    step = std::clamp(gap / rate, gap - NoiseSearch::longest_leap, gap + NoiseSearch::longest_leap);
    fit = at(fit.tau * std::exp(step), gamma, spread);
  }
  return fit;
}

Wide Member::evidence(const Fit& fit) const {
  const Wide common = (fit.inverse.array().log().sum() - tally_.rows * std::log(fit.tau) - fit.q / fit.tau) / 2;
  if (std::isinf(shape_)) return common;
  const Wide gamma_terms = log_gamma_ratio(shape_, fit.gained) - shape_ * std::log1p(fit.gained / shape_) +
                           fit.gained * (1 - std::log(shape_ + fit.gained));
  return common + shape_ * (1 - 1 / fit.tau - std::log(fit.tau)) + gamma_terms;
}

void Member::add_scalars(const Fit& fit, Vector& sums) const {
  const auto add = [&](PoolSum sum, Wide value) { sums[static_cast<int>(sum)] += value; };
  const Wide x = std::log(fit.tau);
  const Wide by_log_k = ((fit.q - fit.rss) / fit.tau - fit.f) / 2;
  add(PoolSum::models, 1);
  add(PoolSum::rows, tally_.rows);
  add(PoolSum::log_weights, tally_.log_weights);
  add(PoolSum::evidence, evidence(fit));
  add(PoolSum::by_log_noise, (fit.rss / fit.tau + fit.f - tally_.rows) / 2);
  add(PoolSum::by_shape, 1 - 1 / fit.tau - x + digamma_gap(shape_) - fit.gap);
  add(PoolSum::by_power, by_log_k * x - fit.h * fit.edf / 2);
  add(PoolSum::noise_information, fit.gained / (1 + fit.gained / shape_));
  add(PoolSum::log_noise, x);
  add(PoolSum::log_noise_squared, x * x);
  add(PoolSum::spare_rows, std::max<Wide>(tally_.rows - fit.edf, 0));
  add(PoolSum::noise, fit.tau);
  add(PoolSum::spread, fit.k * fit.tau);

  const Column u = times(a_, t_);
  add(PoolSum::miss, u.dot(fit.inverse.cwiseProduct(e_)));
  add(PoolSum::chance, fit.tau * fit.inverse.dot(u.cwiseAbs2()));
  add(PoolSum::lift, std::sqrt(fit.tau) * fit.inverse.dot(u.cwiseAbs2()));

  if (term(PoolTerm::row_spread) == 0) return;
  const Wide spread = fit.k * fit.tau * term(PoolTerm::row_spread);
  const Wide total = spread + fit.tau + term(PoolTerm::row_doubt);
  const Wide follows = (fit.gamma * spread + fit.tau) / total;
  const Wide shape = shape_ + fit.gained;
  add(PoolSum::log_total, std::log(total) + follows * fit.gap);
  add(PoolSum::plain_log_total, std::log(total));
  add(PoolSum::log_total_squared, std::pow(std::log(total), 2));
  add(PoolSum::log_total_doubt, follows * follows * (1 / shape + 1 / (2 * shape * shape)));
  add(PoolSum::signal_share, 1 - fit.tau / total);
}

void Member::add_terms(Vector& sums) const {
  const int d = population_.features;
  const Fit fit = fixed_point(term(PoolTerm::power), term(PoolTerm::spread));
  add_scalars(fit, sums);

  const Dense solved = fit.inverse.asDiagonal() * a_;
  const Dense p = times(a_.transpose(), solved);
  const Column g = times(solved.transpose(), e_);
  const Column link = times(p, t_);
  const auto add_vector = [&](PoolVector name, const Column& values) {
    Column::Map(&sums[PoolAnswer::start(name, d)], d) += values;
  };
  add_vector(PoolVector::by_mean, g / fit.tau);
  add_vector(PoolVector::by_trend, means_ * (t_.dot(g) / fit.tau));
  add_vector(PoolVector::shift, fit.k * g);
  add_vector(PoolVector::response, std::sqrt(fit.tau) * (t_ - fit.k * link));

  const auto add_matrix = [&](PoolMatrix name, const Dense& values) {
    Wide* sum = &sums[PoolAnswer::start(name, d)];
    for (int j = 0; j < d; ++j) {
      for (int k = name == PoolMatrix::joint_precision ? 0 : j; k < d; ++k) *sum++ += values(j, k);
    }
  };
  Wide weight = 1 / fit.tau;
  if (term(PoolTerm::each_once) != 0) {
    const Wide mass = times(a_, t_).squaredNorm();
    weight = 1 / (mass > 0 ? mass : tally_.rows);
  }
  const Dense middle = squares_ / fit.tau + (1 - fit.gamma) * fit.h * Dense::Identity(d, d);
  add_matrix(PoolMatrix::scores, fit.k * times(solved.transpose(), times(middle, solved)));
  add_matrix(PoolMatrix::information, fit.k * p);
  add_matrix(PoolMatrix::precision, weight * p);
  add_matrix(PoolMatrix::trend_precision, weight * t_.dot(link) * times(means_, means_.transpose()));
  add_matrix(PoolMatrix::joint_precision, weight * times(link, means_.transpose()));
}

Member::Fit Member::best_fit() const {
  Fit usual = fixed_point(term(PoolTerm::power), 1);
  if (!far_) return usual;
  const Wide size = a_.squaredNorm();
  const Wide distance = size > 0 ? population_.features * e_.squaredNorm() / size : 0;
  const Fit wide = fixed_point(0, FarSpread::least + FarSpread::reach * distance);
  constexpr Wide wide_handicap = 7;
  return evidence(wide) > evidence(usual) + wide_handicap ? wide : usual;
}

Wide Member::posterior_noise(const Fit& fit) const {
  if (!far_) return fit.tau;
  const Wide usual = fixed_point(term(PoolTerm::power), 1).tau;
  return fit.tau * std::pow(std::max<Wide>(usual / fit.tau, 1), std::max<Wide>(1 - 2 * fit.gained, 0));
}

Model Member::posterior(Model model, const double* inverse) const {
  const int d = population_.features;
  const Fit fit = best_fit();
  const Wide tau = posterior_noise(fit);
  if (e_.squaredNorm() > Shrinking::most_squares * tau) return model;
  const Wide balance = far_ ? 0 : term(PoolTerm::balance) * std::sqrt(tau);
  const Column miss = e_ - times(a_, t_) * balance;
  const Column mean = t_ * (means_.dot(Column(row_major(population_.trend(), d, 1))) + balance) +
                      fit.k * times(a_.transpose(), fit.inverse.cwiseProduct(miss));
  const Wide own_rows = far_ ? 0 : std::max<Wide>(tally_.rows - fit.edf, 0);
  const Wide others = std::max<Wide>(term(PoolTerm::spare_rows) - own_rows, 0.1);
  const Wide dof = 2 * fit.gained + 1 / (1 / (2 * shape_) + 1 / others + 1 / Wide{Shrinking::most_dof});

  // K = H H', so the scale over tau is H N'N H'.
  const Dense half = right_vectors_ * fit.inverse.cwiseSqrt().asDiagonal();
  Dense parts(2 * d + 2, d);
  parts << std::sqrt(fit.k) * Dense::Identity(d, d), times(errors_.transpose(), half) / std::sqrt(tau),
      times(t_.transpose(), half) * (balance / std::sqrt(tau));
  const Dense n = dense_of(triangle_of(parts));
  Dense rows = Dense::Zero(d + 1, d + 1);
  for (int j = 0; j < d; ++j) {
    const Column unscaled = right_vectors_.row(j).transpose().cwiseQuotient(fit.inverse.cwiseSqrt());
    rows.col(j).head(d) = n.transpose().triangularView<Eigen::Lower>().solve(unscaled);
  }
  rows.col(d).head(d) = times(rows.topLeftCorner(d, d), mean);
  rows(d, d) = std::sqrt(tau * dof);

  const Dense back = dense_of({d + 1, inverse});
  Dense r = times(dense_of(triangle_of(rows)), back);
  std::vector<double> packed;
  for (int i = 0; i <= d; ++i) {
    if (i < d && unseen_[i]) {
      r.row(i).setZero();
      r(i, i) = idle_pivot(population_.idle_pivots()[i], static_cast<double>(r.col(i).norm()), state_);
    }
    for (int j = i; j <= d; ++j) packed.push_back(static_cast<double>(r(i, j)));
  }
  model.triangle = {d + 1, packed.data()};
  model.tally.extra_dof = static_cast<double>(dof - 2 * model.prior.shape - tally_.rows);
  const Wide wanted = evidence(fit) + Wide{tally_.log_weights} / 2 -
                      tally_.rows * (std::log(back(d, d)) + std::log(2 * std::numbers::pi_v<Wide>) / 2);
  model.tally.log_weights = static_cast<double>(model.tally.log_weights + 2 * (wanted - model.log_evidence()));
  return model;
}

}  // namespace manybayes::kernels::reference
