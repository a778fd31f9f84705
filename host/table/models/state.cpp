// The steps that updates, merges and results share.
#include "host/table/models/state.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <tuple>

#include "host/files/roles.hpp"
#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/cells/times.hpp"

namespace manybayes::table {

double usable_memory() {
  double bytes = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0) bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  for (const char* container : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(container) >> limit) bytes = std::min(bytes, limit);
  }
  return 0.9 * bytes;
}

namespace {

std::string widest_feature(const ColumnRoles& columns) {
  const auto widest =
      std::ranges::max_element(columns.categories, {}, [](const auto& one) { return one.second.size(); });
  if (widest == columns.categories.end()) return {};
  return fmt::format("; {} has {} categories, so group those, or make it a key", shown(widest->first),
                     widest->second.size());
}

}  // namespace

State& held(const std::unique_ptr<State>& state) {
  if (!state) throw std::invalid_argument("TableModels: this object was moved from; assign another to it first");
  return *state;
}

const State& with_models(const std::unique_ptr<State>& state) {
  if (!held(state).summary && !state->posterior)
    throw std::invalid_argument("TableModels: there has been no table yet");
  return *state;
}

TableSettings settings_for_table(const State& state) {
  if (state.settings.settled) return state.settings;
  TableSettings settings = state.asked;
  if (state.keys && state.models() > 0) {
    settings.columns.by_value = state.settings.columns.by_value;
    std::erase_if(settings.columns.by_value,
                  [&](const std::string& name) { return !is_among(settings.columns.keys, name); });
  }
  return settings;
}

Request request_of(const State& state, const TableSettings& settings, Reading reading, const AddOptions& options,
                   const TableListener& listener) {
  if (reading == Reading::rows && settings.columns.target.empty())
    fail("the models were saved without the name of their target column");
  return {.settings = settings,
          .reading = reading,
          .options = options.reading,
          .listener = listener,
          .keys = state.keys.get(),
          .had_times = state.latest.has_value(),
          .keep_last_row = options.keep_last_row || reading != Reading::rows,
          .context = state.context};
}

void check_size(const Context& context, const ColumnRoles& columns, std::int64_t models) {
  const std::int64_t terms = files::feature_count(columns);
  if (terms == 0) fail("there is nothing to fit, with no intercept and only one category");
  if (terms > max_features) {
    fail("there are {} terms, but {} is the most{}", terms, max_features, widest_feature(columns));
  }
  // The triangles are held up to three times: a table's own, the models', and a copy while they grow or are pooled.
  const double needed = 3.0 * static_cast<double>(models) * static_cast<double>(4 * (terms + 1) * (terms + 2) + 64);
  constexpr double gigabyte = 1e9;
  if (needed < gigabyte / 4 || context.device() || needed <= usable_memory()) return;
  fail(
      "{} with {} each need {:.1f} GB of memory, but there are {:.1f}, as a model grows with the square of its terms{}",
      counted(models, "key"), counted(terms, "term"), needed / gigabyte, usable_memory() / gigabyte,
      widest_feature(columns));
}

Prior given_prior(const TableSettings& settings, const ColumnRoles& columns) {
  const std::int64_t terms = files::feature_count(columns);
  Prior prior = settings.prior(terms);
  if (prior.features() != terms) {
    fail<std::invalid_argument>("the prior has {} features, but the terms are {}", prior.features(),
                                listed(term_names(columns)));
  }
  if (prior.family() != settings.family) {
    fail<std::invalid_argument>("the prior is {}, but the models are {}", facts_of(prior.family()).name,
                                facts_of(settings.family).name);
  }
  return prior;
}

bool is_same_prior(const Prior& first, const Prior& second) {
  const auto parts = [](const Prior& prior) {
    return std::tuple(prior.mean(), prior.precision_factor(), prior.noise_variance(), prior.shape(), prior.scale(),
                      prior.population_numbers());
  };
  return parts(first) == parts(second);
}

Prior with_dispersion(const Prior& prior, double dispersion, double error) {
  const Prior other = Prior::of_family({.family = prior.family(),
                                        .mean = prior.mean(),
                                        .precision_factor = prior.precision_factor(),
                                        .dispersion = dispersion,
                                        .dispersion_error = error});
  return prior.population_numbers().empty() ? other : other.with_population(prior.population_numbers());
}

