// Learns the levels' own noise, weighs outliers by their residuals, and fits other likelihoods variationally.
#include "host/mixed/fit/sites.hpp"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <numeric>

namespace manybayes::mixed {
namespace {

using QuickMath =
    boost::math::policies::policy<boost::math::policies::promote_double<false>,
                                  boost::math::policies::overflow_error<boost::math::policies::ignore_error>>;
double digamma(double x) { return boost::math::digamma(x, QuickMath()); }
double trigamma(double x) { return boost::math::trigamma(x, QuickMath()); }
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

constexpr double student_freedom = 4;

// Gauss and Hermite's rule for a standard Normal.
struct Nodes {
  explicit Nodes(Index count) {
    Matrix jacobi = Matrix::Zero(count, count);
    for (Index k = 1; k < count; ++k) jacobi(k, k - 1) = jacobi(k - 1, k) = std::sqrt(static_cast<double>(k));
    const Spectrum spectrum(jacobi);
    places = spectrum.values;
    weights = spectrum.vectors.row(0).cwiseAbs2();
  }

  Vector places, weights;
};

// The mean of a function of a Normal, and of its first two derivatives.
struct Averages {
  double value = 0, slope = 0, bend = 0;
};

// Of log(1 + exp(x)). The bend is the rule's own derivative in the variance, so the bound is stationary where it should
// be.
Averages average_softplus(double mean, double variance) {
  static const std::array<Nodes, 3> rules = {Nodes(5), Nodes(12), Nodes(40)};
  const double deviation = std::sqrt(variance);
  const Nodes& rule = rules[deviation < 0.25 ? 0 : deviation < 0.9 ? 1 : 2];
  Averages sums;
  for (Index k = 0; k < rule.places.size(); ++k) {
    const double x = mean + deviation * rule.places[k];
    const double small = std::exp(-std::abs(x));
    const double chance = (x > 0 ? 1 : small) / (1 + small);
    sums.value += rule.weights[k] * (std::max(x, 0.0) + std::log1p(small));
    sums.slope += rule.weights[k] * chance;
    sums.bend += rule.weights[k] *
                 (deviation < 1e-3 ? small / ((1 + small) * (1 + small)) : chance * rule.places[k] / deviation);
  }
  return sums;
}

// The variational bound at a solved point, and where a whole step from there would go.
struct Bound {
  Bound(const WorkingModel& model, const Point& point, std::span<const double> variances)
      : precisions(variances.size()), scores(variances.size()) {
    const Problem& problem = model.problem;
    const bool dispersed = problem.family == Family::negative_binomial;
    const double size = 1 / point.dispersion;
    const double shift = dispersed ? std::log(point.dispersion) : 0;
    const std::array at_zero = {log_gamma(size), digamma(size), trigamma(size)};
    // A weak prior keeps the dispersion from zero and from infinity.
    long double sum = dispersed ? shift / 2 - std::log1p(point.dispersion) : 0;
    double slope = 0.5 - point.dispersion / (1 + point.dispersion);
    double bend = 0;
    for (std::size_t row = 0; row < scores.size(); ++row) {
      const double y = problem.y[row];
      const double count = problem.counts[row];
      const double mean = model.base[row] + model.fitted[row] + shift;
      const double variance = variances[row];
      const double rate = problem.family == Family::poisson ? std::exp(mean + variance / 2) : 0;
      const Averages link =
          problem.family == Family::poisson ? Averages{rate, rate, rate} : average_softplus(mean, variance);
      const double trials = dispersed ? y + size : 1;
      sum += count * (y * mean - trials * link.value) + point.precisions[row] * variance / 2;
      rounding += 1e-14 * count * (1 + std::abs(y * mean) + (dispersed ? std::abs(at_zero[0]) : 0));
      scores[row] = count * (y - trials * link.slope);
      precisions[row] = count * std::max(trials * link.bend, 1e-9);
      if (!dispersed) continue;
      const double first = y > 0 ? size * (digamma(trials) - at_zero[1]) : 0;
      const double second = y > 0 ? size * size * (trigamma(trials) - at_zero[2]) : 0;
      sum += y > 0 ? count * (log_gamma(trials) - at_zero[0]) : 0;
      slope += scores[row] + count * (size * link.value - first);
      bend += precisions[row] - count * (first + second + size * (2 * link.slope - link.value));
    }
    value = static_cast<double>(sum) - (model.penalty + model.log_determinant) / 2;
    if (dispersed) dispersion_step = slope / std::max({bend, std::abs(slope), 0.1});
  }

