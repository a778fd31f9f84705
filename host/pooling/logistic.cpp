// The pooled prior of logistic models, from their rows.
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "host/models.hpp"
#include "host/pooling/learning.hpp"
#include "host/pooling/whitening.hpp"
#include "kernels/operations/logistic_pooling.hpp"

namespace manybayes::detail::pooling {
namespace {

using Answer = kernels::LogisticPoolAnswer;

/// The variance of the logit that each search starts from.
constexpr std::array<double, 3> starts = {1, 1e-2, 30};

/// As the mean or the covariance runs off to infinity, the information in that direction vanishes. Below this, the
/// mean's standard error is over 30 logits.
constexpr double least_information = 1e-3;

// The hyperprior of the stand-in for a maximum at infinity, in whitened columns: a normal on the mean, and a Wishart
// whose mode is this variance in every direction.
constexpr double stand_in_mean_variance = 100;
constexpr double stand_in_variance = 4;

bool at_infinity(const Peak& peak, const Vector& active) {
  Matrix information = congruent(peak.slope.information, peak.population.inverse_basis);
  information.diagonal().array() += 1 - active.array();
  return !(Spectrum(information).values.minCoeff() > least_information);
}

Slope with_hyperprior(Slope slope, const Trial& trial) {
  if (!std::isfinite(slope.evidence)) return slope;
  const Matrix metric = product(trial.basis.transpose(), trial.basis);
  const Vector pull = product(metric, trial.mean) / stand_in_mean_variance;
  const Matrix inverse = inverse_of_upper(trial.factor);
  slope.evidence += trial.factor.diagonal().cwiseProduct(trial.basis.diagonal()).array().log().sum() -
                    product(trial.basis, trial.factor).squaredNorm() / (2 * stand_in_variance) -
                    pull.dot(trial.mean) / 2;
  slope.by_mean -= pull;
  slope.by_covariance += (product(inverse.transpose(), inverse) - metric / stand_in_variance) / 2;
  slope.information += metric / stand_in_mean_variance;
  return slope;
}

class Learner {
 public:
  Learner(std::string_view call, const Models& summary, const Rows& rows, const PoolOptions& options)
      : call_(call),
        summary_(summary),
        rows_(rows),
        options_(options),
        features_(static_cast<int>(summary.features())),
        whitening_(call, Family::logistic, features_,
                   [&](const kernels::PoolQuestion& question) { return Reply{summary.batch(call).pool(question)}; }) {}

  [[nodiscard]] PooledPrior learn() {
    const double tolerance = 1e-9 + 1e-12 * whitening_.survey().answer[kernels::PoolSum::rows];
    Problem problem{[this](const Trial& trial) { return evaluate(trial); }, tolerance};
    std::optional<Peak> peak = highest_peak(problem);
    const bool unbounded = !peak;
    if (!peak) {
      problem.evaluate = [this](const Trial& trial) { return with_hyperprior(evaluate(trial), trial); };
      const Population start = Population::with_variances(Vector::Ones(features_), options_.variance_floor);
      peak = climb(problem, start, options_.max_steps, options_);
    }
    peak = whitening_.make_storable(problem, *peak, options_);

    const Trial trial = peak->population.trial();
    return {.prior = prior_at(trial),
            .log_evidence = evaluate(trial).evidence,
            .steps = peak->steps,
            .converged = peak->converged && !unbounded,
            .models = static_cast<std::int64_t>(models_),
            .variance_floor = trial.floor,
            .unbounded = unbounded};
  }

 private:
  /// Nothing, if a search runs off to infinity.
  std::optional<Peak> highest_peak(const Problem& problem) {
    const Vector active = whitening_.active();
    std::optional<Peak> best;
    for (const double variance : starts) {
      const Vector variances = variance / std::max(active.sum(), 1.0) * active;
      const Peak peak =
          climb(problem, whitening_.storable(Population::with_variances(variances, options_.variance_floor)),
                options_.max_steps, options_);
      if (!std::isfinite(peak.slope.evidence)) continue;
      if (!best || beats(problem, peak, *best)) best = peak;
      if (at_infinity(*best, active)) return std::nullopt;
      if (models_ > few_models) break;
    }
    return best;
  }

  [[nodiscard]] Prior prior_at(const Trial& trial) const {
    const Coefficients coefficients = whitening_.coefficients(trial);
    return Prior::logistic({.mean = coefficients.mean, .precision_factor = coefficients.precision_factor()});
  }

  Slope evaluate(const Trial& trial) {
    if (!(whitening_.singularity(trial) < 1) || !trial.mean.allFinite()) return {-HUGE_VAL};
    Models fitted(call_, summary_.context(), choose_priors(call_, summary_.size(), prior_at(trial)), {});
    fitted.absorb(call_, rows_, absorption({}, Start::prior));
    const Matrix columns = whitening_.in_basis(trial.basis).topLeftCorner(features_, features_);
    const std::vector<double> sums = fitted.batch(call_).pool_logistic({rows_, packed(columns)}).sums;

    if (models_ == 0) models_ = sums[Answer::models];
    if (models_ == 0)
      throw NothingToPool(fmt::format("{}: no model has valid rows, so no prior can be learned", call_), 0);
    // At a wild trial a model may overflow and drop out, which must not pass for a gain.
    if (sums[Answer::models] != models_) return {-HUGE_VAL};
    const Matrix information = unpacked_symmetric(&sums[Answer::information(features_)], features_);
    return {.evidence = sums[Answer::log_evidence],
            .models = models_,
            .by_mean = Vector::Map(&sums[Answer::by_mean], features_),
            .by_covariance = (unpacked_symmetric(&sums[Answer::scores(features_)], features_) - information) / 2,
            .information = information};
  }

  std::string_view call_;
  const Models& summary_;
  const Rows& rows_;
  const PoolOptions& options_;
  int features_;
  Whitening whitening_;
  double models_ = 0;
};

}  // namespace

PooledPrior learn_logistic(std::string_view call, const Models& summary, const Rows& rows, const PoolOptions& options) {
  return Learner(call, summary, rows, options).learn();
}

}  // namespace manybayes::detail::pooling
