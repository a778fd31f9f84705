// Fits a shard's models under each prior that the search tries, and sums what they say of it.
#include "host/pooling/site_shard.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/models/good_counts.hpp"
#include "host/models/host_groups.hpp"
#include "host/models/learned.hpp"
#include "host/pooling/algebra.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/iteration.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/interface/watch.hpp"

namespace manybayes::detail::pooling {
namespace {

using kernels::packed_index;
using kernels::Tally;

/// Calls `visit(id, tally, triangle)` for each model that has a site.
template <class Visit>
void for_each_site(std::string_view call, const Models& models, Visit visit) {
  const auto order = static_cast<int>(models.features()) + 1;
  const std::int64_t size = kernels::triangle_size(order);
  const std::int64_t slab = (std::int64_t{1} << 16) / size + 1;
  std::vector<std::int64_t> ids;
  for (std::int64_t first = 0; first < models.size(); first += slab) {
    kernels::stop_if_interrupted();
    ids.resize(std::min(slab, models.size() - first));
    std::iota(ids.begin(), ids.end(), first);
    const kernels::Snapshot some = models.batch(call).read(ids, kernels::Parts::all);
    for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
      const double* const triangle = &some.triangles[i * size];
      bool regular = some.tallies[i].rows > 0;
      for (int j = 0; j + 1 < order; ++j) regular = regular && triangle[packed_index(order, j, j)] > 0;
      if (regular) visit(ids[i], some.tallies[i], triangle);
    }
  }
}

/// A posterior [U z] in the columns in which its prior [U0 z0] is standard: its mean is `miss` there, and its
/// covariance M M', for M = U0 U^-1.
struct Standardised {
  explicit Standardised(int features) : size(features), miss(features), ratio(std::size_t{1} * features * features) {}

  void take(const double* prior, const double* posterior) {
    for (int i = 0; i < size; ++i) {
      double* const m = row(i);
      std::copy_n(prior + packed_index(size + 1, i, i), size - i, m + i);
      miss[i] = -prior[packed_index(size + 1, i, size)];
      for (int j = i; j < size; ++j) {
        const double* const u = posterior + packed_index(size + 1, j, 0);
        const double solved = m[j] /= u[j];
        for (int k = j + 1; k < size; ++k) m[k] -= solved * u[k];
        miss[i] += solved * u[size];
      }
    }
  }

  double* row(int i) { return &ratio[std::size_t{1} * i * size]; }
  /// Row i of M, times a vector.
  double times(int i, const double* v) { return Vector::Map(row(i) + i, size - i).dot(Vector::Map(v + i, size - i)); }

  int size;
  Numbers miss;
  Numbers ratio;
};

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

/// Writes the triangle of rows that would have a site's shape. Its scale comes from the intercept, or else from the
/// variance that the prior gave a typical row when it was learned.
void put_design(const Prior& prior, const double* prior_triangle, const Tally& tally, const double* posterior,
                double least_square, double* design) {
  const auto size = static_cast<int>(prior.features());
  const Matrix whole = unpacked_upper(posterior, size + 1).topRows(size);
  Standardised model(size);
  model.take(prior_triangle, posterior);
  const Matrix ratio = Matrix::Map(model.ratio.data(), size, size).transpose();
  Matrix root = Matrix::Identity(size, size) - product(ratio.transpose(), ratio);
  for (int i = 0; i < size; ++i) {
    const double square = root(i, i);
    root.row(i).head(i).setZero();
    root.row(i) *= square > least_square ? 1 / std::sqrt(square) : 0;
    for (int k = i + 1; k < size; ++k) root.row(k).tail(size - k) -= root(i, k) * root.row(i).tail(size - k);
  }
  Matrix rows = Matrix::Zero(size + 1, size + 1);
  rows.topRows(size) = product(root, whole);
  double curvature = rows(0, 0) * rows(0, 0) / tally.rows;
  if ((tally.site & kernels::site_lacks_intercept) != 0) {
    const Learned<const double> learned = learned_by(prior);
    curvature = learned.numbers == nullptr ? 1
                                           : product(root, inverse_of_upper(ratio)).squaredNorm() /
                                                 (tally.rows * learned.population()[kernels::PoolTerm::row_spread]);
  }
  if (!std::isnormal(curvature)) return;
  rows /= std::sqrt(curvature);
  rows(size, size) = prior.dispersion().value_or(0) * std::sqrt(tally.rows);
  if (facts_of(prior.family()).outcome != Outcome::number) rows.col(size).setZero();
  if (rows.allFinite()) std::ranges::copy(packed(rows), design);
}

}  // namespace

