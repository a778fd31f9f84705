// The search goes in rounds of L-BFGS. Each starts by changing the basis so that the models' average information is
// the identity. There the curvature is nearly diagonal and can be written down, and the sums keep their digits
// however unequal the variances are.
#include "host/pooling/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/pooling/chart.hpp"

namespace manybayes::detail::pooling {
namespace {

// Early rounds are short, since the information changes most at first.
constexpr int first_round_steps = 4;
constexpr int longest_round_steps = 64;
// Under a penalty they stay short, as what `refresh` finds goes stale.
constexpr int stiff_round_steps = 8;

class Climber {
 public:
  Climber(const Problem& problem, const Position& start, int most_steps, const PoolOptions& options)
      : problem_(problem), most_steps_(most_steps), options_(options), peak_{start, problem.evaluate(start.trial())} {}

  Peak run() && {
    for (int length = first_round_steps; rebase(); length = std::min(2 * length, longest_round_steps)) {
      const double before = peak_.slope.value;
      const bool stiff = problem_.stiffness.has_value();
      const Round round = ascend(stiff ? stiff_round_steps : length);
      // A round that went far ended in a basis that no longer suits, and may have stopped for that reason.
      const bool settled = (round.stopped || stiff) && peak_.slope.value - before < problem_.settled_gain;
      if (settled && (stiff || !leave_saddle())) {
        peak_.converged = peak_.steps < most_steps_ && (stiff || round.expected_gain < negligible_gain(problem_));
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
    if (!std::isfinite(peak_.slope.value)) return false;
    Position same = peak_.position;
    if (problem_.refresh && !problem_.refresh(same, peak_.slope)) return false;
    const Matrix change = whitener_of(peak_.slope.information / peak_.slope.models);
    const Matrix inverse = inverse_of_upper(change);
    same.basis = product(same.basis, change);
    same.inverse_basis = product(inverse, same.inverse_basis);
    same.root = product(inverse, same.root);
    Slope slope = problem_.evaluate(same.trial());
    if (!std::isfinite(slope.value)) return false;
    peak_.position = std::move(same);
    peak_.slope = std::move(slope);
    return true;
  }

  Round ascend(int length) {
    const Chart chart(peak_, problem_.stiffness);
    const Vector origin = Vector::Zero(chart.reach().size());
    Position position;
    Slope slope;
    const auto function = [&](const Vector& point) {
      position = chart.at(point);
      slope = problem_.evaluate(position.trial());
      return chart.height(point, position, slope);
    };
    Ascent ascent(function, chart.height(origin, chart.at(origin), peak_.slope), chart.reach());
    for (; length > 0 && peak_.steps < most_steps_; --length) {
      if (!ascent.step(problem_.tolerance)) return {true, ascent.expected_gain()};
      move_to(position, slope);
    }
    return {};
  }

  // A root of zero has no gradient, even where more variance would raise the evidence. The gradient in the variance
  // itself shows that: at a maximum it has no positive eigenvalue. If it has, this takes a scoring step along those.
  bool leave_saddle() {
    const Slope& here = peak_.slope;
    const Matrix rising = Spectrum(here.by_covariance).positive_root();
    const double rate = product(rising.transpose(), rising).squaredNorm();
    const double worthwhile_gain = 1000 * problem_.tolerance;
    double length = 2 / here.models;
    for (int trial = 0; trial < 8 && length * rate > 2 * worthwhile_gain && peak_.steps < most_steps_; ++trial) {
      Position wider = peak_.position;
      wider.root = upper_root(wider.root, std::sqrt(length) * rising);
      const Slope there = problem_.evaluate(wider.trial());
      if (there.value > here.value + worthwhile_gain) {
        move_to(wider, there);
        return true;
      }
      length /= 8;
    }
    return false;
  }

  void move_to(const Position& position, const Slope& slope) {
    peak_.position = position;
    peak_.slope = slope;
    ++peak_.steps;
    if (options_.progress) options_.progress(peak_.steps, slope.value + problem_.offset);
  }

  const Problem& problem_;
  int most_steps_;
  const PoolOptions& options_;
  Peak peak_;
};

}  // namespace

Position Position::with_variance(Eigen::Index size, double variance, double floor) {
  const Matrix identity = Matrix::Identity(size, size);
  return {identity, identity, std::sqrt(variance) * identity, Vector::Zero(size), {}, floor};
}

double Position::least_variance() const {
  return noise.size() > 0 && floor_follows_noise ? floor * std::exp(noise[0]) : floor;
}

Trial Position::trial() const {
  return {basis, upper_root(std::sqrt(least_variance()) * inverse_basis, root), mean, noise, floor};
}

// The information is the precision of the population's mean, so these eigenvalues are the population's variances over
// those of its mean.
bool Peak::has_collapsed() const {
  constexpr double least_ratio = 0.1;
  return std::isfinite(slope.value) &&
         Spectrum(congruent(slope.information, position.trial().factor)).values.minCoeff() < least_ratio;
}

Peak climb(const Problem& problem, const Position& start, int most_steps, const PoolOptions& options) {
  return Climber(problem, start, most_steps, options).run();
}

}  // namespace manybayes::detail::pooling
