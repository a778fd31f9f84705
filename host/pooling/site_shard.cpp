// Fits a shard's models under each prior that the search tries, and sums what they say of it.
#include "host/pooling/site_shard.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/models/good_counts.hpp"
#include "host/models/host_groups.hpp"
#include "host/models/learned.hpp"
#include "host/pooling/sites.hpp"
#include "host/time/ages.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/iteration.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail::pooling {
namespace {

using kernels::packed_index;
using kernels::Tally;

/// Calls `visit(id, tally, triangle)` for each model that has a site.
template <class Visit>
void for_each_site(std::string_view call, const Models& models, Visit visit) {
  const auto order = static_cast<int>(models.features()) + 1;
  const auto if_regular = [&](std::int64_t id, const Tally& tally, const double* triangle) {
    bool regular = true;
    for (int j = 0; j + 1 < order; ++j) regular = regular && triangle[packed_index(order, j, j)] > 0;
    if (regular) visit(id, tally, triangle);
  };
  for_each_model(models.batch(call), models.size(), order, if_regular);
}

void add_terms(Standardised& model, const double* skew, const RefitView<double>& sums) {
  const int size = model.size;
  Numbers lean(skew != nullptr ? size : 0);
  for (int i = 0; i < std::ssize(lean); ++i) lean[i] = model.times(i, skew);
  for (int i = 0, place = 0; i < size; ++i) {
    sums.by_mean()[i] += model.miss[i] + (lean.empty() ? 0 : lean[i]);
    for (int j = i; j < size; ++j, ++place) {
      sums.information()[place] += (i == j ? 1 : 0) - model.times(j, model.row(i));
      sums.scores()[place] += model.miss[i] * model.miss[j];
      if (!lean.empty()) sums.scores()[place] += model.miss[i] * lean[j] + lean[i] * model.miss[j];
    }
  }
}

}  // namespace

SiteShard::SiteShard(std::string_view call, const Models& models, const Rows& rows)
    : call_(call), models_(models), rows_(rows) {
  if (count_earlier_rows(models))
    earlier_ = models.copy(call, all_ids(models.size()), models.context(), Element::float64);
  if (!rows.x.given() || rows.x.shape[0] == 0) rows_ = {};
  if (models.clock().half_life) age(Rows(rows_));
  if (!rows_.x.given()) return;
  rows_.counts = columns_.emplace_back(good_counts(models.callee(call), rows_, models.state()));
  if (rows.groups.kind() == Groups::Kind::ids) sort_by_model();
}

bool SiteShard::count_earlier_rows(const Models& models) {
  const std::vector<Tally> tallies = models.batch(call_).read(all_ids(models.size()), kernels::Parts::tallies).tallies;
  earlier_rows_.resize(tallies.size());
  std::ranges::transform(tallies, earlier_rows_.begin(), &Tally::rows);
  return std::ranges::any_of(earlier_rows_, [](double rows) { return rows > 0; });
}

// See host/time/ages.hpp. The new rows and the earlier ones are scaled apart: together, the newest would count twice,
// and so seem to vary less than they do.
void SiteShard::age(const Rows& rows) {
  constexpr double most_scale = 1e6;  // A site that has aged further has lost its digits beside its prior.
  constexpr double whole_until = 8;  // Earlier rows fade only once three half-lives have passed since the last of them.
  const Callee callee = models_.callee(call_);
  const Clock& clock = models_.clock();
  Numbers times = clock.times;
  if (rows.x.given()) {
    Timeline timeline = timeline_at_once(callee, models_, rows, {});
    for (std::size_t i = 0; i < timeline.moves.ids.size(); ++i) times[timeline.moves.ids[i]] = timeline.moves.times[i];
    std::vector<Ages> ages(models_.size());
    add_row_ages(call_, models_, rows, ages);
    HostGroups(callee, rows.groups, rows.x.shape[0], 0)
        .for_each_run([&](std::int64_t id, std::int64_t row, std::int64_t end) {
          for (; row < end; ++row) timeline.counts[row] *= effective_scale(clock, ages[id], ages[id].time, most_scale);
        });
    rows_.counts = columns_.emplace_back(std::move(timeline.counts));
    rows_.times = {};
  }
  if (!earlier_) return;
  const auto priors = batch_spec(call_, {.priors = earlier_->priors()}, Element::float64).priors;
  const std::int64_t size = kernels::triangle_size(priors->features + 1);
  kernels::Snapshot raised = earlier_->batch(call_).read(all_ids(models_.size()), kernels::Parts::all);
  for_each_site(call_, *earlier_, [&](std::int64_t id, const Tally& tally, const double* /*triangle*/) {
    const Ages ages = id < std::ssize(clock.ages) ? clock.ages[id] : Ages();
    const double kept = std::min(1.0, whole_until * clock.forgetting(clock.times[id], times[id]));
    const double power = kept * effective_scale(clock, ages, clock.times[id], most_scale);
    raise_site(priors->features, priors->triangle(tally.prior), power, raised.tallies[id],
               &raised.triangles[id * size]);
  });
  earlier_->batch(call_).write(0, raised);
  count_earlier_rows(*earlier_);
}