void settle(State& state, const ColumnRoles& columns, bool for_good, const std::optional<Prior>& prior) {
  const std::int64_t models = state.keys ? state.keys->index().size() : 0;
  const ModelOptions options = {.half_life = state.settings.half_life};
  if (const Family family = state.settings.family; family != Family::gaussian) {
    // Until there are rows the models are unidentified, whatever the dispersion.
    Prior first = prior.value_or(Prior::flat(files::feature_count(columns), family));
    if (!prior && facts_of(family).has_dispersion) first = with_dispersion(first, 1, 0);
    state.posterior = std::make_shared<Posterior>(state.context, models, first, options);
  } else {
    state.summary = std::make_shared<Summary>(state.context, models, files::feature_count(columns), options);
    state.prior = prior;
  }
  if (!state.keys && !columns.keys.empty()) state.keys = std::make_shared<Labels>(KeyIndex(std::ssize(columns.keys)));
  state.settings.columns = columns;
  state.settings.settled = for_good;
}

void add_keys(State& state, KeyIndex fresh) {
  const std::int64_t count = state.keys ? fresh.size() : 1 - state.models();
  if (count == 0) return;
  state.summary ? unshared(state.summary).add_models(count) : unshared(state.posterior).add_models(count);
  if (state.keys) unshared(state.keys).append(std::move(fresh));
}

void record_change(State& state, std::int64_t models, std::int64_t rows, std::optional<double> latest,
                   double information) {
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return part / std::max(1.0, static_cast<double>(whole));
  };
  double change = std::max({share(models, state.models()), share(rows, state.ledger.rows), information});
  if (latest && state.latest) change += 1 - std::exp2(-std::abs(*latest - *state.latest) / *state.settings.half_life);
  state.ledger.drift = std::min(1.0, state.ledger.drift + change);
  state.latest = latest;
  state.conditioned.reset();
}

void warn_of_overflow(std::int64_t rows, const TableListener& listener) {
  warn(listener, "the models have rejected {}, with numbers so large that their squares overflow",
       counted(rows, "row"));
}

std::optional<double> latest_of(std::span<const double> times) {
  const auto latest = std::ranges::max_element(times);
  return latest == times.end() || std::isinf(*latest) ? std::nullopt : std::optional(*latest);
}

std::vector<double> times_after(const State& state, std::span<const std::int64_t> ids, std::span<const double> times) {
  std::vector<double> after = state.models() > 0 ? state.times() : std::vector<double>();
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (ids[i] < 0) continue;
    after.resize(std::max<std::size_t>(after.size(), ids[i] + 1), -HUGE_VAL);
    after[ids[i]] = std::max(after[ids[i]], times[i]);
  }
  return after;
}

std::optional<double> read_as_of(const std::string& text, const State& state, bool dates) {
  if (text.empty()) return std::nullopt;
  const std::optional<double> number = read_number(text);
  const std::optional<Instant> instant = Dates().read(trimmed(text));
  if (!number && !instant) {
    fail<std::invalid_argument>("`as_of`: {} is not a number, or a date such as 2020-03-04", shown(text));
  }
  if (!state.settings.half_life) {
    fail("`as_of` is given, but the models have no half-life, so they do not change with time");
  }
  std::optional<double> time = dates ? std::nullopt : number;
  if (!time && instant && (dates || !state.latest)) time = instant->days();
  if (!time) {
    fail("`as_of`: {} is not {}, as the models' times are", shown(text),
         dates ? "a date such as 2020-03-04" : "a number");
  }
  return time;
}

std::optional<double> report_time(const std::string& as_of, const State& state, const TableListener& listener) {
  const std::optional<double> time = read_as_of(as_of, state, state.settings.columns.dates);
  if (time && time < state.latest) {
    warn(listener,
         "`as_of` is before the latest row, at {}; a model with later rows keeps them, and is as of its latest",
         time_text(*state.latest, state.settings.columns.dates));
  }
  return time ? time : state.latest;
}

}  // namespace manybayes::table
