// Joins models that agree in their settings.
#include <fmt/ranges.h>

#include <algorithm>

#include "host/table/models/dispersion.hpp"
#include "host/table/models/information.hpp"
#include "host/table/models/state.hpp"
#include "host/table/rows/far_times.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes {
namespace table {
namespace {

std::string categories_of(const ColumnRoles& columns) {
  std::vector<std::string> lists;
  lists.reserve(columns.categories.size());
  for (const auto& [column, categories] : columns.categories) {
    lists.push_back(fmt::format("{:?} in {}", fmt::join(categories, ", "), shown(column)));
  }
  return lists.empty() ? "none" : fmt::format("{}", fmt::join(lists, " and "));
}

std::string choice_of_prior(const State& state) {
  const PoolMethod method = state.settings.pooling.method;
  if (state.posterior) return state.pools() ? "pooled" : "a given one";
  if (state.pools() && method != PoolMethod::bayes)
    return method == PoolMethod::ml ? "pooled with `method` ml" : "pooled with `method` reml";
  if (state.pools())
    return state.settings.pooling.noise == PooledNoise::common ? "pooled with `common_noise`" : "pooled";
  return is_same_prior(*state.prior, Prior::flat(state.terms())) ? "flat" : "one of their own";
}

// All that two sets of models must agree in, as words for a message. Those with no rows have settled nothing.
std::vector<std::pair<std::string_view, std::string>> agreements(const State& state, bool settled, bool timed) {
  const ColumnRoles& columns = state.settings.columns;
  const auto name = [](const std::string& column) { return column.empty() ? "none" : shown(column); };
  const auto set = [settled](std::vector<std::string> names) {
    std::ranges::sort(names);
    return settled ? listed(names, SIZE_MAX) : "";
  };
  const std::optional<double> half_life = state.settings.half_life;
  return {{"`family`", std::string(facts_of(state.settings.family).name)},
          {"`target`", name(columns.target)},
          {"`features`", listed(columns.features, SIZE_MAX)},
          {"categories", settled ? categories_of(columns) : ""},
          {"features of dates", set(columns.trends)},
          {"columns of percentages", set(columns.percentages)},
          {"intercept", columns.intercept ? "one" : "none"},
          {"`by`", listed(columns.keys, SIZE_MAX)},
          {"`weights`", name(columns.weights)},
          {"`counts`", name(columns.counts)},
          {"`trials`", name(columns.trials)},
          {"`exposure`", name(columns.exposure)},
          {"`logit_offsets`", name(columns.logit_offsets)},
          {"`method`", state.laplace() ? "laplace" : "another"},
          {"`time`", name(columns.time)},
          {"times", !timed          ? ""
                    : columns.dates ? "dates"
                                    : "numbers"},
          {"`half_life`", half_life ? fmt::format("{}", *half_life) : "none"},
          {"`prior`", choice_of_prior(state)}};
}

void require_alike(const State& ours, const State& theirs) {
  for (const State* state : {&ours, &theirs}) {
    if (!state->summary && state->settings.family == Family::gaussian)
      fail("a posterior cannot be merged, as its prior would count twice; save a summary instead");
  }
  const bool settled = ours.settings.settled && theirs.settings.settled;
  const auto knows_times = [](const State& state) { return state.latest || state.settings.columns.dates; };
  const bool timed = knows_times(ours) && knows_times(theirs);
  const auto our_list = agreements(ours, settled, timed);
  const auto their_list = agreements(theirs, settled, timed);
  if (const auto [our, their] = std::ranges::mismatch(our_list, their_list); our != our_list.end()) {
    fail("the models differ in their {}: the first have {}, but the others {}", our->first, our->second, their->second);
  }
  if (!ours.pools() && ours.terms() == theirs.terms() &&
      !is_same_prior(learned_prior(ours, {}), learned_prior(theirs, {}))) {
    fail("the models differ in the numbers of their `prior`");
  }
  const auto state_of = [](const State& state) {
    return state.summary ? state.summary->state() : state.posterior->state();
  };
  if (state_of(ours) == Element::float64 && state_of(theirs) == Element::float32) {
    fail("models with float32 state cannot be merged into those with float64; name them first");
  }
}

Matches match_models(const State& ours, const State& theirs, const ColumnRoles& columns) {
  if (!ours.keys) return {{0}, KeyIndex()};
  const KeyIndex& keys = theirs.keys->index();
  std::vector<Likeness> likeness;
  likeness.reserve(columns.keys.size());
  for (const std::string& name : columns.keys) {
    likeness.push_back(likeness_of(is_among(columns.by_value, name), is_among(theirs.settings.columns.by_value, name)));
  }
  Matches matches = match(*ours.keys, keys, std::vector<std::uint8_t>(keys.size(), 1), likeness);
  // Where only we match keys by value, their "07" and "7" would quietly become one model.
  if (columns.by_value == theirs.settings.columns.by_value) return matches;
  std::vector<std::int64_t> source(ours.models() + matches.fresh.size(), -1);
  for (std::int64_t id = 0; id < keys.size(); ++id) {
    if (const std::int64_t other = std::exchange(source[matches.ids[id]], id); other >= 0) {
      fail("the models differ in their keys: the texts {} and {} of the others would be one value to the first",
           shown_label(keys, other), shown_label(keys, id));
    }
  }
  return matches;
}

// Each of their models stands for a row at its latest time.
void check_far_times(const State& ours, const State& theirs, const Matches& matches) {
  FarTimes times(*ours.settings.half_life);
  for (std::int64_t id = 0; id < theirs.models(); ++id) {
    if (std::isfinite(theirs.times()[id])) times.add(theirs.times()[id], id);
  }
  times.check({.dates = theirs.settings.columns.dates,
               .latest = ours.latest,
               .earlier_rows = ours.ledger.rows,
               .key_times = [&] { return times_after(ours, matches.ids, theirs.times()); },
               .about =
                   [&](std::int64_t id) {
                     return theirs.keys ? fmt::format("key {}: ", shown_label(theirs.keys->index(), id)) : "";
                   }});
}

void merge_sites(State& ours, const State& theirs, const Prior& prior, const std::vector<std::int64_t>& into) {
  if (ours.learns()) {
    Posterior moved = ours.posterior->condition(prior, {.laplace = ours.laplace()});
    // Even a merge of no models passes on what their prior remembers of the features' tails.
    const std::vector<std::int64_t> nowhere(ours.models(), -1);
    moved.merge(*ours.posterior, {.into = nowhere});
    ours.posterior = std::make_shared<Posterior>(std::move(moved));
  }
  unshared(ours.posterior).merge(*theirs.posterior, {.into = into, .laplace = ours.laplace()});
}

void merge(State& ours, const State& theirs, const AddOptions& options, const TableListener& listener) {
  require_alike(ours, theirs);
  if (options.replace) throw std::invalid_argument("TableModels::merge: `replace` is only for tables");
  if (!ours.ledger.admits({}, options, "", listener)) return;
  const bool adopts = !ours.settings.settled && theirs.settings.settled;
  ColumnRoles columns = (adopts ? theirs : ours).settings.columns;
  columns.dates = ours.settings.columns.dates || theirs.settings.columns.dates;
  for (const std::string& mark : (adopts ? ours : theirs).settings.columns.missing) {
    if (!is_among(columns.missing, mark)) columns.missing.push_back(mark);
  }
  for (const std::string& name : adopts&& ours.models() > 0 ? columns.keys : std::vector<std::string>()) {
    if (!is_among(ours.settings.columns.by_value, name)) std::erase(columns.by_value, name);  // Our keys stay texts.
  }
  Matches matches = match_models(ours, theirs, columns);
  // Shards of one table have it in common, but no key.
  if (!options.again && matches.fresh.size() < theirs.models() && ours.ledger.overlaps(theirs.ledger)) {
    fail("both have had the same table, so its rows would count twice; give `again` if they are to");
  }
  check_size(ours.context, columns, ours.models() + matches.fresh.size());
  if (ours.settings.half_life && !options.trust_times) check_far_times(ours, theirs, matches);
  const std::optional<double> pooling_time = read_as_of(options.as_of, ours, columns.dates);
  const double information =
      theirs.summary ? information_share(ours, *theirs.summary) : information_share(ours, *theirs.posterior);

  std::optional<Interruption> never;
  if (ours.summary) never.emplace([] { return false; });
  if (adopts) settle(ours, columns, true, theirs.summary ? theirs.prior : theirs.posterior->default_prior());
  ours.settings.columns = columns;
  std::optional<Prior> prior;
  if (theirs.settings.settled && ours.posterior)
    prior = merged_prior(ours, theirs, ours.models() + matches.fresh.size());
  add_keys(ours, std::move(matches.fresh));
  if (theirs.settings.settled && ours.summary) unshared(ours.summary).merge(*theirs.summary, {.into = matches.ids});
  if (prior) merge_sites(ours, theirs, *prior, matches.ids);
  record_change(ours, theirs.models(), theirs.ledger.rows, std::max(ours.latest, theirs.latest), information);
  double& floor = ours.settings.pooling.variance_floor;
  if (pooling_time || theirs.settings.pooling.variance_floor > floor) ours.ledger.drift = 1;
  floor = std::max(floor, theirs.settings.pooling.variance_floor);
  ours.pooling_time = pooling_time;
  if (ours.posterior) update_posterior(ours, {}, options.keep_prior, listener);
  ours.ledger.take_in(theirs.ledger);
  ours.ledger.record({}, options);
}

}  // namespace
}  // namespace table

void TableModels::merge(const TableModels& other, const AddOptions& options, const TableListener& listener) {
  table::with_models(state_);
  const table::State theirs = table::with_models(other.state_).copy();
  if (state_->summary) return table::merge(*state_, theirs, options, listener);
  table::State changed = *state_;  // Learning may fail, or be stopped.
  table::merge(changed, theirs, options, listener);
  *state_ = std::move(changed);
}

}  // namespace manybayes
