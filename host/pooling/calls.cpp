// The public calls that learn a pooled prior, and their checks.
#include <algorithm>
#include <cmath>

#include "host/checks/array_checks.hpp"
#include "host/options/ranges.hpp"
#include "host/pooling/learning.hpp"
#include "host/pooling/shard.hpp"
#include "host/pooling/site_shard.hpp"
#include "host/time/ages.hpp"
#include "host/time/as_of.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/host_array.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace {

using detail::misuse;
using detail::pooling::Counting;
using detail::pooling::Shard;
using detail::pooling::Shards;
using Ids = std::vector<std::int64_t>;

/// Fewer say too little about how models differ.
constexpr std::int64_t fewest_in_a_segment = 3;

void check_options(std::string_view call, std::int64_t features, const PoolOptions& options,
                   Family family = Family::gaussian) {
  const bool linear = family == Family::gaussian;
  if (linear ? options.method > PoolMethod::reml
             : options.method != PoolMethod::bayes && options.method != PoolMethod::laplace) {
    misuse(call, "method is {}, but must be PoolMethod::{}", static_cast<int>(options.method),
           linear ? "bayes, ml or reml" : "bayes or laplace");
  }
  if (options.only_dispersion && !facts_of(family).has_dispersion) {
    misuse(call, "only_dispersion was asked for, but {} models have none", facts_of(family).name);
  }
  if (constexpr double most = detail::logit_floor_range.most; !linear && options.variance_floor > most) {
    misuse(call, "variance_floor is {}, but for {} models must be at most {}", options.variance_floor,
           facts_of(family).name, most);
  }
  if (options.intercept && (*options.intercept < -1 || *options.intercept >= features)) {
    misuse(call, "intercept is {}, but must be from -1 to {}", *options.intercept, features - 1);
  }
  if (options.noise != PooledNoise::own && options.noise != PooledNoise::common) {
    misuse(call, "noise is {}, but must be PooledNoise::own or PooledNoise::common", static_cast<int>(options.noise));
  }
  if (!detail::floor_range.holds(options.variance_floor)) {
    misuse(call, "variance_floor is {}, but must be {}", options.variance_floor, detail::floor_range.words);
  }
  if (options.max_steps < 1) misuse(call, "max_steps is {}, but must be 1 or more", options.max_steps);
  if (options.as_of && !std::isfinite(*options.as_of)) misuse(call, "as_of is {}, but must be finite", *options.as_of);
}

Counting counting_for(const PoolOptions& options) {
  return options.method == PoolMethod::bayes ? Counting{.effective = true} : Counting{.time = options.as_of};
}

/// A summary's models, or some of them, as the search counts their rows and as `condition` does.
class Counted {
 public:
  Counted(std::string_view call, const detail::Models& models, const Counting& counting)
      : call_(call), models_(models), aged_(call, models, View<const Index, 1>(), counting.time) {
    if (counting.effective) effective_ = detail::at_effective_rows(call, models);
  }

  [[nodiscard]] Shard searched() const {
    return {call_, models_, effective_ ? *effective_ : aged_.batch(), models_.size()};
  }

  /// Null means all. If they are too few to learn from, they borrow the prior of `whole`.
  [[nodiscard]] PooledPrior pool(const PoolOptions& options, const Ids* ids = nullptr,
                                 const PooledPrior* whole = nullptr) const {
    std::vector<std::unique_ptr<kernels::Batch>> copies;
    const auto shard_of = [&](const kernels::Batch& batch) -> Shard {
      if (ids == nullptr) return {call_, models_, batch, models_.size()};
      return {call_, models_, *copies.emplace_back(batch.select(*ids)), std::ssize(*ids)};
    };
    Shard shard = shard_of(effective_ ? *effective_ : aged_.batch());
    PooledPrior pooled =
        whole == nullptr ? learn_linear(shard.alone(), options) : learn_or_borrow(shard, options, *whole);
    if (effective_ || pooled.borrowed) measure_evidence(pooled, shard_of(aged_.batch()).alone());
    pooled.far_models = shard.far_models(detail::pooling::screen_of(pooled.prior));
    for (std::int64_t& id : pooled.far_models) id = ids != nullptr ? (*ids)[id] : id;
    return pooled;
  }

