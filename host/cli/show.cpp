#include "host/cli/show.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "host/cli/backend.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/output.hpp"

namespace manybayes::cli {
namespace {

std::vector<std::string> result_names(const ColumnRoles& columns) {
  std::vector<std::string> terms;
  if (columns.intercept) terms.emplace_back("intercept");
  for (const std::string& feature : columns.features) terms.push_back(distinct_name(feature, terms));
  std::vector<std::string> names = {"rows", "status"};
  for (const std::string& term : terms) names.insert(names.end(), {"coef_" + term, "se_" + term});
  names.insert(names.end(), {"noise_sd", "dof", "log_evidence"});
  return names;
}

// Consecutive models, described.
struct Piece {
  Piece(const Posterior& posterior, std::int64_t first, std::int64_t count)
      : ids(count),
        width(2 * posterior.features() + 3),
        results(count * width),
        rows(count),
        rejected_rows(count),
        statuses(count) {
    std::iota(ids.begin(), ids.end(), first);
    const std::int64_t d = posterior.features();
    double* const at = results.data();
    posterior.describe({.mean = {at, {count, d}, {width, 2}},
                        .standard_error = {at + 1, {count, d}, {width, 2}},
                        .noise_sd = {at + 2 * d, {count}, {width}},
                        .dof = {at + 2 * d + 1, {count}, {width}},
                        .log_evidence = {at + 2 * d + 2, {count}, {width}},
                        .rows = rows,
                        .rejected_rows = rejected_rows,
                        .status = statuses},
                       {.ids = ids});
    // The library's status speaks of a model's latest call, which here would depend on where the chunks were cut.
    for (std::int64_t i = 0; i < count; ++i) {
      if (rejected_rows[i] > 0 && statuses[i] == Status::ok) statuses[i] = Status::invalid_data;
    }
  }

  std::vector<std::int64_t> ids;
  std::int64_t width;
  /// For each model, the numbers that follow its status, as they are printed.
  std::vector<double> results;
  std::vector<double> rows;
  std::vector<std::int64_t> rejected_rows;
  std::vector<Status> statuses;
};

}  // namespace

TableModels load_models(const Context& context, const std::string& path) {
  Attachments attachments;
  Posterior posterior = Posterior::load(context, path, &attachments);
  if (!attachments.columns || (!attachments.keys && posterior.models() != 1)) {
    fail("{}: was saved without the keys or the column roles that tie its models to a table", path);
  }
  return {std::move(posterior), std::move(*attachments.columns), std::move(attachments.keys)};
}

void print_models(const Posterior& posterior, const ColumnRoles& columns, const std::optional<KeyIndex>& keys) {
  const std::int64_t step = (std::int64_t{1} << 16) / posterior.features();
  CsvWriter out(columns.keys, result_names(columns));
  StatusCounts counts;
  std::int64_t rejected_rows = 0;
  bool any_unidentified = false;
  for (std::int64_t first = 0; first < posterior.models() && out.wanted(); first += step) {
    const Piece piece(posterior, first, std::min(step, posterior.models() - first));
    for (std::int64_t i = 0; i < std::ssize(piece.ids); ++i) {
      for (std::int64_t column = 0; keys && column < keys->columns(); ++column) out.text(keys->key(first + i, column));
      out.number(piece.rows[i]);
      out.status(piece.statuses[i]);
      for (std::int64_t j = 0; j < piece.width; ++j) out.number(piece.results[i * piece.width + j]);
      out.end_line();
      counts.add(piece.statuses[i]);
      rejected_rows += piece.rejected_rows[i];
      any_unidentified = any_unidentified || piece.statuses[i] == Status::unidentified;
    }
  }
  out.flush();
  if (!out.wanted()) return;
  note("{} on {}", counts.summary("model"), posterior.context().name());
  if (any_unidentified) {
    note(
        "an unidentified model has too few rows, or a feature that is constant or follows from the others in its rows; "
        "a --prior file can make up for both");
  }
  if (rejected_rows > 0) {
    note("warning: the models rejected {}; one number whose square overflows takes its neighbours with it",
         counted(rejected_rows, "row"));
  }
}

void show(const std::string& model, const BackendOptions& backend) {
  const Context context = make_context(backend);
  const TableModels models = load_models(context, model);
  print_models(models.posterior, models.columns, models.keys);
  conclude_verification(context, backend);
}

}  // namespace manybayes::cli
