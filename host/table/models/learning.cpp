// Learns the pooled prior when it is due, and warns of what went wrong. With too few groups, the prior is flat or weak.
#include <algorithm>
#include <cmath>
#include <functional>

#include "host/files/roles.hpp"
#include "host/table/models/state.hpp"

namespace manybayes {
namespace table {
namespace {

// A share f of new evidence moves an estimate by about sqrt(f) of its standard error, and seldom by twice that.
constexpr double harmless_drift = 1.0 / 400;

using Pool = std::function<PooledPrior(const PoolOptions&)>;

std::string_view cause_of(const NothingToPool& error) {
  const std::string_view message = error.what();  // "call: cause"
  return message.substr(message.find(' ') + 1);
}

std::string in_words(const Population& population, const std::vector<std::string>& terms) {
  constexpr std::size_t most_terms = 6;
  std::string words;
  for (std::size_t j = 0; j < std::min(terms.size(), most_terms); ++j) {
    words += (j > 0 ? ", " : "") + shown(terms[j]);
    words += std::isnan(population.spread[j])
                 ? " unknown"
                 : fmt::format(" {:.4g} (spread {:.3g})", population.mean[j], population.spread[j]);
  }
  return words + (terms.size() > most_terms ? " and " + counted(std::ssize(terms) - most_terms, "other term") : "");
}

void report(const PooledPrior& pooled, const ColumnRoles& columns, const TableListener& listener) {
  const std::vector<std::string> terms = term_names(columns);
  if (const std::optional<Population> population = pooled.prior.population()) {
    note(listener, "pooled prior from {}: {}", counted(pooled.models, "group"), in_words(*population, terms));
  } else if (!columns.keys.empty()) {
    warn(listener, "the prior is a weak one: {}",
         pooled.models < 3 ? fmt::format("pooling needs 3 groups with rows, and has {}", pooled.models)
                           : "no population that was tried could fit all the groups");
  }
  if (pooled.unbounded)
    warn(listener, "the evidence has no maximum by `method` laplace, so the default's weak priors were added");
  if (!pooled.converged) warn(listener, "the pooled prior has not converged after {}", counted(pooled.steps, "step"));
  if (pooled.collapsed) {
    note(listener,
         "the groups differ no more than their noise explains in some combination of the coefficients, so its standard "
         "error is too small; `variance_floor` keeps it up");
  }
  std::vector<std::string> idle;
  idle.reserve(pooled.idle_features.size());
  for (const std::int64_t feature : pooled.idle_features) idle.push_back(terms.at(feature));
  if (!idle.empty()) {
    warn(listener, "{} {} constant or follows from earlier features, so the rows say nothing of its effect",
         listed(idle), idle.size() == 1 ? "is" : "are each");
  }
}

void warn_of_far(const State& state, const std::vector<std::int64_t>& ids, const TableListener& listener) {
  if (ids.empty() || !state.keys) return;
  const KeyIndex& keys = state.keys->index();
  std::vector<std::string> names;
  for (const std::int64_t id : ids) {
    std::string& name = names.emplace_back(keys.key(id, 0));
    for (std::int64_t column = 1; column < keys.columns(); ++column) name.append(",").append(keys.key(id, column));
  }
  warn(listener, "the pooled prior sets aside {} with values far from the others', which may be mistakes: {}",
       counted(std::ssize(ids), "group"), listed(names, 10));
}

// A leader has no keys, so it is the shard that names the groups that the search has set aside for these rows.
void warn_of_far_rows(const State& state, const Rows& rows, const TableListener& listener) {
  const Prior& prior = state.posterior->default_prior();
  if (!state.pools() || !prior.population()) return;
  Summary summary(state.context, state.models(), state.terms());
  summary.update({.x = rows.x, .y = rows.y, .counts = rows.counts, .groups = rows.groups});
  warn_of_far(state, summary.far_models(prior), listener);
}

PoolOptions options_for(const State& state, const TableListener& listener) {
  PoolOptions options = state.settings.pooling;
  options.as_of = state.pooling_time ? state.pooling_time : state.latest;
  options.progress = listener.search_step;
  options.intercept = state.settings.columns.intercept ? 0 : -1;
  if (state.ledger.drift <= small_drift) options.start = state.prior;
  if (state.posterior) options.start = state.posterior->default_prior();
  options.only_dispersion = !state.pools();
  return options;
}

// For linear models. Sets `state.pooled`.
Prior learn(const State& state, std::int64_t models, const Pool& pool, const TableListener& listener) {
  constexpr std::int64_t fewest_groups = 2;
  const ColumnRoles& columns = state.settings.columns;
  std::string obstacle = fmt::format("pooling needs {} groups, and has {}", fewest_groups, models);
  try {
    if (const auto pooled =
            models >= fewest_groups ? std::optional(pool(options_for(state, listener))) : std::nullopt) {
      if (pooled->models >= fewest_groups) {
        report(*pooled, columns, listener);
        return (state.pooled = pooled)->prior;
      }
      obstacle = fmt::format("pooling needs {} groups with rows, and has {}", fewest_groups, pooled->models);
    }
  } catch (const NothingToPool& error) {
    obstacle = cause_of(error);
  }
  // Models with no keys are one, which is no surprise.
  if (const auto& say = columns.keys.empty() ? listener.note : listener.warning) say("the prior is flat: " + obstacle);
  state.pooled.reset();
  return Prior::flat(files::feature_count(columns));
}

// For a family that iterates. Nothing, if that is not due or there is no row to learn from.
std::optional<PooledPrior> learn_sites_if_due(State& state, const Pool& pool, const TableListener& listener) try {
  if (!learning_is_due(state)) return std::nullopt;
  PooledPrior pooled = pool(options_for(state, listener));
  if (state.pools()) report(pooled, state.settings.columns, listener);
  if (const std::optional<double> dispersion = pooled.prior.dispersion())
    note(listener, "dispersion {:.4g}", *dispersion);
  state.pooled = state.pools() && pooled.prior.population() ? std::optional(pooled) : std::nullopt;
  state.ledger.drift = 0;
  return pooled;
} catch (const NothingToPool& error) {
  if (error.exact_fits > 0) fail("{}", cause_of(error));
  return std::nullopt;
}

// Returns whether it has learned a prior that is not flat.
bool learn_if_due(const State& state, std::int64_t models, const Pool& pool, const TableListener& listener) {
  if (!state.pools() || !state.summary || (state.prior && state.ledger.drift <= harmless_drift)) return false;
  state.prior = learn(state, models, pool, listener);
  state.ledger.drift = 0;
  state.conditioned.reset();
  return state.pooled.has_value();
}

}  // namespace

Prior learned_prior(const State& state, const TableListener& listener) {
  if (!state.summary) return state.posterior->default_prior();
  const std::lock_guard lock(state.mutex);
  const Summary& summary = *state.summary;
  const Pool pool = [&](const PoolOptions& options) { return summary.pool(options); };
  if (learn_if_due(state, summary.models(), pool, listener)) warn_of_far(state, state.pooled->far_models, listener);
  return *state.prior;
}

void check_changed_models(const State& state, const std::vector<std::int64_t>& ids, const TableListener& listener) {
  if (!state.pools() || !state.summary || !state.prior || state.ledger.drift > harmless_drift) return;
  std::vector<std::int64_t> far = state.summary->select(ids).far_models(*state.prior);
  for (std::int64_t& place : far) place = ids[place];
  warn_of_far(state, far, listener);
}

bool learning_is_due(const State& state) { return state.learns() && state.ledger.drift > harmless_drift; }

void update_posterior(State& state, const Rows& rows, bool keep_prior, const TableListener& listener) {
  const UpdateOptions options{.laplace = state.laplace()};
  const Pool pool = [&](const PoolOptions& pooling) {
    return unshared(state.posterior).update_pooled(rows, pooling, options);
  };
  if (const auto pooled = keep_prior ? std::nullopt : learn_sites_if_due(state, pool, listener)) {
    return warn_of_far(state, pooled->far_models, listener);
  }
  if (!rows.x.given()) return;
  unshared(state.posterior).update(rows, options);
  if (keep_prior) warn_of_far_rows(state, rows, listener);
}

}  // namespace table

PriorMaker flat_prior(Family family) {
  return [family](std::int64_t terms) { return Prior::flat(terms, family); };
}

bool TableModels::learn_from_shards(const AskShards& ask, std::int64_t models, const TableListener& listener) {
  const table::State& state = table::with_models(state_);
  const table::Pool pool = [&](const PoolOptions& options) { return pool_shards(state.terms(), ask, options); };
  if (state.summary) return table::learn_if_due(state, models, pool, listener);
  const std::optional<PooledPrior> pooled = table::learn_sites_if_due(*state_, pool, listener);
  if (pooled)
    state_->posterior =
        std::make_shared<Posterior>(state.posterior->condition(pooled->prior, {.laplace = state.laplace()}));
  return pooled.has_value();
}

void TableModels::warn_of_far_groups(const TableListener& listener) const {
  const table::State& state = table::with_models(state_);
  if (state.summary) table::warn_of_far(state, state.summary->far_models(prior(listener)), listener);
}

}  // namespace manybayes
