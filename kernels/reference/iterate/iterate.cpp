// Takes a model of a family that iterates to its mode, and from there to the maximum of its bound.
#include <cmath>
#include <optional>

#include "kernels/interface/iteration.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/iterate/bound.hpp"

namespace manybayes::kernels::reference {
namespace {

Wide log_volume(const Dense& triangle) { return triangle.diagonal().array().abs().log().sum(); }

// [U, U w] above a row of zeros.
Triangle centred(const Dense& u, const Column& w) {
  const auto features = static_cast<int>(w.size());
  const Column z = times(u, w);
  std::vector<double> packed(triangle_size(features + 1));
  for (int i = 0; i < features; ++i) {
    for (int j = i; j <= features; ++j) {
      packed[packed_index(features + 1, i, j)] = static_cast<double>(j < features ? u(i, j) : z[i]);
    }
  }
  return {features + 1, packed.data()};
}

// A point of the search, with Newton's step from it.
struct Station {
  Station(const Bound& bound, Normal at, bool guessing = false)
      : normal(std::move(at)), here(bound.at(normal, guessing)) {
    const Eigen::Index features = normal.mean.size();
    inverse = inverse_of(here.curvature);
    half_step = times(inverse.transpose(), here.gradient);
    step = times(inverse, half_step);
    value = here.value + (wide() ? log_volume(normal.root) + features / 2.0L : 0);
  }

  [[nodiscard]] bool wide() const { return normal.root.cols() > 0; }
  [[nodiscard]] bool is_above(const Station& other) const { return value >= other.value - 1e-11L - 1e-14L * here.size; }

  Normal normal;
  Bound::Expansion here;
  /// Of the curvature's factor.
  Dense inverse;
  Column half_step;
  Column step;
  Wide value;
};

class Climb {
 public:
  Climb(const Bound& bound, Outcome outcome, Wide rows, int max_steps)
      : bound_(bound),
        x_(bound.design()),
        is_unitless_(outcome != Outcome::number),
        least_decrement_(1e-13L * std::min<Wide>(rows, 1)),
        steps_left_(max_steps) {}

  bool converged = false;

  // Nothing, if there is no mode. Unless `exactly`, being near it is enough.
  std::optional<Station> to_mode(Station at, bool exactly) {
    const bool improper = bound_.prior().flat;
    for (;; --steps_left_) {
      const Wide reach = reach_of(at);
      const Wide decrement = at.half_step.squaredNorm();
      const bool singular = improper && !centred(at.here.curvature, at.normal.mean * 0).regular(Element::float64);
      if (singular || (improper && decrement < least_decrement_ && reach > 1e-4L && is_unitless_)) return std::nullopt;
      converged = exactly || improper ? (is_unitless_ ? reach < 1e-9L : decrement < 1e-16L) : decrement < 1;
      if (converged || steps_left_ <= 0) return at;
      const auto along = [&](Wide length) {
        return Station(bound_, {at.normal.mean + length * at.step, at.normal.root});
      };
      Wide length = is_unitless_ ? std::min<Wide>(1, 3 / reach) : 1;
      Station next = along(length);
      while (!improper && decrement > 1e-3L && next.here.gradient.dot(at.step) > decrement / 4) {
        Station further = along(length *= 2);
        if (!(further.value > next.value)) break;
        next = std::move(further);
      }
      while (!next.is_above(at) && length > 1e-30L) next = along(length /= 2);
      at = std::move(next);
    }
  }

  // The covariance that starts the wide steps: the mode's, but so narrow that no row's variance is above 2.
  [[nodiscard]] Station widened(const Station& mode) const {
    const Wide widest = is_unitless_ && x_.cols() > 0 ? goals_of(mode).maxCoeff() : 0;
    return {bound_, {mode.normal.mean, mode.inverse * std::sqrt(2 / std::max<Wide>(widest, 2))}};
  }