// Once, and not in every fit.
void SiteShard::sort_by_model() {
  const std::int64_t count = rows_.x.shape[0];
  const HostGroups groups(models_.callee(call_), rows_.groups, count, 0);
  offsets_.assign(models_.size() + 2, 0);
  groups.for_each_run([&](std::int64_t model, std::int64_t, std::int64_t) { ++offsets_[model + 2]; });
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  std::vector<std::int64_t> places(count);
  groups.for_each_run([&](std::int64_t model, std::int64_t row, std::int64_t) { places[row] = offsets_[model + 1]++; });
  offsets_.pop_back();
  rows_.groups = Groups::offsets(offsets_);

  const auto sorted = [&](const Array& array, std::int64_t width) -> Numbers& {
    const HostArray on_host(models_.backend(), array);
    Numbers copy(count * width);
    for (std::int64_t row = 0; row < count; ++row) {
      for (std::int64_t j = 0; j < width; ++j)
        copy[places[row] * width + j] = kernels::real_at(on_host.array(), row, j);
    }
    return columns_.emplace_back(std::move(copy));
  };
  rows_.x = {sorted(rows_.x, models_.features()).data(), {count, models_.features()}};
  for (View<const Real, 1>* const column : {&rows_.y, &rows_.weights, &rows_.counts, &rows_.logit_offsets}) {
    if (column->given()) *column = sorted(*column, 1);
  }
}

template <class Visit>
void SiteShard::for_each_design(Visit visit) const {
  if (!earlier_) return;
  const auto priors = batch_spec(call_, {.priors = earlier_->priors()}, Element::float64).priors;
  Numbers design(kernels::triangle_size(priors->features + 1));
  for_each_site(call_, *earlier_, [&](std::int64_t id, const Tally& tally, const double* triangle) {
    std::ranges::fill(design, 0);
    put_design(earlier_->priors()[tally.prior], priors->triangle(tally.prior), tally, triangle,
               kernels::least_site_square(models_.state()), design.data());
    if (std::ranges::any_of(design, [](double entry) { return entry != 0; })) visit(id, tally.rows, design);
  });
}

Shard& SiteShard::design() {
  if (design_) return *design_;
  const std::int64_t features = models_.features();
  summary_ = std::make_unique<Models>(call_, models_.context(),
                                      choose_priors(call_, models_.size(), Prior::flat(features)), ModelOptions());
  if (earlier_) {
    const std::int64_t size = kernels::triangle_size(static_cast<int>(features) + 1);
    kernels::Snapshot designs{std::vector<Tally>(models_.size()), Numbers(models_.size() * size)};
    for_each_design([&](std::int64_t id, double rows, const Numbers& design) {
      designs.tallies[id].rows = rows;
      std::ranges::copy(design, &designs.triangles[id * size]);
    });
    summary_->batch(call_).write(0, designs);
  }
  if (rows_.x.given()) {
    const double zero = 0;
    const bool has_unit = facts_of(models_.family()).outcome == Outcome::number;
    const View<const Real, 1> y = has_unit ? rows_.y : View<const Real, 1>(&zero, {rows_.x.shape[0]}, {0});
    summary_->absorb(call_, {.x = rows_.x, .y = y, .counts = rows_.counts, .groups = rows_.groups}, {});
  }
  return design_.emplace(call_, *summary_, summary_->batch(call_), summary_->size());
}

std::unique_ptr<Models> SiteShard::fitted_under(const Prior& prior, bool laplace, Numbers* skews) const {
  auto fitted =
      std::make_unique<Models>(call_, models_.context(), choose_priors(call_, models_.size(), prior), ModelOptions());
  kernels::Iterating what{.rows = rows_,
                          .how = absorption({.laplace = laplace}, Start::prior),
                          .sources = earlier_ ? &earlier_->batch(call_) : nullptr,
                          .starts = latest_ ? &latest_->batch(call_) : nullptr,
                          .keeps_weights = true};
  const std::vector<std::int64_t> all = all_ids(rows_.x.given() ? 0 : models_.size());
  if (!rows_.x.given()) {
    what.into = all;
    what.how.restart = false;
  }
  if (skews != nullptr) what.skews = {skews->data(), {models_.size(), models_.features()}};
  kernels::Commit unneeded;
  if (rows_.x.given() || earlier_) fitted->batch(call_).iterate(what, unneeded);
  return fitted;
}