  double value = 0;
  double rounding = 0;
  std::vector<double> precisions, scores;
  /// In its logarithm.
  double dispersion_step = 0;
};

// The bound, after some steps of the mean alone. Those let it follow a change in the rows' variances, which otherwise
// keeps all steps short where events are rare.
Bound recentred(WorkingModel& model, Point& point, int steps) {
  std::vector<double> variances;
  model.system->leverages(variances);
  Bound best(model, point, variances);
  if (steps == 0) return best;
  for (bool gains = true; gains && steps-- > 0;) {
    const std::vector<double> responses = point.responses;
    std::vector<double> change(responses.size());
    for (std::size_t row = 0; row < change.size(); ++row) {
      change[row] = best.scores[row] / point.precisions[row] - (responses[row] - model.fitted[row]);
    }
    for (const double share : {1.0, 0.3, 0.1, 0.0}) {
      for (std::size_t row = 0; row < change.size(); ++row) point.responses[row] = responses[row] + share * change[row];
      model.locate(point);
      gains = share > 0;
      if (!gains) break;
      Bound next(model, point, variances);
      if (!(next.value > best.value - best.rounding)) continue;
      gains = next.value > best.value + 1e-8;
      best = std::move(next);
      break;
    }
  }
  model.assess(point);
  return best;
}

// The inverse-gamma that makes sums of squares with these degrees of freedom most likely.
class NoisePopulation {
 public:
  NoisePopulation(std::span<const double> squares, std::span<const double> freedoms, double typical)
      : scale(typical), squares_(squares), freedoms_(freedoms) {
    const double low = std::log(0.1);
    const double high = std::log(1e5);
    const auto slope = [this](double log_shape) { return slope_at(log_shape); };
    const double at_high = slope(high);
    const double at_low = slope(low);
    std::uintmax_t tries = 60;
    const auto is_near = [](double first, double second) { return std::abs(first - second) < 1e-6; };
    if (at_low > 0 && at_high < 0) boost::math::tools::toms748_solve(slope, low, high, at_low, at_high, is_near, tries);
    if (at_low > 0 && at_high >= 0) slope(high);
  }

  double shape = 1;
  double scale;

 private:
  // It leaves the shape there, with the scale that suits it.
  double slope_at(double log_shape) {
    shape = std::exp(log_shape);
    for (double step = 1; std::abs(step) > 1e-6;) {
      double excess = 0;
      double growth = 1e-12;
      for (std::size_t l = 0; l < squares_.size(); ++l) {
        const double inverse = 1 / (2 * shape * scale + squares_[l]);
        excess += (scale * freedoms_[l] - squares_[l]) * inverse;
        growth += scale * (2 * shape + freedoms_[l]) * squares_[l] * inverse * inverse;
      }
      step = --steps_left_ > 0 ? std::clamp(-excess / growth, -1.0, 1.0) : 0;
      scale *= std::exp(step);
    }
    double sum = 0;
    const double at_none = digamma(shape);
    for (std::size_t l = 0; l < squares_.size(); ++l) {
      const double ratio = squares_[l] / (2 * shape * scale);
      sum += digamma(shape + freedoms_[l] / 2) - at_none - std::log1p(ratio) +
             (ratio - freedoms_[l] / (2 * shape)) / (1 + ratio);
    }
    // The weak prior is the one that a pooled prior has.
    return shape * sum + 0.5 - shape / (shape + 4);
  }

