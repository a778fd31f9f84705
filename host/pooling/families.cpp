// The search for the population of a family that iterates, and for its dispersion: what it maximises, and where it
// starts.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/models/learned.hpp"
#include "host/pooling/learning.hpp"
#include "host/pooling/penalties.hpp"
#include "host/pooling/tails.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail::pooling {
namespace {

/// Fewer say too little about how models differ. They get the weak prior that the population's mean has.
constexpr double fewest_groups = 3;
// That prior's standard deviations in the whitened columns, and an idle feature's.
constexpr double weak_intercept_sd = 10;
constexpr double weak_slope_sd = 2.5;
constexpr double idle_feature_sd = 10;
/// The evidence's slope and curvature in the noise variable come from fits this far to either side.
constexpr double noise_nudge = 0.02;
/// That of the variable's weak prior.
constexpr double least_noise_curvature = 0.25;

// A response far from the others is an outlier, which the likelihood itself sets aside.
Screen screen_of_features(Shards& shards, std::optional<std::int64_t> intercept, bool plain) {
  Screen screen = find_screen(shards, intercept);
  std::fill(plain ? screen.nearnesses.begin() : screen.nearnesses.end() - 1, screen.nearnesses.end(), 0);
  return screen;
}

// A link has its own unit, and there the response is zero. A number's is the residual of one regression, if there is
// one.
PooledRows with_a_unit(PooledRows pooled) {
  const Eigen::Index last = pooled.triangle.cols() - 1;
  const double length = pooled.triangle.col(last).norm();
  double& residual = pooled.triangle(last, last);
  if (!(residual > 1e-13 * length)) residual = length > 0 ? length : std::sqrt(pooled.rows);
  return pooled;
}

class FamilyLearner {
 public:
  FamilyLearner(Shards& shards, const Prior& earlier, const PoolOptions& options)
      : shards_(shards),
        earlier_(earlier),
        options_(options),
        facts_(facts_of(earlier.family())),
        // The gradient of Laplace's evidence needs the true curvature, which a family of numbers does not use.
        laplace_(options.method == PoolMethod::laplace && facts_.outcome != Outcome::number),
        screen_(screen_of_features(shards, options.intercept, laplace_ || options.only_dispersion)),
        pooled_(with_a_unit(pool_near_rows(shards, screen_))),
        whitening_(shards.call(), pooled_, shards.state()),
        size_(whitening_.size()),
        power_(facts_.outcome == Outcome::number ? 2 : 1) {
    set_weak_priors(Vector::Constant(size_, weak_slope_sd));
  }

  [[nodiscard]] PooledPrior learn() {
    if (facts_.outcome != Outcome::number && !options_.only_dispersion) allow_for_tails();
    if (options_.only_dispersion || pooled_.models < fewest_groups) return under_a_fixed_prior();
    plain_ = laplace_;
    Peak peak = search();
    const bool unbounded = plain_ && has_run_off(peak);
    if (unbounded) {
      plain_ = false;
      peak = search();
    }
    if (!std::isfinite(peak.slope.value)) return under_a_fixed_prior();

    // A new model is as uncertain as the population's mean is. That would raise the fitted total, so the mean moves.
    const Trial top = peak.position.trial();
    require_a_scale(prior_at(top));
    Trial wider = top;
    if (!plain_) {
      wider = {identity(), upper_root(top.root(), peak.slope.mean_units), top.mean, top.noise, top.floor};
      settle_mean(wider);
    }
    FamilyPrior prior = prior_at(wider);
    if (facts_.has_dispersion) note_dispersion(prior, top.noise, profiled_curvature(peak));
    return {.prior = Prior::of_family(prior).with_population(population(&top, peak.slope, wider.root())),
            .log_evidence = evidence_under(prior),
            .steps = peak.steps,
            .converged = peak.converged,
            .models = static_cast<std::int64_t>(models_),
            .variance_floor = top.floor,
            .unbounded = unbounded,
            .collapsed = plain_ && peak.has_collapsed(),
            .idle_features = whitening_.idle_features()};
  }

