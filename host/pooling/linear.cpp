// The search for the population of linear models: what it maximises, and where it starts.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "host/models/learned.hpp"
#include "host/pooling/learning.hpp"
#include "host/pooling/linear_result.hpp"
#include "host/pooling/penalties.hpp"

namespace manybayes::detail::pooling {
namespace {

using kernels::PoolMatrix;
using kernels::PoolSum;
using kernels::PoolTerm;
using kernels::PoolVector;

/// Above 1 the spread grows faster than the noise, as it does for small counts.
constexpr double highest_power = 1.2;
/// While learning, no residual variance counts as less than this share of the median, so that exact fits cannot drag
/// the noise to zero.
constexpr double least_residual_share = 1.0 / 6;
constexpr double fewest_to_sample = 2000 * thinning;

/// The search's variables for the noise. A common noise has only the first.
enum NoiseVariable : std::uint8_t { log_noise, log_shape, power_logit, noise_variables };

class LinearLearner {
 public:
  LinearLearner(Shards& shards, const PoolOptions& options)
      : options_(options),
        passes_(shards, options.intercept, plain()),
        size_(whitening().size()),
        trends_(passes_.trend_axes().cols()) {
    if (!plain()) penalty_.emplace(whitening().live(whitening().inverse()), passes_.intercept());
    if (plain() && passes_.residuals().median == 0 && passes_.residuals().exact_fits > 0) {
      throw NothingToPool(
          fmt::format("{}: every model is fitted exactly, so the likelihood has no maximum", shards.call()),
          passes_.residuals().exact_fits);
    }
  }

  [[nodiscard]] PooledPrior learn() {
    const bool common = plain() || options_.noise == PooledNoise::common || passes_.pooled().long_models == 0;
    Peak peak = search(common);
    if (!common && has_run_off(peak.position)) peak = search(true);
    peak = whitening().make_storable(problem(), peak, options_);

    LinearPopulation population = population_at(peak.position.trial());
    population.errors = errors_;
    PooledPrior pooled = result_of(passes_, population, options_);
    pooled.steps = peak.steps;
    pooled.converged = peak.converged;
    pooled.variance_floor = peak.position.floor;
    pooled.collapsed = plain() && peak.has_collapsed();
    return pooled;
  }

 private:
  [[nodiscard]] bool plain() const { return options_.method != PoolMethod::bayes; }
  [[nodiscard]] const Whitening& whitening() const { return passes_.whitening(); }

  /// The whitened response has a variance of 1. Rows within models may show that far less of it is noise.
  [[nodiscard]] double first_noise() const {
    const double typical = passes_.typical_residual();
    return typical > 0 ? std::min(0.5, (plain() ? 1 : 100) * typical) : 0.5;
  }

  // If one mean fits several models exactly, as it does single rows that are equal, their density grows without bound
  // as their own noises shrink.
  [[nodiscard]] bool has_run_off(const Position& position) const {
    return position.noise.size() == noise_variables && position.noise[log_noise] < std::log(1e-10 * first_noise());
  }

  Peak search(bool common) {
    errors_ = Matrix::Zero(trends_ + size_, trends_ + size_);
    trend_precision_ = 0;
    const std::optional<Position> warm = warm_start(common);
    if (warm) {
      Peak peak = climb(problem(), *warm, options_.max_steps, options_);
      if (std::isfinite(peak.slope.value)) return peak;
    }
    // Other starts can fall into a second, false maximum of the power.
    Position start = Position::with_variance(size_, 0.5 / static_cast<double>(size_), options_.variance_floor);
    start.mean = Vector::Zero(trends_ + size_);
    start.noise = Eigen::Vector3d(std::log(first_noise()), 0, logit_of(0.01)).head(common ? 1 : noise_variables);
    // With many models, most of the way is found on a sample. Its search reports nothing.
    if (passes_.pooled().models >= fewest_to_sample) {
      const Peak rough = climb(problem(Topic::rough_pass), start, options_.max_steps, {});
      if (rough.converged) start = rough.position;
    }
    return climb(problem(), start, options_.max_steps, options_);
  }

  static double logit_of(double power) { return std::log(power / (highest_power - power)); }

