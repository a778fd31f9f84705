// The tables of the models' coefficients: a line for each model, for each model and term, or for each term.
#include <cmath>

#include "host/options/fields.hpp"
#include "host/table/cells/spelling.hpp"
#include "host/table/cells/times.hpp"
#include "host/table/models/estimates.hpp"

namespace manybayes {
namespace table {
namespace {

Estimates estimates_of(const State& state, std::span<const std::int64_t> ids, std::optional<double> time,
                       std::optional<double> level, const TableListener& listener) {
  Estimates estimates(ids.size(), state.terms(), level);
  if (ids.empty()) return estimates;
  const std::vector<std::int64_t> lines = first_ids(std::ssize(ids));
  if (state.summary) {
    const std::vector<double> times(time ? ids.size() : 0, time.value_or(0));
    estimates.put(lines, aged(state.summary->select(ids).condition(learned_prior(state, listener)), times), {});
  } else {
    estimates.put(lines, *state.posterior, {.ids = ids, .as_of = time});
  }
  return estimates;
}

// With no cells yet. A column that is matched by value has the type that all its keys have.
TableColumns key_columns(const State& state) {
  const ColumnRoles& roles = state.settings.columns;
  TableColumns columns;
  for (const std::string& name : roles.keys) {
    std::optional<CellType> type;
    for (std::int64_t id = 0; id < state.models() && is_among(roles.by_value, name) && type != CellType::text; ++id) {
      const CellType own = type_spelt(state.keys->index().key(id, std::ssize(columns)));
      type = common_type(type.value_or(own), own);
    }
    columns.push_back({.name = name, .spelt = type.value_or(CellType::text)});
  }
  return columns;
}

void explain(const StatusCounts& counts, Family family, const TableListener& listener) {
  if (counts.of(Status::unidentified) > 0) {
    note(listener,
         "an unidentified model has too few rows, {}or a feature that is constant or follows from the others in its "
         "rows; a `prior` of your own can make up for that",
         facts_of(family).outcome != Outcome::number ? "outcomes that its features separate, " : "");
  }
  if (counts.of(Status::not_converged) > 0) {
    note(listener, "a model that has not converged may {}",
         facts_of(family).outcome == Outcome::number
             ? "be so much noisier than the rest that most of its rows are outliers; take logarithms, or give `weights`"
             : "have outcomes that its features separate; a narrower `prior` can make up for that");
  }
}

void report_models(const State& state, const TakeColumns& take, const ReportOptions& options,
                   const TableListener& listener, bool tidy) {
  if (options.level) check_probability("level", *options.level);
  const std::optional<double> time = report_time(options.as_of, state, listener);
  const std::vector<std::int64_t> ids = options.models ? *options.models : first_ids(state.models());
  const std::vector<std::string> terms = term_names(state.settings.columns);
  const TableColumns keys = key_columns(state);
  const std::size_t step = models_at_once(state.terms());
  std::optional<double> dispersion;
  if (facts_of(state.settings.family).has_dispersion)
    dispersion = state.posterior->default_prior().dispersion().value_or(NAN);
  StatusCounts counts;
  for (std::size_t first = 0; first == 0 || first < ids.size(); first += step) {
    const auto some = std::span(ids).subspan(first, std::min(step, ids.size() - first));
    TableColumns columns = keys;
    for (std::int64_t j = 0; TableColumn & key : columns) {
      for (const std::int64_t id : some) key.texts.emplace_back(state.keys->index().key(id, j));
      if (tidy) key.codes.emplace();
      for (std::int64_t i = 0; tidy && i < std::ssize(some); ++i) key.codes->insert(key.codes->end(), terms.size(), i);
      ++j;
    }
    Estimates estimates = estimates_of(state, some, time, options.level, listener);
    std::ranges::move(tidy ? estimates.tidy(terms, counts) : estimates.wide(terms, counts, dispersion),
                      std::back_inserter(columns));
    keep_names_apart(columns, keys.size(), 0, first == 0 ? listener : TableListener());
    if (!take(columns)) return;
  }
  note(listener, "{} on {}{}", counts.summary("model"), state.context.name(),
       time ? ", as of " + time_text(*time, state.settings.columns.dates) : "");
  explain(counts, state.settings.family, listener);
}

}  // namespace
}  // namespace table

void TableModels::describe(const TakeColumns& take, const ReportOptions& options, const TableListener& listener) const {
  table::report_models(table::with_models(state_), take, options, listener, false);
}

void TableModels::population(const TakeColumns& take, double level, const TableListener& listener) const {
  table::check_probability("level", level);
  std::optional<Population> found = prior(listener).population(level);
  if (!found) table::fail("the models have no population, which needs a pooled `prior` and enough groups");
  TableColumns columns = {{.name = "term", .texts = terms(), .spelt = CellType::text}};
  detail::for_each_field(
      [&](const char* name, auto& numbers) {
        columns.push_back({name, std::move(numbers)});
      },
      *found);
  take(columns);
}

void TableModels::coefficients(const TakeColumns& take, const ReportOptions& options,
                               const TableListener& listener) const {
  table::report_models(table::with_models(state_), take, options, listener, true);
}

}  // namespace manybayes