 private:
  void set_weak_priors(const Vector& slope_sds) {
    weak_root_ = slope_sds.asDiagonal();
    const std::vector<std::int64_t>& live = whitening_.live_features();
    const auto place = std::ranges::find(live, screen_.intercept);
    if (place != live.end()) {
      const Vector ones = whitening_.live_rows(whitening_.inverse().col(screen_.intercept)).stableNormalized();
      weak_root_ = upper_root(weak_root_,
                              std::sqrt(weak_intercept_sd * weak_intercept_sd - weak_slope_sd * weak_slope_sd) * ones);
    }
    const Matrix inverse = inverse_of_upper(weak_root_);
    weak_precision_ = product(inverse.transpose(), inverse);
    penalty_.emplace(whitening_.live(whitening_.inverse()), place != live.end() ? place - live.begin() : -1);
  }

  /// In units of a sparse feature's deviation, the weak priors would allow its rare values effects of e^50. So its unit
  /// is the size of those. But a feature's ordinary values may show a slope that is far too steep for its tail's unit,
  /// even for its deviation. So the slopes are first fitted as nearly common and nearly free, and the priors give way.
  void allow_for_tails() {
    constexpr double steepest = 10;  // For each unit.
    Vector stretches = tail_stretches(shards_, screen_, whitening_, pooled_.rows, earlier_);
    if (stretches.maxCoeff() == 1) return;
    set_weak_priors(weak_slope_sd * stretches);
    const Matrix narrow = (std::sqrt(static_cast<double>(size_)) * stretches).cwiseInverse().asDiagonal();
    Trial alike{identity(), narrow, first_position().mean, first_noise()};
    settle_mean(alike);
    const Slope slope = evaluate(alike, false);
    // So many standard errors may be chance. A prior that is too wide does a count far more harm than a probability.
    const double chance = facts_.outcome == Outcome::count ? 2 : 1;
    Vector sds = Vector::Constant(size_, weak_slope_sd);
    for (Eigen::Index j = 0; j < size_ && std::isfinite(slope.value); ++j) {
      const double square = alike.mean[j] * alike.mean[j] - chance * chance * slope.mean_units.row(j).squaredNorm();
      if (!(square > 0)) continue;
      const double shown = std::sqrt(square);
      stretches[j] = std::clamp(steepest / shown, 1.0, stretches[j]);
      sds[j] = std::max(2 * shown * stretches[j], weak_slope_sd);
    }
    whitening_.stretch(stretches);
    set_weak_priors(sds);
  }

  /// With 4 degrees of freedom, four rows that fit exactly gain as much from a smaller scale as one outlier loses. With
  /// more, the search ends only at rounding. That is right only if an interval of no width holds nearly all the rows.
  void require_a_scale(FamilyPrior prior) {
    constexpr double most_missed = 0.05;
    constexpr double most_growth = 100;
    if (facts_.outcome != Outcome::number) return;
    // The search takes sites at their own scale, so after such a collapse they would outvote any number of new rows.
    const double growth = remembers_dispersion() ? prior.dispersion / earlier_.dispersion().value_or(1) : 0;
    constexpr std::string_view too_precise =
        "the earlier rows had almost no noise, and cannot be weighed against these; fit all the rows at once";
    if (has_sites_ && growth > most_growth) refuse(too_precise);
    const double rounding = whitening_.resolution() * whitening_.response_unit() *
                            kernels::epsilon_of(Element::float64) / kernels::epsilon_of(shards_.state());
    if (is_in_range(Vector::Constant(1, noise_of(prior.dispersion) - power_)) && prior.dispersion > 100 * rounding)
      return;

    // Well above rounding, the evidence's slope in the scale's logarithm is 4 for an outlier, and -1 for any other row
    // that no coefficient takes up.
    prior.dispersion *= 1e3;
    const Numbers numbers = ask(prior, true);
    const RefitView<const double> sums{numbers.data(), shards_.features()};
    const double rows = sums.rows() - sums.earlier_rows();
    const double spare = 1 - unpacked_symmetric(sums.information(), sums.features).trace() / sums.rows();
    const double outliers = ((sums.gains()[1] - sums.gains()[0]) / noise_nudge + spare * rows) / 5;
    if (!(rows > 0 && outliers > most_missed * rows)) return;
    if (has_sites_ && growth > 0.5) refuse(too_precise);
    refuse(
        "over four fifths of the rows fit exactly, so the scale of their noise would be zero; use another family, or "
        "give the prior a dispersion");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw NothingToPool(fmt::format("{}: {}", shards_.call(), cause), static_cast<std::int64_t>(pooled_.models));
  }