  // Each time that the rows have grown by a quarter, the search starts cold, lest it follow a maximum that has become
  // the lesser one.
  [[nodiscard]] std::optional<Position> warm_start(bool common) const {
    if (!options_.start || options_.start->population_numbers().empty()) return std::nullopt;
    const Learned<const double> learned = learned_by(*options_.start);
    const kernels::PopulationIn earlier = learned.population();
    const int features = earlier.features;
    const auto epoch = [](double rows) { return std::floor(std::log(rows) / std::log(1.25)); };
    const bool suits = features + 1 == whitening().inverse().cols() && learned.method() == options_.method &&
                       (earlier[PoolTerm::inverse_shape] == 0) == common &&
                       epoch(learned[Fact::rows]) == epoch(passes_.pooled().rows) &&
                       learned.idle_features() == whitening().idle_features();
    if (!suits) return std::nullopt;

    Matrix standard = product(whitening().inverse(), unpacked_upper(earlier.columns(), features + 1));
    const double noise_sd = 1 / standard(features, features);
    standard *= noise_sd;
    Position start = Position::with_variance(size_, 1, options_.variance_floor);
    start.root = whitening().live(standard);
    const Vector trend = product(start.root, whitening().live_rows(Vector::Map(earlier.trend(), features)));
    const Vector on_axes = product(passes_.trend_axes().transpose(), trend);
    start.mean.resize(trends_ + size_);
    start.mean << on_axes,
        trend - product(passes_.trend_axes(), on_axes) - whitening().live_rows(standard.col(features));
    start.noise = Eigen::Vector3d(2 * std::log(noise_sd), -std::log(earlier[PoolTerm::inverse_shape]),
                                  logit_of(earlier[PoolTerm::power]))
                      .head(common ? 1 : noise_variables);
    return start;
  }

  [[nodiscard]] Problem problem(Topic topic = Topic::pass) {
    const double rows = passes_.pooled().rows;
    // A gain of g is a move of sqrt(2 g) standard errors. The tolerance also stays well above the rounding of the sum.
    const double tolerance = (plain() ? 1e-11 : 2e-5) + 1e-14 * rows;
    return {.evaluate = [this, topic](const Trial& trial) { return evaluate(trial, topic); },
            .tolerance = tolerance,
            .offset = -rows * (std::log(2 * std::numbers::pi) / 2 + std::log(whitening().response_unit())),
            .refresh =
                [this](Position& position, const Slope& slope) {
                  refresh_mean(position, slope);
                  return !has_run_off(position);
                },
            .settled_gain = (plain() ? 100 : 25) * tolerance,
            .stiffness = penalty_ ? std::optional(penalty_->stiffness()) : std::nullopt};
  }

  [[nodiscard]] LinearPopulation population_at(const Trial& trial) const {
    const bool common = trial.noise.size() < noise_variables;
    // Among so many models, the mean's error moves the peak by a few hundredths of a standard error at most.
    const bool negligible = !plain() && passes_.pooled().models > 4000 * static_cast<double>(size_ * size_);
    return {.mean = trial.mean,
            .errors = options_.method == PoolMethod::ml || negligible ? Matrix() : errors_,
            .root = trial.root(),
            .noise = std::exp(trial.noise[log_noise]),
            .inverse_shape = common ? 0 : std::exp(-trial.noise[log_shape]),
            .power = common ? 0 : highest_power / (1 + std::exp(-trial.noise[power_logit]))};
  }

  [[nodiscard]] Slope evaluate(const Trial& trial, Topic topic) const {
    const LinearPopulation population = population_at(trial);
    if (!(std::sqrt(population.noise) > whitening().resolution())) return {-HUGE_VAL};
    Numbers numbers = passes_.standard_form(population);
    const double typical = passes_.typical_residual() > 0 ? passes_.typical_residual() : 1e-6;
    passes_.view(numbers)[PoolTerm::residual_floor] = plain() ? 0 : least_residual_share * typical / population.noise;
    passes_.view(numbers)[PoolTerm::tolerance] = 1e-6;
    const LinearSums sums = passes_.run(numbers, topic);
    if (!sums.finite() || sums[PoolSum::models] == 0) return {-HUGE_VAL};

    const Matrix inverse_root = inverse_of_upper(population.root);
    const Matrix trend_axes = product(inverse_root, passes_.trend_axes());
    const Vector trend = trial.mean.head(trends_);
    Slope slope{.value = sums[PoolSum::evidence] - trend_precision_ * trend.squaredNorm() / 2 +
                         (sums[PoolSum::log_weights] - sums[PoolSum::rows] * trial.noise[log_noise]) / 2,
                .models = sums[PoolSum::models],
                .by_mean = Vector(trends_ + size_),
                .information = sums[PoolMatrix::information],
                .mean_units = errors_,
                .mean_precision = Matrix(trends_ + size_, trends_ + size_)};
    slope.by_mean << product(trend_axes.transpose(), sums[PoolVector::by_trend]) - trend_precision_ * trend,
        product(inverse_root.transpose(), sums[PoolVector::by_mean]);
    // The mean's part stays in the standard columns, where it is well conditioned.
    const Matrix joint = product(sums[PoolMatrix::joint_precision], trend_axes);
    slope.mean_precision << congruent(sums[PoolMatrix::trend_precision], trend_axes), joint.transpose(), joint,
        sums[PoolMatrix::precision];
    add_noise(slope, population, sums);

    slope.by_covariance = (sums[PoolMatrix::scores] - slope.information) / 2;
    if (penalty_) penalty_->add_to(slope, population.root, inverse_root);
    const Matrix inverse_factor = inverse_of_upper(trial.factor);
    slope.by_covariance = congruent(slope.by_covariance, inverse_factor);
    slope.information = congruent(slope.information, inverse_factor);
    return slope;
  }