 private:
  static PooledPrior learn_or_borrow(Shard& shard, const PoolOptions& options, PooledPrior whole) {
    if (shard.size() >= fewest_in_a_segment) {
      try {
        PooledPrior own = learn_linear(shard.alone(), options);
        if (own.models >= fewest_in_a_segment) return own;
      } catch (const NothingToPool&) {  // NOLINT(bugprone-empty-catch): it borrows.
      }
    }
    whole.steps = 0;
    whole.exact_fits = 0;
    whole.borrowed = true;
    return whole;
  }

  std::string_view call_;
  const detail::Models& models_;
  detail::AsOf aged_;
  std::unique_ptr<kernels::Batch> effective_;
};

Counted checked_and_counted(std::string_view call, const detail::Models& models, const PoolOptions& options) {
  check_options(call, models.features(), options);
  if (options.as_of) detail::check_time(call, models.clock(), *options.as_of);
  return {call, models, counting_for(options)};
}

std::vector<Ids> members_of_segments(const detail::Models& models, std::string_view call,
                                     const View<const Index, 1>& segments, Ids& segment_of) {
  detail::check_required(models.callee(call), "segments", segments, {{models.size(), "models", "there are"}});
  const kernels::HostArray on_host(models.backend(), segments);
  // Each number up to the largest gets a prior, so a hash given by mistake would exhaust the memory.
  const std::int64_t limit = std::max(models.size(), std::int64_t{1} << 16);
  std::vector<Ids> members;
  for (std::int64_t model = 0; model < models.size(); ++model) {
    const std::int64_t segment = kernels::index_at(on_host.array(), model);
    if (segment < 0 || segment >= limit) {
      misuse(call, "segments[{}] is {}, but must be from 0 to {}", model, segment, limit - 1);
    }
    if (segment >= std::ssize(members)) members.resize(segment + 1);
    members[segment].push_back(model);
    segment_of.push_back(segment);
  }
  return members;
}

/// They may be left out altogether.
Rows checked_if_given(std::string_view call, const detail::Models& models, const Rows& rows) {
  detail::require_sites(models.callee(call));
  if (!rows.x.given() && !rows.y.given()) return {};
  const Rows checked = detail::check_rows(models.callee(call), rows);
  detail::check_times(models.callee(call), models.clock(), rows.times, rows.x.shape[0]);
  return checked;
}

PooledPrior pool_sites(std::string_view call, const detail::Models& models, const Rows& rows,
                       const PoolOptions& options) {
  const Rows checked = checked_if_given(call, models, rows);
  check_options(call, models.features(), options, models.family());
  if (options.only_dispersion && models.priors().size() > 1)
    misuse(call, "only_dispersion needs models that all have one prior");
  detail::pooling::SiteShard shard(call, models, checked);
  PooledPrior pooled = learn_family(shard.alone(), models.priors()[models.default_prior()], options);
  if (!options.only_dispersion) pooled.far_models = shard.far_models(detail::pooling::screen_of(pooled.prior));
  return pooled;
}

}  // namespace

PooledPrior pool_shards(std::int64_t features, const AskShards& ask, const PoolOptions& options) {
  constexpr std::string_view call = "pool_shards";
  detail::check_features(call, features);
  const Family family = options.start ? options.start->family() : Family::gaussian;
  check_options(call, features, options, family);
  if (!ask) misuse(call, "ask is empty, but must put a question to every shard");
  if (family != Family::gaussian) {
    if (options.start->features() != features)
      misuse(call, "start has {} features, but there are {}", options.start->features(), features);
    return learn_family(Shards(call, static_cast<int>(features), ask), *options.start, options);
  }
  const Counting counting = counting_for(options);
  PooledPrior pooled = learn_linear(Shards(call, static_cast<int>(features), ask, counting), options);
  if (counting.effective) measure_evidence(pooled, Shards(call, static_cast<int>(features), ask));
  return pooled;
}