  [[nodiscard]] Matrix identity() const { return Matrix::Identity(size_, size_); }

  // The noise variable is the logarithm of a variance: the dispersion, or its square in whitened units.
  [[nodiscard]] double dispersion_at(const Vector& noise) const {
    return facts_.has_dispersion ? whitening_.response_unit() * std::exp(noise[0] / power_) : NAN;
  }
  [[nodiscard]] double noise_of(double dispersion) const {
    return power_ * std::log(dispersion / whitening_.response_unit());
  }
  [[nodiscard]] bool remembers_dispersion() const { return earlier_.dispersion() && earlier_.dispersion_error() > 0; }

  [[nodiscard]] Vector first_noise() const {
    return Vector::Constant(facts_.has_dispersion ? 1 : 0,
                            remembers_dispersion() ? noise_of(*earlier_.dispersion()) : std::log(0.5));
  }

  [[nodiscard]] FamilyPrior prior_at(const Trial& trial) const {
    return {.family = earlier_.family(),
            .mean = whitening_.coefficients(trial.mean),
            .precision_factor = whitening_.precision_factor(trial.root(), idle_feature_sd, whitening_.response_unit()),
            .dispersion = dispersion_at(trial.noise)};
  }

  void note_dispersion(FamilyPrior& prior, const Vector& noise, double curvature) const {
    prior.dispersion = dispersion_at(noise);
    prior.dispersion_error = std::sqrt(rows_ / curvature) / power_;
  }

  [[nodiscard]] Numbers ask(const FamilyPrior& prior, bool nudges) {
    Numbers details = {facts_.has_dispersion ? prior.dispersion : 1, nudges ? std::exp(noise_nudge / power_) : 1,
                       laplace_ ? 1.0 : 0.0};
    details.insert(details.end(), prior.mean.begin(), prior.mean.end());
    details.insert(details.end(), prior.precision_factor.begin(), prior.precision_factor.end());
    Numbers sums = shards_.sum(Topic::refit, screen_, details);
    const RefitView<double> view{sums.data(), shards_.features()};
    // At a wild trial a model may overflow and drop out, which must not pass for a gain.
    models_ = std::max(models_, view.models());
    if (view.models() < models_) view.evidence() = -HUGE_VAL;
    rows_ = std::max(rows_, view.rows());
    has_sites_ = view.earlier_rows() > 0;
    return sums;
  }

  [[nodiscard]] double evidence_under(const FamilyPrior& prior) {
    return RefitView<const double>{ask(prior, false).data(), shards_.features()}.evidence();
  }

  [[nodiscard]] bool is_in_range(const Vector& noise) const {
    return noise.size() == 0 || (noise[0] > -30 * power_ && noise[0] < 14);
  }

  /// Earlier rows cannot be fitted again, so what they said of the dispersion stands in for them.
  void add_noise(Slope& slope, const Vector& noise, const RefitView<const double>& sums) const {
    if (!facts_.has_dispersion) return;
    const double below = sums.gains()[0];
    const double above = sums.gains()[1];
    double by_noise = (above - below) / (2 * noise_nudge);
    double curvature = std::max(-(above + below) / (noise_nudge * noise_nudge), 0.0);
    const double precision =
        remembers_dispersion() ? sums.earlier_rows() * std::pow(power_ * earlier_.dispersion_error(), -2) : 0;
    if (precision > least_noise_curvature / 2) {
      const double apart = noise[0] - noise_of(*earlier_.dispersion());
      slope.value -= precision * apart * apart / 2;
      by_noise -= precision * apart;
      curvature += precision;
    } else if (!plain_) {
      const Hump hump(std::exp(noise[0]), 0.5);
      slope.value += hump.value;
      by_noise += hump.by_log;
    }
    slope.by_noise = Vector::Constant(1, by_noise);
    slope.noise_curvature = Vector::Constant(1, std::max({curvature, std::abs(by_noise) / 2, least_noise_curvature}));
  }