SiteShard::SiteShard(std::string_view call, const Models& models, const Rows& rows)
    : call_(call), models_(models), rows_(rows) {
  if (count_earlier_rows(models))
    earlier_ = models.copy(call, all_ids(models.size()), models.context(), Element::float64);
  if (!rows.x.given() || rows.x.shape[0] == 0) {
    rows_ = {};
    return;
  }
  if (const Clock& clock = models.clock(); clock.half_life) {
    Timeline timeline = timeline_at_once(models.callee(call), models, rows, {});
    const Moves& moves = timeline.moves;
    Numbers factors(moves.ids.size());
    for (std::size_t i = 0; i < factors.size(); ++i)
      factors[i] = clock.forgetting(clock.times[moves.ids[i]], moves.times[i]);
    if (earlier_ && !factors.empty()) earlier_->combine(call, {.ids = moves.ids, .factors = factors});
    if (earlier_) count_earlier_rows(*earlier_);
    rows_.counts = columns_.emplace_back(std::move(timeline.counts));
    rows_.times = {};
  }
  rows_.counts = columns_.emplace_back(good_counts(models.callee(call), rows_, models.state()));
  if (rows.groups.kind() == Groups::Kind::ids) sort_by_model();
}

bool SiteShard::count_earlier_rows(const Models& models) {
  const std::vector<Tally> tallies = models.batch(call_).read(all_ids(models.size()), kernels::Parts::tallies).tallies;
  earlier_rows_.resize(tallies.size());
  std::ranges::transform(tallies, earlier_rows_.begin(), &Tally::rows);
  return std::ranges::any_of(earlier_rows_, [](double rows) { return rows > 0; });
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

Shard& SiteShard::design() {
  if (design_) return *design_;
  const std::int64_t features = models_.features();
  summary_ = std::make_unique<Models>(call_, models_.context(),
                                      choose_priors(call_, models_.size(), Prior::flat(features)), ModelOptions());
  if (earlier_) {
    const std::int64_t size = kernels::triangle_size(static_cast<int>(features) + 1);
    const auto priors = batch_spec(call_, {.priors = earlier_->priors()}, Element::float64).priors;
    kernels::Snapshot designs{std::vector<Tally>(models_.size()), Numbers(models_.size() * size)};
    for_each_site(call_, *earlier_, [&](std::int64_t id, const Tally& tally, const double* triangle) {
      double* const design = &designs.triangles[id * size];
      put_design(earlier_->priors()[tally.prior], priors->triangle(tally.prior), tally, triangle,
                 kernels::least_site_square(models_.state()), design);
      if (std::any_of(design, design + size, [](double entry) { return entry != 0; }))
        designs.tallies[id].rows = tally.rows;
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

Numbers SiteShard::refit(const Question& question) {
  const auto features = static_cast<int>(models_.features());
  const TrialView<const double> trial{question.details.data(), features};
  const auto prior_with = [&](double dispersion) {
    return Prior::of_family({.family = models_.family(),
                             .mean = {trial.mean(), trial.factor()},
                             .precision_factor = {trial.factor(), trial.end()},
                             .dispersion = facts_of(models_.family()).has_dispersion ? dispersion : NAN});
  };
  std::vector<bool> is_far(models_.size());
  for (const std::int64_t id : far_models(question.screen)) is_far[id] = true;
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
  const Numbers numbers = question.topic == Topic::refit ? refit(question) : design().numbers_for(question);
  return encode_answer(static_cast<int>(models_.features()), models_.state(), numbers);
}

Shards SiteShard::alone() {
  const auto features = static_cast<int>(models_.features());
  return {call_, features, [this, features](const Numbers& question) {
            return std::vector<Numbers>{answer(decode_question(call_, features, question))};
          }};
}

}  // namespace manybayes::detail::pooling
