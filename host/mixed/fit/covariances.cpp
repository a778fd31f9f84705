// Newton's method in a root of each covariance, along its principal axes, so that a singular one is an ordinary point.
#include "host/mixed/fit/covariances.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace manybayes::mixed {
namespace {

using Block = WorkingModel::Block;

constexpr double least_spread = 1e-6;
constexpr double most_spread = 1e6;
// The weak prior is log det(S) / 2 - tail_power * log det(1 + S). Any power over 1/2 keeps S finite.
constexpr double tail_power = 0.6;

bool has_weak_prior(const WorkingModel& model) { return model.problem.method == PoolMethod::bayes; }
double saturation(double spread) { return spread * spread / (1 + spread * spread); }

Vector spreads_of(const Point& point, const Block& block) {
  return Eigen::Map<const Vector>(&point.spreads[block.first_spread], block.size);
}

double merit(const WorkingModel& model, const Point& point) {
  double sum = model.log_likelihood;
  if (!has_weak_prior(model)) return sum;
  for (const double spread : point.spreads) sum += std::log(spread) - tail_power * std::log1p(spread * spread);
  return sum;
}

// A block's two sums, with the weak prior's part in them.
std::pair<Matrix, Matrix> balance(const WorkingModel& model, const Point& point, const Block& block) {
  std::pair sums(block.squares, block.explained);
  for (Index j = 0; has_weak_prior(model) && j < block.size; ++j) {
    sums.first(j, j) += 1;
    sums.second(j, j) += 2 * tail_power * saturation(point.spreads[block.first_spread + j]);
  }
  return sums;
}

// The covariance is given along the block's present axes.
void set_covariance(Point& point, const Block& block, const Matrix& covariance) {
  const Spectrum spectrum(covariance);
  Eigen::Map<Matrix> axes(&point.axes[block.first_axis], block.size, block.size);
  axes = times(axes, spectrum.vectors);
  for (Index j = 0; j < block.size; ++j) {
    point.spreads[block.first_spread + j] =
        std::clamp(std::sqrt(std::max(spectrum.values[j], 0.0)), least_spread, most_spread);
  }
}

// In each parameter times the spread of its row, which is an entry of the root itself.
struct Quadratic {
  Quadratic(const WorkingModel& model, const Point& point) : units(std::ssize(model.parameters)), slope(units.size()) {
    std::vector<Matrix> slopes;
    std::vector<Matrix> bends;
    for (const Block& block : model.blocks) {
      const auto [squares, explained] = balance(model, point, block);
      const Vector inverse = spreads_of(point, block).cwiseInverse();
      slopes.emplace_back(squares - explained);
      // Where a variance is heading for zero, all the curvature is from the root's being squared.
      const Spectrum spectrum(inverse.asDiagonal() * slopes.back() * inverse.asDiagonal());
      bends.push_back(spectrum.with((-spectrum.values).cwiseMax(0)));
    }
    for (Index a = 0; a < units.size(); ++a) {
      units[a] = point.spreads[model.blocks[model.parameters[a].block].first_spread + model.parameters[a].i];
    }
    Matrix curvature = units.cwiseInverse().asDiagonal() * model.information * units.cwiseInverse().asDiagonal();
    for (Index a = 0; a < units.size(); ++a) {
      const auto& [block, i, j] = model.parameters[a];
      slope[a] = slopes[block](i, j) / units[a];
      if (i == j && units[a] <= least_spread) out_of_reach += 2 * std::max(-slopes[block](i, j), 0.0);
      for (Index b = 0; b < units.size(); ++b) {
        const WorkingModel::Parameter& other = model.parameters[b];
        if (other.block == block && other.j == j) curvature(a, b) += bends[block](i, other.i);
      }
      const double both = saturation(units[a]) * saturation(point.spreads[model.blocks[block].first_spread + j]);
      const double prior = has_weak_prior(model) ? (i == j ? 2 : 1) * std::max(1 - 2 * tail_power * both, 0.1) : 0;
      curvature(a, a) =
          std::max(curvature(a, a), 0.0) + prior / (units[a] * units[a]) + 1e-9 / (1 + units[a] * units[a]);
    }
    const Vector scales = curvature.diagonal().cwiseSqrt().cwiseInverse();
    const Spectrum spectrum(scales.asDiagonal() * curvature * scales.asDiagonal());
    covariance =
        scales.asDiagonal() * spectrum.with(spectrum.values.cwiseMax(1e-9).cwiseInverse()) * scales.asDiagonal();
  }