  [[nodiscard]] Slope evaluate(const Trial& trial, bool nudges = true) {
    constexpr double widest_extent = 1e3;
    const Matrix root = trial.root();
    if (!(std::hypot(trial.mean.norm(), root.norm()) < widest_extent && whitening_.singularity(trial) < 1 &&
          is_in_range(trial.noise))) {
      return {-HUGE_VAL};
    }
    const int features = shards_.features();
    const Numbers numbers = ask(prior_at(trial), nudges && facts_.has_dispersion);
    const RefitView<const double> sums{numbers.data(), features};
    if (!Vector::Map(numbers.data(), std::ssize(numbers)).allFinite() || sums.models() == 0) return {-HUGE_VAL};

    // The sums are in the columns in which the prior is standard.
    const Matrix inverse_root = inverse_of_upper(root);
    const Matrix information = whitening_.live(unpacked_symmetric(sums.information(), features));
    const Matrix hyperprior = (plain_ ? 1e-9 : 1) * weak_precision_;
    const Vector pull = product(hyperprior, trial.mean);
    Slope slope{
        .value = sums.evidence() - pull.dot(trial.mean) / 2,
        .models = sums.models(),
        .by_mean =
            product(inverse_root.transpose(), whitening_.live_rows(Vector::Map(sums.by_mean(), features))) - pull,
        .by_covariance = (whitening_.live(unpacked_symmetric(sums.scores(), features)) - information) / 2};
    const Matrix precision = information + congruent(hyperprior, root);
    slope.mean_units = product(root, whitener_of(precision));
    if (!plain_) penalty_->add_to(slope, root, inverse_root);
    const Matrix inverse_factor = inverse_of_upper(trial.factor);
    slope.by_covariance = congruent(slope.by_covariance, inverse_factor);
    slope.information = congruent(precision, inverse_factor);
    add_noise(slope, trial.noise, sums);
    return slope;
  }

  /// A gain of g is a move of sqrt(2 g) standard errors. It also stays above the error of the models' own fits.
  [[nodiscard]] double tolerance() const { return (plain_ ? 1e-8 : 2e-4) + (laplace_ ? 1e-11 : 1e-8) * pooled_.models; }

  /// Newton's method, with halving.
  void settle_mean(Trial& trial) {
    Slope slope = evaluate(trial, false);
    for (int step = 0; step < 50 && std::isfinite(slope.value); ++step) {
      const Vector half = product(slope.mean_units.transpose(), slope.by_mean);
      if (half.squaredNorm() < 10 * tolerance()) return;
      const Vector move = product(slope.mean_units, half);
      const Vector from = trial.mean;
      const double value = slope.value;
      int halvings = 0;
      do {
        trial.mean = from + std::ldexp(std::min(1.0, 10 / move.norm()), -halvings) * move;
        slope = evaluate(trial, false);
      } while (!(slope.value > value) && ++halvings < 8);
      if (halvings == 8) return static_cast<void>(trial.mean = from);
    }
  }

  [[nodiscard]] Position first_position() const {
    Position start = Position::with_variance(size_, 1 / static_cast<double>(size_), options_.variance_floor);
    start.noise = first_noise();
    if (facts_.outcome == Outcome::number) start.root *= std::exp(start.noise[0] / 2);
    start.floor_follows_noise = facts_.outcome == Outcome::number;
    const Learned<const double> learned = learned_by(earlier_);
    if (laplace_ || learned.numbers == nullptr || learned.method() != PoolMethod::bayes || learned[Fact::models] == 0 ||
        learned.idle_features() != whitening_.idle_features()) {
      return start;
    }
    const int features = shards_.features();
    const Matrix inverse = whitening_.inverse().topLeftCorner(features, features);
    const Matrix factor = Matrix::Map(earlier_.precision_factor().data(), features, features).transpose();
    const double unit = whitening_.response_unit();
    start.root = whitening_.live(product(inverse, inverse_of_upper(factor))) / unit;
    start.mean = whitening_.live_rows(product(
        inverse, Vector::Map(learned.mean(), features) / unit + whitening_.transform().topRightCorner(features, 1)));
    return start;
  }