  std::span<const double> squares_, freedoms_;
  int steps_left_ = 2000;
};

}  // namespace

OwnNoise::OwnNoise(const WorkingModel& model, const Point& point) {
  const Problem::Grouping& grouping = model.problem.groupings[*model.problem.noisy];
  const std::span<const double> precisions = model.precisions(point);
  std::vector<double> leverages;
  model.system->leverages(leverages);
  std::vector<double> squares(grouping.levels);
  freedoms.resize(grouping.levels);
  for (std::size_t row = 0; row < leverages.size(); ++row) {
    const double residual = model.own_responses[row] - model.fitted[row];
    squares[grouping.level[row]] += model.own_precisions[row] * residual * residual;
    freedoms[grouping.level[row]] += model.problem.counts[row] - precisions[row] * leverages[row];
  }
  std::vector<double> plain;
  for (std::int32_t l = 0; l < grouping.levels; ++l) {
    freedoms[l] = std::max(freedoms[l], 1e-6);
    if (squares[l] > 0) plain.push_back(squares[l] / freedoms[l]);
  }
  // An item that never sold has no noise, and would take the scale of the population to zero.
  constexpr double least_share = 0.04;
  std::ranges::nth_element(plain, plain.begin() + 3 * std::ssize(plain) / 4);
  const double typical = plain.empty() ? model.noise_variance : plain[3 * plain.size() / 4];
  std::vector<double> padded = squares;
  for (std::int32_t l = 0; l < grouping.levels; ++l)
    padded[l] = std::max(padded[l], least_share * typical * freedoms[l]);
  const NoisePopulation population(padded, freedoms, typical);
  squares.push_back(0);
  freedoms.push_back(0);
  for (std::size_t l = 0; l < squares.size(); ++l) {
    freedoms[l] += 2 * population.shape;
    variances.push_back((2 * population.shape * population.scale + squares[l]) / freedoms[l]);
  }
}

// With the others' effects held, a level's u is inverse(D) Z'W y, where D = 1 + Z'WZ.
std::vector<double> noise_reaches(const WorkingModel& model) {
  const Problem::Grouping& grouping = model.problem.groupings[*model.problem.noisy];
  const Index width = grouping.width;
  std::vector<double> all(grouping.levels * width * width);
  for (std::int64_t row = 0; row < model.rows.rows(); ++row) {
    const double* const z = &model.rows.values[model.rows.starts[row] + model.groupings[*model.problem.noisy].offset];
    double* const gram = &all[grouping.level[row] * width * width];
    for (Index k = 0; k < width * width; ++k) gram[k] += model.own_precisions[row] * z[k / width] * z[k % width];
  }
  for (std::int32_t l = 0; l < grouping.levels; ++l) {
    Eigen::Map<Matrix> own(&all[l * width * width], width, width);
    const Spectrum spectrum(own);
    own = spectrum.with(spectrum.values.array().max(0) / (1 + spectrum.values.array().max(0)).square());
  }
  return all;
}

// Each row starts near its own data.
Sites::Sites(WorkingModel& model, Point& point) : model_(model), point_(point) {
  const Problem& problem = model.problem;
  if (problem.has_noise()) return;
  point.noise_variance = 1;
  point.dispersion = 0.3;
  for (std::size_t row = 0; row < problem.y.size(); ++row) {
    const double count = problem.counts[row];
    const double chance = (count * problem.y[row] + 0.5) / (count + 1);
    const double rate = problem.y[row] + 0.3 / std::max(count, 1.0);
    const bool is_share = problem.family == Family::logistic;
    const double spread = problem.family == Family::negative_binomial ? 1 + point.dispersion * rate : 1;
    point.precisions.push_back(count * (is_share ? chance * (1 - chance) : rate / spread));
    point.responses.push_back(std::log(is_share ? chance / (1 - chance) : rate) - model.base[row]);
  }
}

bool Sites::iterates() const { return model_.problem.family != Family::gaussian; }

Progress Sites::improve(double tolerance) {
  if (!model_.problem.has_noise()) return improve_bound();
  return iterates() ? improve_outliers(tolerance) : Progress();
}

// A Student-t is a Normal whose precision varies from row to row. At the end those factors have the mean 1.
Progress Sites::improve_outliers(double tolerance) {
  const std::span<const double> before = model_.precisions(point_);
  const std::span<const double> counts = model_.problem.counts;
  std::vector<double> precisions;
  model_.system->leverages(precisions);
  double mean = 0;
  for (std::size_t row = 0; row < before.size(); ++row) {
    const double square =
        std::pow(model_.own_responses[row] - model_.fitted[row], 2) / model_.noise_variance + precisions[row];
    precisions[row] = 1 / (student_freedom + square * model_.own_precisions[row] / counts[row]);
    mean += counts[row] * precisions[row] / model_.count;
  }
  double gain = 0;
  for (std::size_t row = 0; row < before.size(); ++row) {
    precisions[row] *= model_.own_precisions[row] / mean;
    gain += counts[row] * std::pow(std::log(precisions[row] / before[row]), 2) / 2;
  }
  if (gain < tolerance) return {gain};
  point_.precisions.swap(precisions);
  if (model_.solve(point_)) return {gain};
  point_.precisions.swap(precisions);
  model_.solve(point_);
  return {gain, true};
}

// A step of the natural gradient. For a wide posterior a whole one would oscillate.
Progress Sites::improve_bound() {
  constexpr int easy_steps = 8;
  const int mean_steps = point_.steps < easy_steps ? 0 : 2;
  const Bound before = recentred(model_, point_, mean_steps);
  const std::vector<double> precisions = point_.precisions;
  const std::vector<double> responses = point_.responses;
  const std::vector<double> fitted = model_.fitted;
  const double dispersion = point_.dispersion;
  for (int attempt = 0; attempt < 25; ++attempt, share_ /= 2) {
    for (std::size_t row = 0; row < fitted.size(); ++row) {
      const double kept = (1 - share_) * precisions[row];
      point_.precisions[row] = kept + share_ * before.precisions[row];
      point_.responses[row] =
          fitted[row] + (kept * (responses[row] - fitted[row]) + share_ * before.scores[row]) / point_.precisions[row];
    }
    point_.dispersion = std::clamp(dispersion * std::exp(share_ * before.dispersion_step), 1e-7, 1e7);
    if (!model_.solve(point_)) continue;
    const double gain = (recentred(model_, point_, mean_steps).value - before.value + before.rounding) / share_;
    if (!(gain >= 0)) continue;
    const double beyond_rounding = gain - 2 * before.rounding / share_;
    share_ = std::min(1.0, std::max(1.4 * share_, 0.05));
    return {2 * beyond_rounding};
  }
  point_.precisions = precisions;
  point_.responses = responses;
  point_.dispersion = dispersion;
  share_ = 1;
  model_.solve(point_);
  return {HUGE_VAL, true};
}

// The mixture's weights overstate what a Student-t row knows. With Fisher's information the solution is the same.
bool Sites::conclude() {
  if (!model_.problem.has_noise()) return true;
  if (model_.problem.family == Family::gaussian) return model_.problem.method == PoolMethod::ml;
  constexpr double share = (student_freedom + 1) / (student_freedom + 3);
  if (point_.precisions.empty()) point_.precisions = model_.own_precisions;
  point_.noise_variance = model_.noise_variance;
  for (std::size_t row = 0; row < model_.fitted.size(); ++row) {
    point_.precisions[row] *= share;
    point_.responses.push_back(model_.fitted[row] + (model_.own_responses[row] - model_.fitted[row]) / share);
  }
  return true;
}

}  // namespace manybayes::mixed
