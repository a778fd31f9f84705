// The public calls that learn a pooled prior, and their checks.
#include <algorithm>
#include <cmath>

#include "host/checks/array_checks.hpp"
#include "host/models/good_counts.hpp"
#include "host/options/ranges.hpp"
#include "host/pooling/learning.hpp"
#include "host/time/as_of.hpp"
#include "kernels/interface/host_array.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace {

using detail::misuse;
using detail::pooling::Ask;
using detail::pooling::learn_gaussian;
using detail::pooling::Reply;
using Ids = std::vector<std::int64_t>;

/// Fewer say too little about how models differ.
constexpr std::int64_t fewest_in_a_segment = 3;

void check_options(std::string_view call, const PoolOptions& options) {
  if (options.noise != PooledNoise::own && options.noise != PooledNoise::common) {
    misuse(call, "noise is {}, but must be PooledNoise::own or PooledNoise::common", static_cast<int>(options.noise));
  }
  if (!detail::floor_range.holds(options.variance_floor)) {
    misuse(call, "variance_floor is {}, but must be {}", options.variance_floor, detail::floor_range.words);
  }
  if (options.max_steps < 1) misuse(call, "max_steps is {}, but must be 1 or more", options.max_steps);
  if (options.as_of && !std::isfinite(*options.as_of)) misuse(call, "as_of is {}, but must be finite", *options.as_of);
}

/// Asks the models `ids` of a batch, or all if that is null.
Ask asking(const kernels::Batch& batch, Element state, const Ids* ids = nullptr) {
  return [&batch, state, ids](kernels::PoolQuestion question) {
    question.ids = ids;
    return Reply{batch.sum(question), state};
  };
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

PooledPrior pool_segment(std::string_view call, int features, const Ask& ask, const PoolOptions& options,
                         const detail::pooling::LearnedPrior& whole) {
  PooledPrior lent = whole.lend(ask);
  lent.steps = 0;
  lent.borrowed = true;
  if (lent.models < fewest_in_a_segment) return lent;
  try {
    return learn_gaussian(call, features, ask, options).pooled;
  } catch (const NothingToPool&) {
    return lent;
  }
}

}  // namespace

PooledPrior pool_shards(std::int64_t features, const AskShards& ask, const PoolOptions& options) {
  constexpr std::string_view call = "pool_shards";
  detail::check_features(call, features);
  check_options(call, options);
  if (!ask) misuse(call, "ask is empty, but must put a question to every shard");
  const auto count = static_cast<int>(features);
  const auto ask_all = [&](const kernels::PoolQuestion& question) {
    return detail::pooling::add_answers(call, count, ask(detail::pooling::encode(count, {question, options.as_of})));
  };
  return learn_gaussian(call, count, ask_all, options).pooled;
}

PooledPrior pool_logistic(const Context& context, std::int64_t models, const Rows& rows, const PoolOptions& options) {
  constexpr std::string_view call = "pool_logistic";
  check_options(call, options);
  if (options.as_of || rows.times.given()) misuse(call, "it takes no times; age the rows through their counts");
  if (constexpr double most = detail::logit_floor_range.most; options.variance_floor > most) {
    misuse(call, "variance_floor is {}, but that of a logit must be at most {}", options.variance_floor, most);
  }
  if (!rows.x.given()) misuse(call, "x was left out, but is required");
  detail::check_features(call, rows.x.shape[1]);
  detail::Models summary(call, context, detail::choose_priors(call, models, Prior::flat(rows.x.shape[1])), {});
  detail::Callee callee = summary.callee(call);
  callee.family = Family::logistic;
  Rows checked = rows;
  checked.groups = detail::check_rows(callee, rows);
  // Every step reads the rows again, so the bad ones are omitted once and for all.
  const std::vector<double> counts = detail::good_counts(callee, checked, summary.state());
  if (std::ranges::count(counts, 0) > 0) checked.counts = counts;
  summary.absorb(call, {.x = rows.x, .y = rows.y, .counts = checked.counts, .groups = checked.groups}, {});
  return detail::pooling::learn_logistic(call, summary, checked, options);
}

std::vector<double> Summary::answer_pooling(const std::vector<double>& question) const {
  constexpr std::string_view call = "Summary::answer_pooling";
  const detail::Models& models = detail::held(call, models_);
  const auto count = static_cast<int>(models.features());
  const auto [asked, time] = detail::pooling::decode_question(call, count, question);
  const detail::AsOf aged(call, models, View<const Index, 1>(), time);
  return detail::pooling::encode(count, asking(aged.batch(), models.state())(asked));
}

// This is `pool_shards` with one shard, to the bit, but it ages the models only once.
PooledPrior Summary::pool(const PoolOptions& options) const {
  constexpr std::string_view call = "Summary::pool";
  const detail::Models& models = detail::held(call, models_);
  check_options(call, options);
  const detail::AsOf aged(call, models, View<const Index, 1>(), options.as_of);
  return learn_gaussian(call, static_cast<int>(models.features()), asking(aged.batch(), models.state()), options)
      .pooled;
}

SegmentPriors Summary::pool_segments(const View<const Index, 1>& segments, const PoolOptions& options) const {
  constexpr std::string_view call = "Summary::pool_segments";
  const detail::Models& models = detail::held(call, models_);
  check_options(call, options);
  SegmentPriors result;
  const std::vector<Ids> members = members_of_segments(models, call, segments, result.table.index);

  const detail::AsOf aged(call, models, View<const Index, 1>(), options.as_of);
  const auto count = static_cast<int>(models.features());
  const auto whole = learn_gaussian(call, count, asking(aged.batch(), models.state()), options);
  result.table.default_prior = whole.pooled.prior;
  for (const Ids& ids : members) {
    result.segments.push_back(pool_segment(call, count, asking(aged.batch(), models.state(), &ids), options, whole));
    result.table.priors.push_back(result.segments.back().prior);
  }
  return result;
}

}  // namespace manybayes
