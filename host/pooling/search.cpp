// The search goes in rounds of L-BFGS. Each starts by changing the basis so that the models' average information is
// the identity. There the curvature is nearly diagonal and can be written down, and the sums keep their digits
// however unequal the variances are.
#include "host/pooling/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/pooling/ascent.hpp"
#include "host/pooling/whitening.hpp"

namespace manybayes::detail::pooling {
namespace {

// Early rounds are short, since the information changes most at first.
constexpr int first_round_steps = 4;
constexpr int longest_round_steps = 64;

/// The variables of one round: changes to the mean, to the root's lower triangle in the axes of the covariance, and to
/// the noise. Each is in units of its own standard error.
class Chart {
 public:
  explicit Chart(const Peak& origin) : origin_(origin.population) {
    const Slope& slope = origin.slope;
    const double models = slope.models;
    const Spectrum spectrum(product(origin_.root, origin_.root.transpose()));
    axes_ = spectrum.vectors;
    origin_.root = spectrum.positive_root();
    const Matrix by_covariance = congruent(slope.by_covariance, axes_);
    // A variance that is a root squared curves by its own size, and by its slope. Both may vanish.
    const auto curvature = [&](double variance, double by_variance) {
      return models * std::max(variance, 0.0) + 2 * std::abs(by_variance) + std::sqrt(models) / 10;
    };

    const double precision = std::exp(origin_.log_precision);
    for (Eigen::Index j = 0; j < features(); ++j) add(models * precision, 10 / std::sqrt(precision));
    for (Eigen::Index k = 0; k < features(); ++k) {
      for (Eigen::Index j = k; j < features(); ++j) {
        add(curvature((j == k ? 2 : 1) * spectrum.values[k], by_covariance(j, j)), 1);
      }
    }
    add(slope.noise_information, 2);
    const double each = slope.noise_information / models;
    add(each * curvature(2 * each * origin_.dispersion * origin_.dispersion, slope.by_inverse_shape / each),
        1 / std::sqrt(each));
  }

  [[nodiscard]] const Population& origin() const { return origin_; }
  [[nodiscard]] const Ascent::Point& reach() const { return reach_; }

  [[nodiscard]] Population at(const Ascent::Point& point) const {
    std::size_t i = 0;
    const auto next = [&] {
      ++i;
      return point[i - 1] * units_[i - 1];
    };
    Population moved = origin_;
    Matrix change = Matrix::Zero(features(), features());
    for (Eigen::Index j = 0; j < features(); ++j) moved.mean[j] += next();
    for (Eigen::Index k = 0; k < features(); ++k) {
      for (Eigen::Index j = k; j < features(); ++j) change(j, k) = next();
    }
    moved.root += product(axes_, change);
    moved.log_precision += next();
    moved.dispersion += next();
    return moved;
  }

  [[nodiscard]] Ascent::Height height(const Population& population, const Slope& slope) const {
    Ascent::Height height{slope.evidence, {}};
    if (!std::isfinite(slope.evidence)) return height;
    const auto put = [&](double derivative) { height.gradient.push_back(derivative * units_[height.gradient.size()]); };
    const Matrix by_root = product(axes_.transpose(), product(slope.by_covariance, population.root));
    for (Eigen::Index j = 0; j < features(); ++j) put(slope.by_mean[j]);
    for (Eigen::Index k = 0; k < features(); ++k) {
      for (Eigen::Index j = k; j < features(); ++j) put(2 * by_root(j, k));
    }
    put(slope.by_log_precision);
    put(2 * population.dispersion * slope.by_inverse_shape);
    return height;
  }

 private:
  [[nodiscard]] Eigen::Index features() const { return origin_.mean.size(); }

  void add(double curvature, double longest_move) {
    units_.push_back(1 / std::sqrt(curvature));
    reach_.push_back(longest_move / units_.back());
  }

  Population origin_;
  Matrix axes_;
  Ascent::Point units_;
  Ascent::Point reach_;
};

class Climber {
 public:
  Climber(const Problem& problem, const Population& start, int most_steps, const PoolOptions& options)
      : problem_(problem), most_steps_(most_steps), options_(options), peak_{start, problem.evaluate(start.trial())} {}

