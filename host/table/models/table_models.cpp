// Makes, copies and shows a `TableModels`, and refuses settings that contradict each other.
#include <cmath>
#include <set>

#include "host/files/roles.hpp"
#include "host/options/ranges.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/models/state.hpp"

namespace manybayes {
namespace table {
namespace {

template <class... Values>
void refuse_if(bool contradiction, fmt::format_string<Values...> format, Values&&... values) {
  if (contradiction) fail<std::invalid_argument>(format, std::forward<Values>(values)...);
}

void check_names(std::string_view role, const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    refuse_if(name.empty(), "{}: a name is empty", role);
    refuse_if(!tidied(name), "{}: the name {} is not UTF-8", role, shown(name));
    refuse_if(!seen.insert(name).second, "{}: {} is named twice", role, shown(name));
  }
}

void check_columns(ColumnRoles& columns) {
  check_names("`target`", {columns.target});
  check_names("`features`", columns.features);
  check_names("`by`", columns.keys);
  for (std::string& mark : columns.missing) mark = tidied(mark).value_or(mark);
  check_names("`missing`", columns.missing);
  const std::int64_t features = std::ssize(columns.features) + (columns.intercept ? 1 : 0);
  refuse_if(features == 0, "there is nothing to fit with no intercept and no `features`");
  refuse_if(features > max_features, "`features`: there are {}, the intercept included, but {} is the most", features,
            max_features);
  refuse_if(is_among(columns.features, columns.target), "{} is both the target and a feature", shown(columns.target));
  for (auto& [name, categories] : columns.categories) {
    refuse_if(!is_among(columns.features, name), "`categories` names {}, but the features are {}", shown(name),
              listed(columns.features));
    for (std::string& category : categories) category = tidied(category).value_or(category);
    check_names(fmt::format("the `categories` of {}", shown(name)), categories);
  }
}

void check_pooling(const PoolOptions& pooling, bool pools, Family family) {
  const bool common_noise = pooling.noise == PooledNoise::common;
  refuse_if(common_noise && !pools, "`common_noise` says how to learn the prior, so it needs the pooled `prior`");
  const std::string_view name = facts_of(family).name;
  refuse_if(common_noise && family != Family::gaussian, "`common_noise`: {} models have no noise of their own", name);
  const bool plain = pooling.method == PoolMethod::ml || pooling.method == PoolMethod::reml;
  refuse_if(plain && family != Family::gaussian, "`method`: {} models have only bayes and laplace", name);
  refuse_if(plain && !pools, "`method` says how to learn the prior, so it needs the pooled `prior`");
  refuse_if(pooling.method == PoolMethod::laplace && family == Family::gaussian,
            "`method`: linear models are exact, so laplace needs another `family`");
  refuse_if(pooling.variance_floor != PoolOptions().variance_floor && !pools,
            "`variance_floor` says how to learn the prior, so it needs the pooled `prior`");
  refuse_if(!detail::logit_floor_range.holds(pooling.variance_floor), "`variance_floor`: {} is not {}",
            pooling.variance_floor, detail::logit_floor_range.words);
}

}  // namespace

TableSettings checked(TableSettings settings) {
  const ColumnRoles& columns = settings.columns;
  check_columns(settings.columns);
  check_pooling(settings.pooling, !settings.prior, settings.family);
  if (const char* const role = files::role_unfit_for(settings.family, columns)) {
    const std::string_view option = role;
    refuse_if(option == "weights", "`weights`: {} models take none, but `counts` repeats rows",
              facts_of(settings.family).name);
    refuse_if(option == "trials", "`trials` needs the logistic `family`");
    refuse_if(option == "exposure", "`exposure` needs the poisson or negative-binomial `family`");
    refuse_if(true, "an offset needs a `family` other than gaussian; for that one, subtract it from the target");
  }
  refuse_if(!columns.trials.empty() && !columns.counts.empty(), "give `trials` or `counts`, and not both");
  const std::optional<double> half_life = settings.half_life;
  refuse_if(half_life && columns.time.empty(),
            "`half_life` needs `time`, the column that says when each row was observed");
  refuse_if(half_life && !(*half_life > 0 && std::isfinite(*half_life)), "`half_life` is not a positive number");
  const auto is_unsettled = [](const auto& entry) { return entry.second.empty(); };
  refuse_if(settings.settled && std::ranges::any_of(columns.categories, is_unsettled),
            "settled `categories` cannot be empty");
  return settings;
}

}  // namespace table

using table::held;
using table::State;
using table::with_models;

TableModels::TableModels(const Context& context, TableSettings settings) {
  settings = table::checked(std::move(settings));
  if (!settings.half_life) {  // Then the order of the rows makes no difference.
    settings.columns.time.clear();
    settings.columns.dates = false;
  }
  state_ = std::make_unique<State>(State{context, settings, settings});
}

