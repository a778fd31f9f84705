// Runs the search, and answers from its last solution.
#include "host/mixed/fit/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "host/mixed/fit/reference.hpp"
#include "host/mixed/fit/sites.hpp"
#include "host/table/messages.hpp"

namespace manybayes::mixed {
namespace {

void require_residuals(const WorkingModel& model) {
  double whole = 0;
  double left = 0;
  for (std::size_t row = 0; row < model.own_responses.size(); ++row) {
    whole += model.own_precisions[row] * model.problem.y[row] * model.problem.y[row];
    left += model.own_precisions[row] * model.own_responses[row] * model.own_responses[row];
  }
  if (model.problem.has_noise() && left <= 1e-26 * whole)
    table::fail("the common terms fit every row exactly, so there is no noise to learn");
}

// Then the effects fit the rows all but exactly, and rounding decides where the search ends.
bool noise_has_vanished(const WorkingModel& model, const Point& point) {
  return std::ranges::any_of(model.blocks, [&](const WorkingModel::Block& block) {
    return std::pow(point.spreads[block.first_spread], 2) * model.count >
           1e11 * model.problem.groupings[block.grouping].levels;
  });
}

// Behind a link the common coefficients follow the spreads: with rare events, a wider spread means a lower intercept.
void find_shifts(WorkingModel& model, Point& point, Sites& sites, double tolerance) {
  const Point best = point;
  const Vector coefficients = model.solution.tail(model.common->width());
  std::vector<double> shifts;
  for (const auto& [near, errors] : neighbours(model, point)) {
    point.axes = near.axes;
    point.spreads = near.spreads;
    const bool solved = model.solve(point);
    for (int step = 0; solved && step < 30; ++step, ++point.steps) {
      const Progress progress = sites.improve(tolerance);
      if (progress.stalled || progress.gain < std::max(tolerance, 1e-3 * errors * errors)) break;
    }
    // The sites have followed, so the pull back is weaker than it seemed with them held, and the doubt is greater.
    const double pull =
        solved ? std::sqrt(std::max(improve_covariances(model, point, HUGE_VAL).gain, 0.0)) / errors : 1;
    const Vector shift = (model.solution.tail(coefficients.size()) - coefficients) / errors /
                         std::sqrt(pull < 1 ? std::max(pull, 0.1) : 1);
    for (const double one : shift) shifts.push_back(solved ? one : 0);
    point = best;
  }
  point.shifts = std::move(shifts);
}

// The covariances and the sites take turns.
Point search(WorkingModel& model, const TableListener& listener) {
  require_residuals(model);
  Point point;
  start_covariances(model, point);
  Sites sites(model, point);
  if (!model.solve(point))
    table::fail("the numbers are too large or too unequal to fit; look for a wild cell, or change their units");
  // Plain estimates get five digits, and the others a hundredth of a standard error or better.
  std::int32_t fewest = INT32_MAX;
  for (const Problem::Grouping& grouping : model.problem.groupings) fewest = std::min(fewest, grouping.levels);
  const double tolerance = sites.iterates() ? 1e-6 + 1e-9 * std::min(model.count, 1e7) : 1e-11 * fewest;
  const auto is_done = [&](const Progress& progress) { return progress.gain < tolerance || progress.stalled; };
  constexpr int most_steps = 1000;
  for (; point.steps < most_steps; ++point.steps) {
    const Progress first = improve_covariances(model, point, tolerance);
    const Progress second = sites.improve(tolerance);
    if (listener.search_step) listener.search_step(static_cast<int>(point.steps) + 1, model.log_likelihood);
    if (!is_done(first) || !is_done(second)) continue;
    point.converged =
        std::max(first.gain, second.gain) < std::max(tolerance, 1e-3) && !noise_has_vanished(model, point) ? 1 : 0;
    break;
  }
  if (!model.problem.has_noise()) find_shifts(model, point, sites, tolerance);
  if (sites.conclude()) model.solve(point, true);
  return point;
}

}  // namespace

struct Estimate::State {
  State(Problem given, double memory) : problem(std::move(given)), model(problem, memory) {}