  /// Gross outliers make a number's unit far too large, and a search from there can lose a variance on its way down. So
  /// the noise and the covariance first come down together.
  void find_scale(Position& start) {
    for (int step = 0; step < 40; ++step) {
      const Slope slope = evaluate(start.trial());
      const double move = std::isfinite(slope.value) ? slope.by_noise[0] / slope.noise_curvature[0] : 0;
      if (move > -0.5 || !is_in_range(start.noise.array() + move)) return;
      start.noise[0] += move;
      start.root *= std::exp(move / 2);
      settle_mean(start);
    }
  }

  void settle_mean(Position& position) {
    Trial trial = position.trial();
    settle_mean(trial);
    position.mean = trial.mean;
  }

  [[nodiscard]] Problem problem() {
    return {.evaluate = [this](const Trial& one) { return evaluate(one); },
            .tolerance = tolerance(),
            .settled_gain = (plain_ ? 1e5 : 25) * tolerance(),
            .stiffness = plain_ ? std::nullopt : std::optional(penalty_->stiffness())};
  }

  [[nodiscard]] Peak search() {
    Position start = whitening_.storable(first_position());
    settle_mean(start);
    if (facts_.outcome == Outcome::number) find_scale(start);
    return whitening_.make_storable(problem(), climb(problem(), start, options_.max_steps, options_), options_);
  }

  /// In the noise variable, with the population free to follow it. With a row in each group, the two are one.
  [[nodiscard]] double profiled_curvature(const Peak& peak) {
    const double at_fixed_population = peak.slope.noise_curvature[0];
    const double move = std::max(0.3, 2 / std::sqrt(at_fixed_population));
    const Vector noise = peak.position.noise.array() + move;
    Problem rest = problem();
    rest.tolerance = 1e-3 * (move * move * at_fixed_population) / std::sqrt(peak.slope.models);
    rest.settled_gain = 25 * rest.tolerance;
    rest.evaluate = [&](Trial trial) {
      trial.noise = noise;
      Slope slope = evaluate(trial, false);
      slope.by_noise = slope.noise_curvature = {};
      return slope;
    };
    Position start = peak.position;
    start.floor = start.least_variance();
    start.noise = {};
    constexpr int most_steps = 24;
    const double fall = peak.slope.value - climb(rest, start, most_steps, {}).slope.value;
    return std::isfinite(fall) ? std::clamp(2 * fall / (move * move), least_noise_curvature, at_fixed_population)
                               : at_fixed_population;
  }

  // As where a feature separates the outcomes: the evidence levels off, and leaves the mean unknown.
  [[nodiscard]] static bool has_run_off(const Peak& peak) {
    constexpr double widest_error = 30;
    return !std::isfinite(peak.slope.value) || !(peak.slope.mean_units.norm() < widest_error) ||
           peak.position.trial().root().norm() > 10 * widest_error;
  }