std::vector<bool> SiteShard::far_flags(const Screen& screen) {
  std::vector<bool> is_far(models_.size());
  for (const std::int64_t id : far_models(screen)) is_far[id] = true;
  return is_far;
}

Numbers SiteShard::tails(const Question& question) {
  // A site weighs a row by its curvature, which may hide most of its square, but not more than this.
  constexpr double most_hidden = 1e6;
  const auto features = static_cast<int>(models_.features());
  const TailsView<const double> asked{question.details.data(), features};
  const Matrix transform = Matrix::Map(asked.transform(), features, features);
  const std::vector<bool> is_far = far_flags(question.screen);
  Numbers answer(1 + features);
  answer[0] = static_cast<double>(std::ranges::count(is_far, false));
  double* const sums = &answer[1];

  for_each_design([&](std::int64_t id, double rows, const Numbers& design) {
    if (is_far[id]) return;
    const Matrix whitened = product(unpacked_upper(design.data(), features + 1).leftCols(features), transform);
    for (int j = 0; j < features; ++j) {
      const double squares = whitened.col(j).squaredNorm();
      const double earlier = asked.earlier_units()[j] * asked.earlier_units()[j];
      // Failing that, what the model has beyond its share of the squares may all be in one row.
      sums[j] +=
          squares * (earlier > 0 && earlier < most_hidden * squares ? earlier : std::max(squares - 3 * rows, 0.0));
    }
  });
  if (!rows_.x.given()) return answer;

  const HostArray x(models_.backend(), rows_.x);
  Vector values(features);
  HostGroups(models_.callee(call_), rows_.groups, rows_.x.shape[0], 0)
      .for_each_run([&](std::int64_t id, std::int64_t row, std::int64_t end) {
        for (; row < end && !is_far[id]; ++row) {
          const double count = kernels::real_at(rows_.counts, row);
          for (int j = 0; j < features && count > 0; ++j) {
            values[j] = kernels::real_at(x.array(), row, j);
            const double z = values.head(j + 1).dot(transform.col(j).head(j + 1));
            sums[j] += count * z * z * (z * z - 3);
          }
        }
      });
  return answer;
}

Numbers SiteShard::refit(const Question& question) {
  const auto features = static_cast<int>(models_.features());
  const TrialView<const double> trial{question.details.data(), features};
  const auto prior_with = [&](double dispersion) {
    return Prior::of_family({.family = models_.family(),
                             .mean = {trial.mean(), trial.factor()},
                             .precision_factor = {trial.factor(), trial.end()},
                             .dispersion = facts_of(models_.family()).has_dispersion ? dispersion : NAN});
  };
  const std::vector<bool> is_far = far_flags(question.screen);
  Numbers answer(RefitView<double>::size(features));
  const RefitView<double> sums{answer.data(), features};

  const Prior prior = prior_with(trial.dispersion());
  const bool laplace = trial.laplace() != 0;
  Numbers skews(laplace ? models_.size() * features : 0);
  latest_ = fitted_under(prior, laplace, laplace ? &skews : nullptr);
  const auto priors = batch_spec(call_, {.priors = {prior}}, Element::float64).priors;
  Standardised model(features);
  long double evidence = 0;
  for_each_site(call_, *latest_, [&](std::int64_t id, const Tally& tally, const double* triangle) {
    if (is_far[id]) return;
    sums.models() += 1;
    sums.rows() += tally.rows;
    sums.earlier_rows() += earlier_rows_[id];
    evidence += tally.log_weights;
    model.take(priors->triangle(0), triangle);
    add_terms(model, laplace ? &skews[id * features] : nullptr, sums);
  });
  sums.evidence() = static_cast<double>(evidence);

  for (int side = 0; side < 2 && trial.nudge() != 1; ++side) {
    const auto nudged = fitted_under(prior_with(trial.dispersion() * (side == 0 ? 1 / trial.nudge() : trial.nudge())),
                                     laplace, nullptr);
    long double gain = -evidence;
    for_each_site(call_, *nudged, [&](std::int64_t id, const Tally& tally, const double* /*triangle*/) {
      gain += is_far[id] ? 0 : tally.log_weights;
    });
    sums.gains()[side] = static_cast<double>(gain);
  }
  return answer;
}

Numbers SiteShard::answer(const Question& question) {
  if (question.topic == Topic::pass || question.topic == Topic::rough_pass) {
    misuse(call_, "the question is for linear models; give pool_shards a start of the models' family");
  }
  const Numbers numbers = question.topic == Topic::refit   ? refit(question)
                          : question.topic == Topic::tails ? tails(question)
                                                           : design().numbers_for(question);
  return encode_answer(static_cast<int>(models_.features()), models_.state(), numbers);
}

}  // namespace manybayes::detail::pooling