  /// `slope.information` is still in the standard columns.
  void add_noise(Slope& slope, const LinearPopulation& population, const LinearSums& sums) const {
    const bool common = population.inverse_shape == 0;
    slope.by_noise = slope.noise_curvature = Vector(common ? 1 : noise_variables);
    slope.by_noise[log_noise] = sums[PoolSum::by_log_noise];
    slope.noise_curvature[log_noise] = sums[PoolSum::noise_information] + 1;
    if (plain()) return;
    const Hump noise(population.noise, 1);
    slope.value += noise.value;
    slope.by_noise[log_noise] += noise.by_log;
    if (common) return;

    const Hump shape(1 / population.inverse_shape, 4);
    const double own_share = sums.mean(PoolSum::noise_information) * population.inverse_shape;
    slope.by_noise[log_shape] = sums[PoolSum::by_shape] / population.inverse_shape + shape.by_log;
    slope.noise_curvature[log_shape] = (slope.models * own_share * own_share + 1) / 2;

    const double room = 1 - population.power / highest_power;
    const double rate = population.power * room;
    const double variance = sums.mean(PoolSum::log_noise_squared) - std::pow(sums.mean(PoolSum::log_noise), 2);
    slope.value += shape.value + 0.5 * std::log(population.power) + 1.5 * std::log(room);
    slope.by_noise[power_logit] = sums[PoolSum::by_power] * rate + 0.5 * room - 1.5 * (1 - room);
    slope.noise_curvature[power_logit] =
        slope.information.squaredNorm() / slope.models * std::max(variance, 0.0) * rate * rate / 2 + 0.4;
  }

  /// Finds the trend's prior, moves the mean to its best, and finds its error there.
  void refresh_mean(Position& position, const Slope& slope) {
    const Matrix root = position.trial().root();
    Matrix precision = slope.mean_precision;
    const Vector trend = position.mean.head(trends_);
    Vector gradient(trends_ + size_);
    gradient << slope.by_mean.head(trends_) + trend_precision_ * trend,
        product(root.transpose(), slope.by_mean.tail(size_));
    if (trends_ > 0) {
      const Matrix whitener = whitener_of(precision.bottomRightCorner(size_, size_));
      const Matrix through_mean = product(precision.topRightCorner(trends_, size_), whitener);
      const Matrix information =
          precision.topLeftCorner(trends_, trends_) - product(through_mean, through_mean.transpose());
      const Vector score = product(information, trend) + gradient.head(trends_) -
                           product(through_mean, product(whitener.transpose(), gradient.tail(size_)));
      trend_precision_ = 1 / best_prior_variance(information, score);
      precision.diagonal().head(trends_).array() += trend_precision_;
      gradient.head(trends_) -= trend_precision_ * trend;
    }
    const Matrix whitener = whitener_of(precision);
    errors_ = whitener;
    errors_.bottomRows(size_) = product(root, whitener.bottomRows(size_));
    position.mean += product(errors_, product(whitener.transpose(), gradient));
  }

  const PoolOptions& options_;
  LinearPasses passes_;
  Eigen::Index size_;
  Eigen::Index trends_;
  std::optional<CovariancePenalty> penalty_;
  // What a round of the search holds fixed: as in `LinearPopulation`, and the precision of the trend's prior.
  Matrix errors_;
  double trend_precision_ = 0;
};

}  // namespace

PooledPrior learn_linear(Shards shards, const PoolOptions& options) { return LinearLearner(shards, options).learn(); }

}  // namespace manybayes::detail::pooling