  Vector units;
  Vector slope;
  Matrix covariance;
  /// The gain that would take a spread below its floor.
  double out_of_reach = 0;
};

// Fellner and Schall's step, which scales each covariance until its sums would balance. From afar it is much the
// longer one. Returns whether some variance was that far off.
bool rebalance(const WorkingModel& model, Point& point) {
  bool far = false;
  for (const Block& block : model.blocks) {
    auto [squares, explained] = balance(model, point, block);
    squares.diagonal().array() += 1e-6;
    const Spectrum parts(explained);
    const Matrix half = parts.with((parts.values.cwiseMax(0).array() + 1e-6).rsqrt());
    const Spectrum ratios(times(times(half, squares), half));
    far = far || ratios.values[0] > 2 || (point.steps == 0 && ratios.values[block.size - 1] < 0.5);
    const Vector spreads = spreads_of(point, block);
    set_covariance(point, block,
                   spreads.asDiagonal() *
                       ratios.with(ratios.values.cwiseMax(point.steps == 0 ? 0.02 : 0.5).cwiseMin(1e4)) *
                       spreads.asDiagonal());
  }
  return far;
}

// Keeps a step where the quadratic can be believed. On the way there, each parameter that meets its limit stays at it,
// and the others head for what is then best for them.
Vector trusted(const WorkingModel& model, const Point& point, Vector goal, Matrix covariance) {
  Vector step = Vector::Zero(goal.size());
  std::vector<bool> held(goal.size());
  while (true) {
    double share = 1;
    Index first = -1;
    for (Index a = 0; a < goal.size(); ++a) {
      const auto& [block, i, j] = model.parameters[a];
      const double spread = point.spreads[model.blocks[block].first_spread + j];
      const double most = i != j        ? 2 * std::max(spread, 0.05)
                          : goal[a] > 0 ? HUGE_VAL
                                        : (has_weak_prior(model) ? 0.8 : 1.2) * spread;
      if (held[a] || std::abs(goal[a]) <= most) continue;
      const double own = (std::copysign(most, goal[a]) - step[a]) / (goal[a] - step[a]);
      if (own < share) std::tie(share, first) = std::pair(own, a);
    }
    step += share * (goal - step);
    if (first < 0 || !(covariance(first, first) > 0)) return step;
    held[first] = true;
    const Vector pull = covariance.col(first) / covariance(first, first);
    goal += pull * (step[first] - goal[first]);
    covariance -= times(pull, covariance.row(first));
  }
}

void take_step(const WorkingModel& model, Point& point, const Vector& step) {
  Index a = 0;
  for (const Block& block : model.blocks) {
    Matrix root = spreads_of(point, block).asDiagonal();
    for (Index j = 0; j < block.size; ++j) {
      // Upward the step is taken in the variance, as from near zero it would otherwise be far too long.
      root(j, j) = step[a] > 0 ? std::sqrt(root(j, j) * (root(j, j) + 2 * step[a])) : root(j, j) + step[a];
      ++a;
      for (Index i = j + 1; i < block.size; ++i) root(i, j) = step[a++];
    }
    set_covariance(point, block, times(root, root.transpose()));
  }
}

}  // namespace

void start_covariances(const WorkingModel& model, Point& point) {
  for (const Block& block : model.blocks) {
    for (Index k = 0; k < block.size * block.size; ++k) point.axes.push_back(k % (block.size + 1) == 0 ? 1 : 0);
    point.spreads.insert(point.spreads.end(), block.size, model.problem.has_noise() ? 1 : 0.5);
  }
}

Progress improve_covariances(WorkingModel& model, Point& point, double tolerance) {
  if (model.blocks.empty()) return {};
  const Quadratic quadratic(model, point);
  Vector step = times(quadratic.covariance, quadratic.slope);
  const double gain = step.dot(quadratic.slope) - quadratic.out_of_reach;
  if (gain < tolerance) return {gain};

  const Point start = {.axes = point.axes, .spreads = point.spreads};
  const double rounding = 1e-14 * (std::abs(model.log_likelihood) + std::abs(model.log_determinant) + model.count);
  const double before = merit(model, point) - rounding;
  const auto is_better = [&] {
    return point.spreads != start.spreads && model.solve(point) && merit(model, point) > before;
  };
  const auto go_back = [&] {
    point.axes = start.axes;
    point.spreads = start.spreads;
  };
  constexpr int rebalancing_steps = 10;
  if (point.steps < rebalancing_steps && rebalance(model, point) && is_better()) return {gain};
  go_back();
  step = trusted(model, point, step, quadratic.covariance);
  for (int attempt = 0; attempt < 14; ++attempt, step *= 0.35) {
    take_step(model, point, step);
    if (is_better()) return {gain};
    go_back();
  }
  model.solve(point);
  return {gain, true};
}

std::vector<std::pair<Point, double>> neighbours(const WorkingModel& model, const Point& point) {
  const Quadratic quadratic(model, point);
  const Spectrum spectrum(quadratic.covariance);
  std::vector<std::pair<Point, double>> all;
  for (Index k = 0; k < spectrum.values.size(); ++k) {
    const Vector step = spectrum.vectors.col(k) * std::sqrt(std::max(spectrum.values[k], 0.0));
    const double errors = std::min(1.0, 0.3 / step.cwiseQuotient(quadratic.units).cwiseAbs().maxCoeff());
    take_step(model, all.emplace_back(Point{.axes = point.axes, .spreads = point.spreads}, errors).first,
              errors * step);
  }
  return all;
}

Matrix doubt_in_covariances(const WorkingModel& model, const Point& point) {
  const Quadratic quadratic(model, point);
  return quadratic.units.cwiseInverse().asDiagonal() * quadratic.covariance *
         quadratic.units.cwiseInverse().asDiagonal();
}

}  // namespace manybayes::mixed
