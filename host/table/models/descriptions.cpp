// The tables of the models' coefficients: a line for each model, for each model and term, or for each term.
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "host/options/fields.hpp"
#include "host/table/cells/spelling.hpp"
#include "host/table/cells/times.hpp"
#include "host/table/models/results.hpp"

namespace manybayes {
namespace table {
namespace {

// Some models, described. The matrices have a row for each model.
struct Piece {
  Piece(const State& state, const TableListener& listener, std::span<const std::int64_t> models,
        std::optional<double> time, std::optional<double> level)
      : ids(models),
        terms(state.terms()),
        mean(ids.size() * terms),
        standard_error(mean.size()),
        rows(ids.size()),
        noise_sd(ids.size()),
        dof(ids.size()),
        log_evidence(ids.size()),
        statuses(ids.size()) {
    const Description out = {.mean = {mean.data(), {ids.size(), terms}},
                             .standard_error = {standard_error.data(), {ids.size(), terms}},
                             .noise_sd = noise_sd,
                             .dof = dof,
                             .log_evidence = log_evidence,
                             .rows = rows,
                             .status = statuses};
    if (ids.empty()) return;
    if (state.summary) {
      conditioned_at(*state.summary, learned_prior(state, listener), ids,
                     std::vector(time ? ids.size() : 0, time.value_or(0)))
          .describe(out);
    } else {
      state.posterior->describe(out, {.ids = ids, .as_of = time});
    }
    if (level) bound(*level);
  }

  // The coefficients are Student-t, or Normal where there is no noise to learn.
  void bound(double level) {
    namespace policies = boost::math::policies;
    using Quick = policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>,
                                   policies::evaluation_error<policies::ignore_error>>;
    double width = NAN;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i == 0 || dof[i] != dof[i - 1]) {
        const double freedom = std::isnan(dof[i]) ? HUGE_VAL : dof[i];
        width =
            freedom > 0
                ? quantile(complement(boost::math::students_t_distribution<double, Quick>(freedom), (1 - level) / 2))
                : NAN;
      }
      for (std::size_t at = i * terms; at < (i + 1) * terms; ++at) {
        lower.push_back(mean[at] - width * standard_error[at]);
        upper.push_back(mean[at] + width * standard_error[at]);
      }
    }
  }

  [[nodiscard]] std::vector<double> column(const std::vector<double>& matrix, std::size_t term) const {
    std::vector<double> values(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) values[i] = matrix[i * terms + term];
    return values;
  }

  std::span<const std::int64_t> ids;
  std::size_t terms;
  std::vector<double> mean, standard_error, lower, upper, rows, noise_sd, dof, log_evidence;
  std::vector<Status> statuses;
};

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

// `tabulate(piece, status, terms, columns)` appends a piece's results to its key columns.
template <class Tabulate>
void report_models(const State& state, const TakeColumns& take, const ReportOptions& options,
                   const TableListener& listener, Tabulate tabulate) {
  if (options.level) check_probability("level", *options.level);
  const std::optional<double> time = report_time(options.as_of, state, listener);
  const std::vector<std::int64_t> ids = options.models ? *options.models : first_ids(state.models());
  const std::vector<std::string> terms = term_names(state.settings.columns);
  const TableColumns keys = key_columns(state);
  const std::size_t step = models_at_once(state.terms());
  StatusCounts counts;
  for (std::size_t first = 0; first == 0 || first < ids.size(); first += step) {
    Piece piece(state, listener, std::span(ids).subspan(first, std::min(step, ids.size() - first)), time,
                options.level);
    TableColumns columns = keys;
    for (std::size_t j = 0; j < keys.size(); ++j) {
      for (const std::int64_t id : piece.ids)
        columns[j].texts.emplace_back(state.keys->index().key(id, static_cast<std::int64_t>(j)));
    }
    tabulate(piece, counts.add(piece.statuses), terms, columns);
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
  const auto tabulate = [&](table::Piece& piece, TableColumn status, const std::vector<std::string>& terms,
                            TableColumns& columns) {
    const auto add_pairs = [&](const char* one, const auto& ones, const char* other, const auto& others) {
      for (std::size_t j = 0; j < terms.size(); ++j) {
        columns.push_back({one + terms[j], piece.column(ones, j)});
        columns.push_back({other + terms[j], piece.column(others, j)});
      }
    };
    columns.push_back({"rows", std::move(piece.rows)});
    columns.push_back(std::move(status));
    add_pairs("coef_", piece.mean, "se_", piece.standard_error);
    columns.push_back({"noise_sd", std::move(piece.noise_sd)});
    columns.push_back({"dof", std::move(piece.dof)});
    columns.push_back({"log_evidence", std::move(piece.log_evidence)});
    if (facts_of(settings().family).has_dispersion)
      columns.push_back({"dispersion", std::vector(piece.ids.size(), prior().dispersion().value_or(NAN))});
    if (options.level) add_pairs("lower_", piece.lower, "upper_", piece.upper);
  };
  table::report_models(table::with_models(state_), take, options, listener, tabulate);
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
  const auto tabulate = [&](table::Piece& piece, TableColumn status, const std::vector<std::string>& terms,
                            TableColumns& columns) {
    std::vector<std::int64_t> model;
    std::vector<std::int64_t> term;
    std::vector<std::int64_t> statuses;
    for (std::int64_t line = 0; line < std::ssize(piece.mean); ++line) {
      statuses.push_back((*status.codes)[model.emplace_back(line / std::ssize(terms))]);
      term.push_back(line % std::ssize(terms));
    }
    for (TableColumn& key : columns) key.codes = model;
    status.codes = std::move(statuses);
    columns.push_back({.name = "term", .texts = terms, .codes = std::move(term), .spelt = CellType::text});
    columns.push_back({"mean", std::move(piece.mean)});
    columns.push_back({"standard_error", std::move(piece.standard_error)});
    columns.push_back(std::move(status));
    if (!options.level) return;
    columns.push_back({"lower", std::move(piece.lower)});
    columns.push_back({"upper", std::move(piece.upper)});
  };
  table::report_models(table::with_models(state_), take, options, listener, tabulate);
}

}  // namespace manybayes
