// Learns the pooled prior when it is due, and warns of what went wrong. With too few groups, the prior is flat.
#include <algorithm>
#include <cmath>
#include <functional>

#include "host/files/roles.hpp"
#include "host/table/models/state.hpp"

namespace manybayes {
namespace table {
namespace {

constexpr std::int64_t fewest_logistic_groups = 3;
// A share f of new evidence moves an estimate by about sqrt(f) of its standard error, and seldom by twice that.
constexpr double harmless_drift = 1.0 / 400;
// After more than this a search from the earlier prior saves little, and a cold one repeats that of a single fit.
constexpr double small_drift = 1.0 / 20;

using Pool = std::function<PooledPrior(const PoolOptions&)>;

std::string in_words(const Population& population, const std::vector<std::string>& terms) {
  constexpr std::size_t most_terms = 6;
  std::string words;
  for (std::size_t j = 0; j < std::min(terms.size(), most_terms); ++j) {
    words += fmt::format("{}{} {:.4g} (spread {:.3g})", j > 0 ? ", " : "", shown(terms[j]), population.mean[j],
                         population.spread[j]);
  }
  return words + (terms.size() > most_terms ? " and " + counted(std::ssize(terms) - most_terms, "other term") : "");
}

void report(const PooledPrior& pooled, const ColumnRoles& columns, const TableListener& listener) {
  const std::vector<std::string> terms = term_names(columns);
  const std::optional<Population> population = pooled.prior.population();
  note(listener, "pooled prior from {}: {}", counted(pooled.models, "group"),
       population ? in_words(*population, terms) : fmt::format("log evidence {:.3f}", pooled.log_evidence));
  if (pooled.unbounded) {
    warn(listener,
         "the evidence has no true maximum, so the prior is only a stand-in; one of your own would be better");
  } else if (!pooled.converged) {
    warn(listener, "the pooled prior has not converged after {}", counted(pooled.steps, "step"));
  }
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

// For logistic models. The search converges all the same, to a prior with no variance between the groups, and so to
// tiny standard errors.
void warn_if_forgotten(const std::vector<double>& aged_rows, const TableListener& listener) {
  if (std::ranges::count_if(aged_rows, [](double rows) { return rows >= 1; }) >= fewest_logistic_groups) return;
  warn(listener,
       "the rows have aged until fewer than {} groups have a whole one, so the pooled prior cannot be trusted; give a "
       "longer `half_life`, an earlier `as_of` or a `prior`",
       fewest_logistic_groups);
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

// Sets `state.pooled`.
Prior learn(const State& state, const ColumnRoles& columns, std::int64_t models, const Pool& pool,
            const TableListener& listener) {
  const Family family = state.settings.family;
  const std::int64_t fewest_groups = family == Family::logistic ? fewest_logistic_groups : 2;
  std::string obstacle = fmt::format("pooling needs {} groups, and has {}", fewest_groups, models);
  try {
    PoolOptions options = state.settings.pooling;
    options.as_of = state.pooling_time ? state.pooling_time : state.latest;
    options.progress = listener.search_step;
    options.intercept = columns.intercept ? 0 : -1;
    if (state.ledger.drift <= small_drift) options.start = state.prior;
    if (const auto pooled = models >= fewest_groups ? std::optional(pool(options)) : std::nullopt) {
      if (pooled->models >= fewest_groups) {
        report(*pooled, columns, listener);
        return (state.pooled = pooled)->prior;
      }
      obstacle = fmt::format("pooling needs {} groups with rows, and has {}", fewest_groups, pooled->models);
    }
  } catch (const NothingToPool& error) {
    const std::string_view message = error.what();  // "call: cause"
    obstacle = message.substr(message.find(' ') + 1);
  }
  // Models with no keys are one, which is no surprise.
  if (const auto& say = columns.keys.empty() ? listener.note : listener.warning) {
    say(fmt::format(
        "the prior is flat: {}{}", obstacle,
        family == Family::logistic ? "; logistic models keep their prior, so for later updates give one" : ""));
  }
  state.pooled.reset();
  return flat_prior(family)(files::feature_count(columns));
}

// Returns whether it has learned a prior that is not flat.
bool learn_if_due(const State& state, std::int64_t models, const Pool& pool, const TableListener& listener) {
  if (!state.pools() || !state.summary || (state.prior && state.ledger.drift <= harmless_drift)) return false;
  state.prior = learn(state, state.settings.columns, models, pool, listener);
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

Prior learn_logistic_prior(State& state, const ColumnRoles& columns, std::int64_t models, const Rows& rows,
                           std::span<const std::int64_t> ids, const TableListener& listener) {
  const auto at = [](const View<const Real, 1>& column, std::size_t row) {
    return column.given() ? static_cast<const double*>(column.data)[row * column.strides[0]] : 1;
  };
  Rows aged = rows;
  std::vector<double> counts;
  std::vector<double> aged_rows(models);
  if (const std::optional<double> half_life = state.settings.half_life) {
    double latest = -HUGE_VAL;
    for (std::size_t row = 0; row < ids.size(); ++row)
      latest = at(rows.counts, row) > 0 ? std::max(latest, at(rows.times, row)) : latest;
    for (std::size_t row = 0; row < ids.size(); ++row) {
      const double age = std::max(state.pooling_time.value_or(latest) - at(rows.times, row), 0.0);
      aged_rows[ids[row]] += counts.emplace_back(at(rows.counts, row) * std::exp2(-age / *half_life));
    }
    aged.counts = counts;
    aged.times = {};
  }
  const Pool pool = [&](PoolOptions options) {
    options.as_of.reset();
    return pool_logistic(state.context, models, aged, options);
  };
  Prior prior = learn(state, columns, models, pool, listener);
  if (state.pooled && state.settings.half_life) warn_if_forgotten(aged_rows, listener);
  return prior;
}

}  // namespace table

PriorMaker flat_prior(Family family) {
  if (family == Family::gaussian) return Prior::flat;
  return [](std::int64_t terms) { return Prior::logistic({.mean = std::vector<double>(terms), .precision = {0}}); };
}

bool TableModels::learn_from_shards(const AskShards& ask, std::int64_t models, const TableListener& listener) {
  const table::State& state = table::with_models(state_);
  return table::learn_if_due(
      state, models, [&](const PoolOptions& options) { return pool_shards(state.terms(), ask, options); }, listener);
}

void TableModels::warn_of_far_groups(const TableListener& listener) const {
  const table::State& state = table::with_models(state_);
  if (state.summary) table::warn_of_far(state, state.summary->far_models(prior(listener)), listener);
}

}  // namespace manybayes