  Problem problem;
  WorkingModel model;
  Point point;
  Matrix doubt;
  std::optional<OwnNoise> own_noise;
  std::vector<double> noise_reaches;
};

Estimate::Estimate(Problem problem, std::optional<Point> point, double memory, const TableListener& listener)
    : state_(std::make_unique<State>(std::move(problem), memory)) {
  WorkingModel& model = state_->model;
  constexpr Index slow_width = 15'000;
  if (const Index width = model.system->dense_width(); width > slow_width) {
    table::warn(
        listener,
        "crossing ties {} coefficients into one dense system, so each step takes {:.0f} times as long as for 10,000",
        width, std::pow(width / 1e4, 3));
  }
  const std::size_t shifts = state_->problem.has_noise() ? 0 : model.parameters.size() * model.common->width();
  if (point && point->shifts.size() != shifts) table::fail("the saved variances do not suit the saved rows");
  if (point && !model.solve(*point, true)) table::fail("the saved variances do not suit the saved rows");
  state_->point = point ? std::move(*point) : search(model, listener);
  state_->doubt = doubt_in_covariances(model, state_->point);
  if (!state_->problem.noisy) return;
  state_->own_noise.emplace(model, state_->point);
  state_->noise_reaches = noise_reaches(model);
}

Estimate::~Estimate() = default;

const Problem& Estimate::problem() const { return state_->problem; }
const Point& Estimate::point() const { return state_->point; }
const std::vector<std::int32_t>& Estimate::idle() const { return state_->model.common->idle(); }
bool Estimate::is_deficient(std::size_t grouping) const { return state_->model.groupings[grouping].deficient; }
Verification Estimate::verify() const { return verify_densely(state_->model, state_->point); }

double Estimate::log_likelihood() const {
  const WorkingModel& model = state_->model;
  if (problem().method == PoolMethod::bayes) return NAN;
  return model.log_likelihood + (problem().log_weights - model.freedom * (1 + std::log(2 * std::numbers::pi))) / 2 +
         (problem().method == PoolMethod::reml ? model.common->log_determinant() : 0);
}

double Estimate::covariance(std::size_t grouping, std::int32_t first, std::int32_t second) const {
  const Matrix& root = state_->model.groupings[grouping].root;
  return state_->model.noise_variance * root.row(first).dot(root.row(second));
}

double Estimate::dispersion() const {
  return problem().has_noise() ? std::sqrt(noise(0).variance) : point().dispersion;
}

Noise Estimate::noise(std::int32_t level) const {
  const std::optional<OwnNoise>& own = state_->own_noise;
  if (!own) return {problem().has_noise() ? state_->model.noise_variance : 0, HUGE_VAL};
  const std::size_t place = std::min<std::size_t>(level, own->variances.size() - 1);
  return {own->variances[place], own->freedoms[place]};
}

Moments Estimate::moments(const Combination& combination, Scratch& scratch, bool thorough) const {
  const WorkingModel& model = state_->model;
  Moments found;
  for (SparseRows* const rows : {&scratch.given, &scratch.encoded}) {
    rows->columns.clear();
    rows->values.clear();
  }
  auto at = combination.begin();
  for (; at != combination.end() && at->grouping == Weight::common; ++at) scratch.given.add(at->column, at->value);
  found.determined = model.common->determines(scratch.given.columns, scratch.given.values);
  model.common->encode(scratch.given.columns, scratch.given.values, model.shape.effects, scratch.encoded);
  SparseVector& vector = scratch.vector;
  vector.clear();
  for (std::size_t k = 0; k < scratch.encoded.columns.size(); ++k) {
    vector.emplace_back(scratch.encoded.columns[k], scratch.encoded.values[k]);
    found.mean += model.baseline[vector.back().first - model.shape.effects] * vector.back().second;
  }

  // What the levels' own noise adds to the variance, or takes from it.
  const auto excess = [&](std::int32_t level) { return noise(level).variance - model.noise_variance; };
  double own = 0;
  std::vector<double>& turned = scratch.given.values;
  while (at != combination.end()) {
    const Weight first = *at;
    const WorkingModel::Grouping& grouping = model.groupings[first.grouping];
    turned.assign(grouping.root.cols(), 0);
    for (; at != combination.end() && at->grouping == first.grouping && at->level == first.level; ++at) {
      for (Index j = 0; j < grouping.root.cols(); ++j) turned[j] += at->value * grouping.root(at->column, j);
    }
    if (first.level < std::ssize(grouping.starts)) {
      for (std::int32_t j = 0; j < std::ssize(turned); ++j)
        vector.emplace_back(grouping.starts[first.level] + j, turned[j]);
      const std::size_t width = turned.size();
      for (std::size_t k = 0; problem().noisy == static_cast<std::size_t>(first.grouping) && k < width * width; ++k) {
        own += excess(first.level) * turned[k / width] * turned[k % width] *
               state_->noise_reaches[first.level * width * width + k];
      }
      continue;
    }
    found.unseen += model.noise_variance * std::inner_product(turned.begin(), turned.end(), turned.begin(), 0.0);
    found.slopes.resize(model.parameters.size());
    for (std::size_t a = 0; a < found.slopes.size(); ++a) {
      const auto& [place, i, j] = model.parameters[a];
      const WorkingModel::Block& block = model.blocks[place];
      if (std::cmp_not_equal(block.grouping, first.grouping)) continue;
      found.slopes[a] += 2 * model.noise_variance * turned[block.first + i] * turned[block.first + j];
    }
  }
  for (const auto& [column, value] : vector) found.mean += model.solution[column] * value;
  found.variance = found.unseen + model.noise_variance * model.system->variance(vector, scratch.zeros);
  if (!thorough) {
    found.variance = std::max(found.variance + own, found.unseen);
    return found;
  }

  Vector solved = Vector::Zero(model.shape.size);
  for (const auto& [column, value] : vector) solved[column] = value;
  model.system->solve(solved);
  for (std::int64_t row = 0; problem().noisy && row < model.rows.rows(); ++row) {
    double reach = 0;
    for (std::int64_t k = model.rows.starts[row]; k < model.rows.starts[row + 1]; ++k)
      reach += model.rows.values[k] * solved[model.rows.columns[k]];
    found.variance +=
        excess(problem().groupings[*problem().noisy].level[row]) * model.own_precisions[row] * reach * reach;
  }
  found.variance = std::max(found.variance, found.unseen);
  for (std::size_t first = 0; first < point().shifts.size(); first += model.common->width()) {
    double shift = 0;
    for (std::size_t k = 0; k < scratch.encoded.columns.size(); ++k) {
      shift += scratch.encoded.values[k] * point().shifts[first + scratch.encoded.columns[k] - model.shape.effects];
    }
    found.variance += shift * shift;
  }
  found.slopes.resize(model.parameters.size());
  Eigen::Map<Vector>(found.slopes.data(), std::ssize(found.slopes)) +=
      2 * model.noise_variance * model.outer_products(solved);
  return found;
}

double Estimate::freedom(const Moments& moments, double variance) const {
  const WorkingModel& model = state_->model;
  if (!(variance > 0)) return HUGE_VAL;
  const auto slope = [&](Index a) {
    return model.noise_slope[a] + (moments.slopes.empty() ? 0 : moments.slopes[a] / variance);
  };
  double doubt = problem().has_noise() ? 2 / model.freedom : 0;
  for (Index a = 0; a < model.noise_slope.size(); ++a) {
    double inner = slope(a) * state_->doubt(a, a) / 2;
    for (Index b = 0; b < a; ++b) inner += slope(b) * state_->doubt(b, a);
    doubt += 2 * slope(a) * inner;
  }
  return doubt > 0 ? std::max(2 / doubt, 1.0) : HUGE_VAL;
}

}  // namespace manybayes::mixed