  // Newton's method in the mean, and in the share of the way from the covariance to the curvature's inverse.
  Station to_maximum(Station at) {
    const Eigen::Index features = at.normal.mean.size();
    for (;; --steps_left_) {
      const Dense ratio = times(at.here.curvature, at.normal.root);
      const Wide gain = std::max<Wide>((ratio - inverse_of(ratio).transpose()).squaredNorm() / 2, 1e-300L);
      converged = gain + at.half_step.squaredNorm() < (is_unitless_ ? 1e-10L : 1e-11L);
      if (converged || steps_left_ <= 0) return at;
      const Column changes = goals_of(at) - at.here.variances;
      const Column skew = skew_of(at, changes);
      Wide bend = 0;
      for (Eigen::Index i = 0; i < changes.size(); ++i) bend -= at.here.terms[i].fourth * changes[i] * changes[i] / 4;
      const Wide share = std::clamp<Wide>(
          (gain + skew.dot(at.half_step)) / std::max(gain + bend - skew.squaredNorm(), gain / 2), 0, 1);
      const Column move = at.step + share * times(at.inverse, skew);
      const auto along = [&](Wide length) {
        // Reversing the columns makes the root an upper triangle.
        Dense both(2 * features, features);
        both << std::sqrt(1 - length * share) * at.normal.root.transpose(),
            std::sqrt(length * share) * at.inverse.transpose();
        return Station(bound_, {at.normal.mean + length * move,
                                dense_of(triangle_of(both.rowwise().reverse())).transpose().reverse()});
      };
      Wide length = is_unitless_ ? std::min<Wide>(1, 3 / reach_of(at)) : 1;
      Station next = along(length);
      while (!next.is_above(at) && length > 1e-30L) next = along(length /= 3);
      // A number's curvature is a stand-in, and may be far above the true one.
      while (!is_unitless_ && next.here.gradient.dot(move) > at.here.gradient.dot(move) / 2) {
        Station further(bound_, {at.normal.mean + (length *= 2) * move, next.normal.root});
        if (!(further.value > next.value)) break;
        next = std::move(further);
      }
      at = std::move(next);
    }
  }

  // Each row's variance under the curvature's inverse.
  [[nodiscard]] Column goals_of(const Station& at) const {
    return times(x_.transpose(), at.inverse).rowwise().squaredNorm();
  }

  // What changes in the rows' variances do to the gradient, in the columns in which the curvature is the identity.
  [[nodiscard]] Column skew_of(const Station& at, const Column& changes) const {
    Column sum = Column::Zero(x_.rows());
    for (Eigen::Index i = 0; i < x_.cols(); ++i) sum += at.here.terms[i].third * changes[i] / 2 * x_.col(i);
    return times(at.inverse.transpose(), sum);
  }

 private:
  // The largest move of a row's predictor, over its size and its spread.
  [[nodiscard]] Wide reach_of(const Station& at) const {
    Wide reach = 0;
    for (Eigen::Index i = 0; i < x_.cols(); ++i) {
      const Wide room = 3 + std::abs(at.here.predictors[i]) + std::sqrt(at.here.variances[i]);
      reach = std::max(reach, std::abs(x_.col(i).dot(at.step)) / room);
    }
    return reach;
  }