PooledPrior pool_logistic(const Context& context, std::int64_t models, const Rows& rows, const PoolOptions& options) {
  constexpr std::string_view call = "pool_logistic";
  if (options.as_of || rows.times.given()) misuse(call, "it takes no times; age the rows through their counts");
  if (!rows.x.given()) misuse(call, "x was left out, but is required");
  detail::check_features(call, rows.x.shape[1]);
  const Prior flat = Prior::flat(rows.x.shape[1], Family::logistic);
  return pool_sites(call, {call, context, detail::choose_priors(call, models, flat), {}}, rows, options);
}

PooledPrior Posterior::update_pooled(const Rows& rows, const PoolOptions& pooling, const UpdateOptions& options) {
  constexpr std::string_view call = "Posterior::update_pooled";
  const detail::Models& models = detail::held(call, models_);
  PoolOptions search = pooling;
  if (options.laplace && search.method == PoolMethod::bayes) search.method = PoolMethod::laplace;
  kernels::Absorption how = detail::absorption(options, detail::Start::itself);
  how.laplace = search.method == PoolMethod::laplace;
  PooledPrior pooled = pool_sites(call, models, rows, search);
  std::unique_ptr<detail::Models> moved = models.recondition(call, pooled.prior, how);
  if (rows.x.given()) moved->absorb(call, rows, how);
  models_ = std::move(moved);
  return pooled;
}

std::vector<double> Posterior::answer_pooling(const std::vector<double>& question, const Rows& rows) const {
  constexpr std::string_view call = "Posterior::answer_pooling";
  const detail::Models& models = detail::held(call, models_);
  const Rows checked = checked_if_given(call, models, rows);
  const auto asked = detail::pooling::decode_question(call, static_cast<int>(models.features()), question);
  return detail::pooling::SiteShard(call, models, checked).answer(asked);
}

std::vector<double> Summary::answer_pooling(const std::vector<double>& question) const {
  constexpr std::string_view call = "Summary::answer_pooling";
  const detail::Models& models = detail::held(call, models_);
  const auto asked = detail::pooling::decode_question(call, static_cast<int>(models.features()), question);
  return Counted(call, models, asked.counting).searched().answer(asked);
}

std::vector<std::int64_t> Summary::far_models(const Prior& prior) const {
  constexpr std::string_view call = "Summary::far_models";
  const detail::Models& models = detail::held(call, models_);
  if (prior.features() != models.features()) {
    misuse(call, "the prior has {} features, but the summary has {}", prior.features(), models.features());
  }
  if (prior.population_numbers().empty()) return {};
  return Shard(call, models, models.batch(call), models.size()).far_models(detail::pooling::screen_of(prior));
}

// This is `pool_shards` with one shard, to the bit, but it ages and measures the models only once.
PooledPrior Summary::pool(const PoolOptions& options) const {
  constexpr std::string_view call = "Summary::pool";
  return checked_and_counted(call, detail::held(call, models_), options).pool(options);
}

SegmentPriors Summary::pool_segments(const View<const Index, 1>& segments, const PoolOptions& options) const {
  constexpr std::string_view call = "Summary::pool_segments";
  const detail::Models& models = detail::held(call, models_);
  const Counted counted = checked_and_counted(call, models, options);
  SegmentPriors result;
  const std::vector<Ids> members = members_of_segments(models, call, segments, result.table.index);

  const PooledPrior whole = counted.pool(options);
  result.table.default_prior = whole.prior;
  PoolOptions for_each = options;
  for_each.intercept = detail::pooling::screen_of(whole.prior).intercept;
  for_each.start.reset();
  for (const Ids& ids : members) {
    result.segments.push_back(counted.pool(for_each, &ids, &whole));
    result.table.priors.push_back(result.segments.back().prior);
  }
  return result;
}

}  // namespace manybayes