  Peak run() && {
    for (int length = first_round_steps; rebase(); length = std::min(2 * length, longest_round_steps)) {
      const double before = peak_.slope.evidence;
      const Round round = ascend(length);
      // A round that went far ended in a basis that no longer suits, and may have stopped for that reason.
      const bool settled = round.stopped && peak_.slope.evidence - before < 1;
      if (settled && !leave_saddle()) {
        peak_.converged = peak_.steps < most_steps_ && round.expected_gain < negligible_gain(problem_);
        break;
      }
      if (peak_.steps >= most_steps_) break;
    }
    return std::move(peak_);
  }

 private:
  struct Round {
    bool stopped = false;
    double expected_gain = 0;
  };

  bool rebase() {
    if (!std::isfinite(peak_.slope.evidence)) return false;
    const Matrix change = whitener_of(peak_.slope.information / peak_.slope.models);
    const Matrix inverse = inverse_of_upper(change);
    Population same = peak_.population;
    same.basis = product(same.basis, change);
    same.inverse_basis = product(inverse, same.inverse_basis);
    same.mean = product(inverse, same.mean);
    same.root = product(inverse, same.root);
    Slope slope = problem_.evaluate(same.trial());
    if (!std::isfinite(slope.evidence)) return false;
    peak_.population = std::move(same);
    peak_.slope = std::move(slope);
    return true;
  }

  Round ascend(int length) {
    const Chart chart(peak_);
    Population population;
    Slope slope;
    const auto function = [&](const Ascent::Point& point) {
      population = chart.at(point);
      slope = problem_.evaluate(population.trial());
      return chart.height(population, slope);
    };
    Ascent ascent(function, chart.height(chart.origin(), peak_.slope), chart.reach());
    for (; length > 0 && peak_.steps < most_steps_; --length) {
      if (!ascent.step(problem_.tolerance)) return {true, ascent.expected_gain()};
      move_to(population, slope);
    }
    return {};
  }

  // A root of zero has no gradient, even where more variance would raise the evidence. The gradient in the variance
  // itself shows that: at a maximum it has no positive eigenvalue. If it has, this takes a scoring step along those.
  bool leave_saddle() {
    const Slope& here = peak_.slope;
    const Matrix rising = Spectrum(here.by_covariance).positive_root();
    const double noise_rise = std::max(here.by_inverse_shape, 0.0);
    const double noise_step = noise_rise * std::pow(here.models / here.noise_information, 2);
    const double rate = product(rising.transpose(), rising).squaredNorm() + noise_rise * noise_step;
    const double worthwhile_gain = 1000 * problem_.tolerance;
    double length = 2 / here.models;
    for (int trial = 0; trial < 8 && length * rate > 2 * worthwhile_gain && peak_.steps < most_steps_; ++trial) {
      Population wider = peak_.population;
      wider.root = upper_root(wider.root, std::sqrt(length) * rising);
      wider.dispersion = std::sqrt(wider.dispersion * wider.dispersion + length * noise_step);
      const Slope there = problem_.evaluate(wider.trial());
      if (there.evidence > here.evidence + worthwhile_gain) {
        move_to(wider, there);
        return true;
      }
      length /= 8;
    }
    return false;
  }

  void move_to(const Population& population, const Slope& slope) {
    peak_.population = population;
    peak_.slope = slope;
    ++peak_.steps;
    if (options_.progress) options_.progress(peak_.steps, slope.evidence + problem_.offset);
  }

  const Problem& problem_;
  int most_steps_;
  const PoolOptions& options_;
  Peak peak_;
};

}  // namespace

Population Population::with_variances(const Vector& variances, double floor) {
  const Matrix identity = Matrix::Identity(variances.size(), variances.size());
  return {identity, identity, Vector::Zero(variances.size()), variances.cwiseSqrt().asDiagonal(), floor};
}

Trial Population::trial() const {
  return {basis,
          mean,
          upper_root(std::sqrt(floor) * inverse_basis, root),
          std::exp(log_precision),
          std::min(largest_shape, 1 / (1 / largest_shape + dispersion * dispersion)),
          floor};
}

Peak climb(const Problem& problem, const Population& start, int most_steps, const PoolOptions& options) {
  return Climber(problem, start, most_steps, options).run();
}

}  // namespace manybayes::detail::pooling