  /// Under the earlier prior or the weak one, which leaves at most the dispersion to learn.
  [[nodiscard]] PooledPrior under_a_fixed_prior() {
    plain_ = false;
    Vector noise = first_noise();
    FamilyPrior prior = prior_at({identity(), weak_root_, Vector::Zero(size_), noise});
    if (options_.only_dispersion) {
      prior.mean = earlier_.mean();
      prior.precision_factor = earlier_.precision_factor();
    }
    const auto slope_at = [&](const Vector& trial) {
      if (!is_in_range(trial)) return Slope{-HUGE_VAL};
      prior.dispersion = dispersion_at(trial);
      const Numbers numbers = ask(prior, facts_.has_dispersion);
      const RefitView<const double> sums{numbers.data(), shards_.features()};
      Slope slope{.value = sums.evidence()};
      add_noise(slope, trial, sums);
      return slope;
    };
    Slope slope = slope_at(noise);
    int steps = 0;
    for (double share = 1; facts_.has_dispersion && std::isfinite(slope.value) && steps < options_.max_steps; ++steps) {
      const Vector move = share * slope.by_noise.cwiseQuotient(slope.noise_curvature);
      if (!(move.dot(slope.by_noise) > tolerance())) break;
      Slope there = slope_at(noise + move);
      share = there.value > slope.value ? 1 : share / 3;
      if (share < 1) continue;
      noise += move;
      slope = std::move(there);
    }
    prior.dispersion = dispersion_at(noise);
    require_a_scale(prior);
    if (facts_.has_dispersion && std::isfinite(slope.value)) note_dispersion(prior, noise, slope.noise_curvature[0]);
    const Prior made = Prior::of_family(prior);
    const Numbers numbers =
        options_.only_dispersion ? earlier_.population_numbers() : population(nullptr, slope, weak_root_);
    return {.prior = numbers.empty() ? made : made.with_population(numbers),
            .log_evidence = evidence_under(prior),
            .steps = steps,
            .converged = steps < options_.max_steps,
            .models = static_cast<std::int64_t>(models_),
            .variance_floor = options_.variance_floor,
            .idle_features = options_.only_dispersion ? std::vector<std::int64_t>() : whitening_.idle_features()};
  }

  /// What the prior carries. Without a `top` it is the weak one, which has no population but may have idle features.
  [[nodiscard]] Numbers population(const Trial* top, const Slope& slope, const Matrix& root) const {
    const int features = shards_.features();
    Numbers stored(Learned<double>::size(features));
    const Learned<double> learned{stored.data(), features};
    const double rounding = idle_rounding(shards_.state());
    learned[Fact::layout] = Learned<double>::layout;
    learned[Fact::method] = static_cast<double>(options_.method);
    learned[Fact::rows] = pooled_.rows;
    learned[Fact::idle_rounding] = rounding;
    if (top != nullptr) {
      learned[Fact::models] = models_;
      std::ranges::copy(whitening_.coefficients(top->mean), learned.mean());
      std::ranges::copy(whitening_.deviations(slope.mean_units), learned.standard_error());
      std::ranges::copy(whitening_.deviations(top->root()), learned.spread());
    }
    for (const std::int64_t j : whitening_.live_features()) learned.units()[j] = whitening_.inverse()(j, j);
    const kernels::PopulationView<double> to = learned.population();
    const double unit = whitening_.response_unit();
    to[kernels::PoolTerm::spread] = 1;
    to[kernels::PoolTerm::intercept] = screen_.intercept;
    to[kernels::PoolTerm::row_spread] = unit * unit * root.squaredNorm();
    to[kernels::PoolTerm::idle_noise] = rounding * rounding;
    std::ranges::copy(packed(whitening_.transform()), to.columns());
    std::ranges::copy(screen_.centres, to.centres());
    std::ranges::copy(screen_.nearnesses, to.nearnesses());
    for (const std::int64_t j : whitening_.idle_features())
      to.idle_pivots()[j] = whitening_.inverse()(j, j) / (idle_feature_sd * unit);
    return stored;
  }

  Shards& shards_;
  const Prior& earlier_;
  const PoolOptions& options_;
  FamilyFacts facts_;
  bool laplace_;
  Screen screen_;
  PooledRows pooled_;
  Whitening whitening_;
  Eigen::Index size_;
  /// Of the dispersion, in the noise variable.
  double power_;
  Matrix weak_root_;
  Matrix weak_precision_;
  std::optional<CovariancePenalty> penalty_;
  /// Without the weak priors on the population, as glmer does it.
  bool plain_ = false;
  bool has_sites_ = false;
  double models_ = 0;
  double rows_ = 0;
};

}  // namespace

PooledPrior learn_family(Shards shards, const Prior& earlier, const PoolOptions& options) {
  return FamilyLearner(shards, earlier, options).learn();
}

}  // namespace manybayes::detail::pooling
