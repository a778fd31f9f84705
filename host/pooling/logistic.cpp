// The pooled prior of logistic models, from their rows.
#include "kernels/interface/logistic.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "host/models/models.hpp"
#include "host/pooling/learning.hpp"
#include "host/pooling/restarts.hpp"
#include "host/pooling/shard.hpp"
#include "host/pooling/whitening.hpp"

namespace manybayes::detail::pooling {
namespace {

using Answer = kernels::LogisticSums;

/// No search goes beyond this `extent`.
constexpr double widest_extent = 1e4;

/// Laplace's method overrates a group of one class under a wide prior. Where most groups are such, that makes a false
/// peak, whose sign is that their posteriors leave the logits a standard deviation above this.
constexpr double widest_trusted_spread = 2.5;
/// The `spread` of the prior that stands in for a false peak. Up to here the method is good for groups of any size.
constexpr double stand_in_spread = 1.5;

// The hyperprior of the stand-in for a maximum at infinity, in whitened columns: a normal on the mean, and a Wishart
// whose mode is this variance in every direction.
constexpr double stand_in_mean_variance = 100;
constexpr double stand_in_variance = 4;

/// The standard deviation of a typical row's logit under a prior.
double spread(const Trial& trial) { return trial.root().norm(); }

/// The same logit's root mean square.
double extent(const Trial& trial) { return std::hypot(trial.mean.norm(), spread(trial)); }

// A search that runs off ends at the bound, or where its gains have become too small. Then the evidence does not fall
// further out, as it would beyond a true peak.
bool at_infinity(const Problem& problem, const Peak& peak) {
  const Trial top = peak.position.trial();
  if (extent(top) > widest_extent / 4) return true;
  if (!peak.converged) return false;
  const auto no_lower = [&](const Vector& mean, double widening) {
    Trial trial = top;
    trial.mean = mean;
    trial.factor *= widening;
    return problem.evaluate(trial).value > peak.slope.value - 1e-3;
  };
  if (extent(top) > 10 && no_lower(2 * top.mean, 2)) return true;

  const Spectrum spectrum(congruent(peak.slope.information, peak.position.inverse_basis));
  const Eigen::Index weakest = top.mean.size() - 1;
  const double standard_error = 1 / std::sqrt(spectrum.values[weakest]);
  if (!(standard_error < widest_extent / 4)) return true;
  const Vector move = standard_error * spectrum.vectors.col(weakest);
  return no_lower(top.mean + move, 1) || no_lower(top.mean - move, 1);
}

// Whether most models leave the logits of their own rows with a mean posterior variance above `sd^2`. With the
// summary's R'R = X'X and the posterior's precision U'U, those variances add up to |R U^-1|^2.
bool most_are_vaguer_than(double sd, std::string_view call, const Models& summary, const Models& fitted) {
  const auto features = static_cast<int>(summary.features());
  const std::int64_t size = kernels::triangle_size(features + 1);
  const auto factor_of = [&](const kernels::Snapshot& models, std::size_t i) -> Matrix {
    return unpacked_upper(&models.triangles[i * size], features + 1).topLeftCorner(features, features);
  };
  const std::int64_t slab = (std::int64_t{1} << 20) / size;
  std::int64_t majority = 0;
  for (std::int64_t first = 0; first < summary.size(); first += slab) {
    std::vector<std::int64_t> ids(std::min(slab, summary.size() - first));
    std::iota(ids.begin(), ids.end(), first);
    const kernels::Snapshot designs = summary.batch(call).read(ids, kernels::Parts::all);
    const kernels::Snapshot posteriors = fitted.batch(call).read(ids, kernels::Parts::all);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const double rows = posteriors.tallies[i].rows;
      if (rows == 0) continue;
      const Matrix root = product(factor_of(designs, i), inverse_of_upper(factor_of(posteriors, i)));
      majority += root.squaredNorm() > rows * sd * sd ? 1 : -1;
    }
  }
  return majority > 0;
}

Slope with_hyperprior(Slope slope, const Trial& trial) {
  if (!std::isfinite(slope.value)) return slope;
  const Matrix metric = product(trial.basis.transpose(), trial.basis);
  const Vector pull = trial.mean / stand_in_mean_variance;
  const Matrix inverse = inverse_of_upper(trial.factor);
  slope.value += trial.factor.diagonal().cwiseProduct(trial.basis.diagonal()).array().log().sum() -
                 trial.root().squaredNorm() / (2 * stand_in_variance) - pull.dot(trial.mean) / 2;
  slope.by_mean -= pull;
  slope.by_covariance += (product(inverse.transpose(), inverse) - metric / stand_in_variance) / 2;
  slope.information += metric / stand_in_mean_variance;
  return slope;
}

PooledRows all_rows(std::string_view call, const Models& summary) {
  Shard shard(call, summary, summary.batch(call), summary.size());
  Shards shards = shard.alone();
  return pool_rows(shards, {});
}

class LogisticLearner {
 public:
  LogisticLearner(std::string_view call, const Models& summary, const Rows& rows, const PoolOptions& options)
      : call_(call),
        summary_(summary),
        rows_(rows),
        options_(options),
        features_(static_cast<int>(summary.features())),
        pooled_(all_rows(call, summary)),
        whitening_(call, Family::logistic, pooled_, summary.state()) {}