TableModels::TableModels(std::unique_ptr<State> state) : state_(std::move(state)) {}
TableModels::TableModels(const TableModels& other) : state_(std::make_unique<State>(held(other.state_).copy())) {}
TableModels::TableModels(TableModels&& other) noexcept = default;
TableModels& TableModels::operator=(TableModels&& other) noexcept = default;
TableModels::~TableModels() = default;

TableModels& TableModels::operator=(const TableModels& other) {
  if (this != &other) *this = TableModels(other);
  return *this;
}

void TableModels::forget(double factor) {
  with_models(state_);
  State& state = *state_;
  state.summary ? table::unshared(state.summary).forget(factor) : table::unshared(state.posterior).forget(factor);
  if (factor == 0) state.ledger.note_removal(true);
  table::record_change(state, std::llround(std::ceil((1 - factor) * state.models())), 0, state.latest);
}

void TableModels::set_pooling(const PoolOptions& options) {
  State& state = held(state_);
  if (!state.pools() || (state.posterior && !state.learns()))
    table::fail("the models keep their prior, so it cannot be learned in another way");
  table::check_pooling(options, true, state.settings.family);
  State changed = state;  // Learning may fail, or be stopped.
  changed.asked.pooling = changed.settings.pooling = options;
  changed.ledger.drift = 1;
  // Only a summary's prior can wait until it is needed.
  const PoolOptions& before = state.settings.pooling;
  if (state.posterior && (options.variance_floor != before.variance_floor || options.method != before.method))
    table::update_posterior(changed, {}, false, {});
  state = std::move(changed);
}

Prior TableModels::prior(const TableListener& listener) const {
  return table::learned_prior(with_models(state_), listener);
}

std::optional<PooledPrior> TableModels::pooled(const TableListener& listener) const {
  table::learned_prior(with_models(state_), listener);
  return state_->pooled;
}

std::shared_ptr<const Posterior> TableModels::posterior(const TableListener& listener) const {
  const State& state = with_models(state_);
  if (state.posterior) return state.posterior;
  const Prior prior = table::learned_prior(state, listener);
  const std::lock_guard lock(state.mutex);
  if (!state.conditioned) state.conditioned = std::make_shared<Posterior>(state.summary->condition(prior));
  return state.conditioned;
}

std::shared_ptr<const Summary> TableModels::summary() const { return held(state_).summary; }

std::shared_ptr<const KeyIndex> TableModels::keys() const {
  const std::shared_ptr<table::Labels>& keys = held(state_).keys;
  return keys ? std::shared_ptr<const KeyIndex>(keys, &keys->index()) : nullptr;
}

const TableSettings& TableModels::settings() const { return held(state_).settings; }
std::vector<std::string> TableModels::terms() const { return table::term_names(with_models(state_).settings.columns); }
std::int64_t TableModels::models() const { return held(state_).models(); }
std::optional<double> TableModels::latest_time() const { return held(state_).latest; }

TableModels TableModels::select(const std::vector<std::int64_t>& ids) const {
  auto state = std::make_unique<State>(with_models(state_).copy());
  table::refuse_if(!state->keys, "TableModels::select: the model has no key");
  KeyIndex keys(state->keys->index().columns());
  std::vector<std::int64_t> new_ids(ids.size());
  keys.insert_many(table::texts_of(state->keys->index(), ids), new_ids);
  table::refuse_if(keys.size() != std::ssize(ids), "TableModels::select: a model is named twice");
  state->keys = std::make_shared<table::Labels>(std::move(keys));
  if (state->summary) state->summary = std::make_shared<Summary>(state->summary->select(ids));
  if (state->posterior) state->posterior = std::make_shared<Posterior>(state->posterior->select(ids));
  state->conditioned.reset();
  state->files.clear();
  state->latest = table::latest_of(state->times());
  return TableModels(std::move(state));
}

bool TableModels::admit(const TableDigest& digest, std::optional<double> latest_time, const AddOptions& options,
                        const TableListener& listener) {
  State& state = held(state_);
  if (!state.ledger.admits(digest, options, "", listener)) return false;
  const std::optional<double> pooling_time = table::read_as_of(options.as_of, state, state.settings.columns.dates);
  if (digest.used > 0) {
    state.pooling_time = pooling_time;
    state.ledger.drift = 1;
  }
  if (latest_time) state.latest = latest_time;
  state.ledger.record(digest, options);
  return true;
}

void TableModels::follow(const TableModels& leader) {
  const State theirs = with_models(leader.state_).copy();
  table::refuse_if(theirs.terms() != with_models(state_).terms(), "TableModels::follow: the leader has other terms");
  if (state_->learns()) {
    const Prior prior = theirs.posterior->default_prior();
    const Prior& own = state_->posterior->default_prior();
    if (!table::is_same_prior(prior, own) || prior.dispersion() != own.dispersion()) {
      state_->posterior =
          std::make_shared<Posterior>(state_->posterior->condition(prior, {.laplace = state_->laplace()}));
    }
  }
  state_->prior = theirs.prior;
  state_->ledger = theirs.ledger;
  state_->latest = std::max(state_->latest, theirs.latest);
  state_->conditioned.reset();
}

}  // namespace manybayes