  const Bound& bound_;
  Dense x_;
  bool is_unitless_;
  /// Below it, a step that is still long shows that there is no mode.
  Wide least_decrement_;
  int steps_left_;
};

bool has_site(const Model& model) { return model.tally.rows > 0 && !Factored(model.triangle).flat; }

// The pivots are the first of the posterior and of its prior. The share spares a site that is lost in their rounding.
bool has_mostly_outliers(const Likelihood& likelihood, const Tally& tally, Wide pivot, Wide prior) {
  if (likelihood.family != Family::student_t || (tally.site & site_lacks_intercept) != 0) return false;
  const Wide fisher = Wide{5} / 7 * tally.extra_dof / likelihood.dispersion / likelihood.dispersion;
  const Wide gained = pivot * pivot - prior * prior + 1e-6L * std::abs(pivot) * (std::abs(pivot) + prior);
  return gained < fisher * (0.5L - 1 / tally.rows);
}

struct Top {
  Station station;
  bool converged;
  Column skew;
};

// `near` is the Normal to start from, after a step to the rows' own guesses if `guessing`.
std::optional<Top> maximise(const Bound& bound, const Factored& near, bool guessing, Outcome outcome, Wide rows,
                            const Absorption& how) {
  const Eigen::Index features = near.mean.size();
  Climb climb(bound, outcome, rows, how.max_steps);
  std::optional<Station> at;
  if (!guessing && !how.laplace) {
    at.emplace(bound, Normal{near.mean, inverse_of(near.u)});
  } else {
    Normal point{near.mean, Dense(features, 0)};
    if (guessing) point.mean += Station(bound, point, true).step;
    at = climb.to_mode({bound, point}, how.laplace);
    if (at && climb.converged && !how.laplace) at = climb.widened(*at);
  }
  if (!at) return std::nullopt;
  if (at->wide()) at = climb.to_maximum(std::move(*at));
  return Top{*at, climb.converged, climb.skew_of(*at, climb.goals_of(*at))};
}

}  // namespace

// Returns false if the rows and the source are to be rejected.
bool ReferenceBatch::iterate_one(std::int64_t id, std::int64_t source_id, std::span<const std::int64_t> own_rows,
                                 const Iterating& what) {
  const Element state = records().state;
  const Likelihood& likelihood = priors().likelihood;
  Model model = load(id);
  Tally& tally = model.tally;
  const Triangle prior(records().order, priors().triangle(tally.prior));
  Bound bound(prior);
  std::optional<Factored> near;
  int sites = 0;
  if (has_site(model)) {
    bound.add_site(likelihood, likelihood, model, prior, state);
    near.emplace(model.triangle);
    ++sites;
  }
  bool has_news = false;
  if (const auto* const sources = dynamic_cast<const ReferenceBatch*>(what.sources)) {
    const Model source = sources->load(source_id);
    has_news = has_site(source);
    if (has_news) {
      const Likelihood& earlier = sources->priors().likelihood;
      bound.add_site(what.keeps_weights ? earlier : likelihood, earlier, source,
                     {records().order, sources->priors().triangle(source.tally.prior)}, state);
      if (!near || source.tally.rows > tally.rows) near.emplace(source.triangle);
      ++sites;
      tally.extra_dof += source.tally.extra_dof;
      tally.site |= source.tally.site;
    }
    if (source.tally.rows > 0 || source.tally.rejected_rows > 0) tally.latest_rejected = source.tally.latest_rejected;
    tally.rows += source.tally.rows;
    tally.rejected_rows += source.tally.rejected_rows;
  }

  const std::int64_t rejected_before = tally.rejected_rows;
  const auto good = own_rows.empty() ? std::vector<std::int64_t>()
                                     : good_rows(model, state, what.rows, own_rows, what.how.rules, likelihood);
  if (!good) return false;
  for (const std::int64_t i : *good) {
    const Row row(what.rows, i);
    bound.add_row(likelihood, row);
    tally.rows = static_cast<double>(tally.rows + row.count);
    const Wide exposure =
        row.weight * (likelihood.outcome == Outcome::count ? std::exp(std::clamp<Wide>(row.offset, -600, 600)) : 1);
    tally.extra_dof += static_cast<double>(row.count * (likelihood.outcome == Outcome::share ? row.offset : exposure));
    if (row.x.front() != 1) tally.site |= site_lacks_intercept;
  }
  if (good->empty() && !has_news) return store(id, model);

  bool guessing = !good->empty() || sites > 1;
  if (const auto* const starts = dynamic_cast<const ReferenceBatch*>(what.starts);
      starts != nullptr && has_site(starts->load(id))) {
    near.emplace(starts->load(id).triangle);
    guessing = false;
  }
  const std::optional<Top> top =
      maximise(bound, near.value_or(bound.prior()), guessing, likelihood.outcome, tally.rows, what.how);
  tally.site &= site_lacks_intercept;
  if (!top || !top->station.wide()) tally.site |= site_at_mode;
  if (!top) {
    tally.rejected_rows = rejected_before + std::ssize(own_rows);
    return store(id, model);
  }
  const Station& at = top->station;
  tally.log_weights =
      static_cast<double>(at.value + bound.prior().log_determinant - (at.wide() ? 0 : log_volume(at.here.curvature)));
  tally.not_converged =
      top->converged && !has_mostly_outliers(likelihood, tally, at.here.curvature(0, 0), bound.prior().u(0, 0)) ? 0 : 1;
  model.triangle = at.wide() && top->converged && (at.here.variances.array() > widest_for_curvature).any()
                       ? centred(inverse_of(at.normal.root), at.normal.mean)
                       : centred(at.here.curvature, at.normal.mean + (top->converged ? 1 : 0) * at.step);
  for (int j = 0; what.skews.given() && j < records().features(); ++j) put_wide(what.skews, top->skew[j], id, j);
  return std::isfinite(tally.extra_dof) && store(id, model);
}

void ReferenceBatch::iterate(const Iterating& what, Commit& commit) {
  auto grouped = rows_by_model(what.rows.groups, what.into.given() ? 0 : what.rows.x.shape[0]);
  commit.began = true;
  if (what.how.restart) restart_all();
  const auto run = [&](std::int64_t id, std::int64_t source) {
    if (iterate_one(id, source, grouped[id], what)) return;
    const Tally lost =
        what.sources != nullptr ? dynamic_cast<const ReferenceBatch&>(*what.sources).records().tally(source) : Tally{};
    reject(id, std::ssize(grouped[id]) + lost.rejected_rows +
                   std::llround(std::ceil(std::min(lost.rows, most_rejected_rows))));
  };
  if (what.sources == nullptr) {
    for (const auto& [id, own_rows] : grouped) run(id, id);
    return;
  }
  for (std::int64_t i = 0; i < (what.into.given() ? what.into.shape[0] : models()); ++i)
    run(index_or(what.into, i, i), i);
}

}  // namespace manybayes::kernels::reference