  [[nodiscard]] PooledPrior learn() {
    const double tolerance = 1e-9 + 1e-12 * pooled_.rows;
    Problem problem{[this](const Trial& trial) { return evaluate(trial); }, tolerance};
    std::optional<Peak> peak = bounded_peak(problem);
    bool unbounded = false;
    const auto stand_in = [&](const Position& start, bool learns_covariance) {
      problem.evaluate = [this, learns_covariance](const Trial& trial) {
        Slope slope = with_hyperprior(evaluate(trial), trial);
        if (!learns_covariance) slope.by_covariance.setZero();
        return slope;
      };
      peak = climb(problem, whitening_.storable(start), options_.max_steps, options_);
      unbounded = true;
    };
    if (!peak) stand_in(Position::with_variance(whitening_.size(), 1, options_.variance_floor), true);
    if (is_false(*peak)) stand_in(with_spread(stand_in_spread), false);
    peak = whitening_.make_storable(problem, *peak, options_);

    const Trial trial = peak->position.trial();
    return {.prior = prior_at(trial),
            .log_evidence = evaluate(trial).value,
            .steps = peak->steps,
            .converged = peak->converged && !unbounded,
            .models = static_cast<std::int64_t>(models_),
            .variance_floor = trial.floor,
            .unbounded = unbounded,
            .collapsed = !unbounded && peak->has_collapsed(),
            .idle_features = whitening_.idle_features()};
  }

 private:
  [[nodiscard]] double live() const { return static_cast<double>(whitening_.size()); }

  [[nodiscard]] Position with_spread(double sd) const {
    return Position::with_variance(whitening_.size(), sd * sd / live(), options_.variance_floor);
  }

  // A spread that the caller's floor asks for is no sign.
  [[nodiscard]] bool is_false(const Peak& peak) const {
    if (!std::isfinite(peak.slope.value)) return false;
    const Trial trial = peak.position.trial();
    const double trusted = std::hypot(widest_trusted_spread, std::sqrt(trial.floor * live()));
    return spread(trial) > trusted && most_are_vaguer_than(trusted, call_, summary_, *fitted_under(trial));
  }

  // Nothing, if the highest is at infinity. The first search starts with no variance at all, where Laplace's
  // approximation is exact, and so finds the peak nearest to that.
  [[nodiscard]] std::optional<Peak> bounded_peak(const Problem& problem) {
    constexpr double newton_steps = 8;
    bool first = true;
    const auto search = [&](Position start) -> std::optional<Peak> {
      if (first) start.root.setZero();
      const Peak peak = climb(problem, whitening_.storable(start), options_.max_steps, options_);
      const bool trusted = std::exchange(first, false) || !is_false(peak);
      return trusted ? std::optional(peak) : std::nullopt;
    };
    const double work = newton_steps * static_cast<double>(rows_.x.shape[0]) * (features_ * features_ + 20);
    std::optional<Peak> peak =
        highest_peak(problem, {.guess = with_spread(1), .models = pooled_.models, .work = work, .search = search});
    if (peak && at_infinity(problem, *peak)) peak.reset();
    return peak;
  }

  [[nodiscard]] Prior prior_at(const Trial& trial) const {
    const double idle_sd = std::sqrt(std::max(trial.floor, 1.0));
    return Prior::logistic({.mean = whitening_.coefficients(trial.mean),
                            .precision_factor = whitening_.precision_factor(trial.root(), idle_sd)});
  }

  [[nodiscard]] std::unique_ptr<Models> fitted_under(const Trial& trial) const {
    auto fitted = std::make_unique<Models>(call_, summary_.context(),
                                           choose_priors(call_, summary_.size(), prior_at(trial)), ModelOptions());
    fitted->absorb(call_, rows_, absorption({}, Start::prior));
    return fitted;
  }

  Slope evaluate(const Trial& trial) {
    if (!(extent(trial) < widest_extent && whitening_.singularity(trial) < 1)) return {-HUGE_VAL};
    const Matrix columns = whitening_.spread(product(whitening_.live(whitening_.transform()), trial.basis));
    const std::vector<double> sums =
        fitted_under(trial)->batch(call_).sum({.numbers = packed(columns), .rows = rows_}).sums;

    if (models_ == 0) models_ = sums[Answer::models];
    if (models_ == 0)
      throw NothingToPool(fmt::format("{}: no model has valid rows, so no prior can be learned", call_), 0);
    // At a wild trial a model may overflow and drop out, which must not pass for a gain.
    if (sums[Answer::models] != models_) return {-HUGE_VAL};
    const auto matrix_at = [&](int start) { return whitening_.live(unpacked_symmetric(&sums[start], features_)); };
    const Matrix information = matrix_at(Answer::information(features_));
    const Matrix by_mean = whitening_.live_rows(Vector::Map(&sums[Answer::by_mean], features_));
    return {.value = sums[Answer::log_evidence],
            .models = models_,
            .by_mean = product(inverse_of_upper(trial.basis).transpose(), by_mean),
            .by_covariance = (matrix_at(Answer::scores(features_)) - information) / 2,
            .information = information,
            .mean_units = trial.basis / std::sqrt(models_)};
  }

  std::string_view call_;
  const Models& summary_;
  const Rows& rows_;
  const PoolOptions& options_;
  int features_;
  PooledRows pooled_;
  Whitening whitening_;
  double models_ = 0;
};

}  // namespace

PooledPrior learn_logistic(std::string_view call, const Models& summary, const Rows& rows, const PoolOptions& options) {
  return LogisticLearner(call, summary, rows, options).learn();
}

}  // namespace manybayes::detail::pooling
