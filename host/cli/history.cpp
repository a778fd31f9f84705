// The subcommands that go through a table in the order of time.
#include "host/cli/history.hpp"

#include <cmath>
#include <filesystem>

#include "host/cli/prior_file.hpp"
#include "host/cli/report.hpp"

namespace manybayes::cli {
namespace {

// `named` will have the terms of a prior file.
HistoryOptions history_options(const Job& job, const std::vector<std::string>* named = nullptr) {
  const ForecastOptions forecast = forecast_options(job);
  HistoryOptions options = job.history;
  options.reading = job.adding.reading;
  options.keep_last_row = job.adding.keep_last_row;
  options.level = job.level;
  options.quantile = forecast.quantile;
  options.quantiles = forecast.quantiles;
  options.keep = forecast.keep;
  if (named != nullptr)
    options.check_terms = [&job, named](const auto& terms) { check_prior_terms(job.prior, *named, terms); };
  return options;
}

void require_file(const Job& job, std::string_view option) {
  if (job.table == "-" || (std::filesystem::exists(job.table) && !std::filesystem::is_regular_file(job.table)))
    fail<UsageError>("{} reads the table twice, so that must be a file, and not a pipe", option);
}

// For people, with four digits.
std::string aligned(const TableColumns& columns) {
  std::vector<std::string> lines(columns.front().rows() + 1);
  for (const TableColumn& column : columns) {
    std::vector<std::string> cells = {column.name};
    cells.insert(cells.end(), column.texts.begin(), column.texts.end());
    for (const double number : column.numbers) {
      const bool whole = std::abs(number) >= 1000 && std::abs(number) < 1e12;
      cells.push_back(std::isnan(number) ? "" : whole ? fmt::format("{:.0f}", number) : fmt::format("{:.4g}", number));
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t i = 0; i < lines.size(); ++i)
      lines[i] += column.spelt ? fmt::format("{:<{}}  ", cells[i], width) : fmt::format("{:>{}}  ", cells[i], width);
  }
  std::string text;
  for (const std::string& line : lines) text += '\n' + line.substr(0, line.find_last_not_of(' ') + 1);
  return text;
}

}  // namespace

TableSettings with_half_life(const Context& context, const Job& job, TableSettings settings) {
  if (!job.auto_half_life) return settings;
  require_file(job, "--half-life auto");
  settings.half_life = with_options(
      [&] { return best_half_life(context, settings, *open_table(job), history_options(job), listener()); });
  return settings;
}

void path(const Job& job) {
  check_usage(job);
  Report report(job, "");
  std::vector<std::string> named;
  const TableSettings settings = with_half_life(report.context(), job, settings_of(job, &named));
  report.conclude([&](const TakeColumns& take, const TableListener& hearer) {
    with_options([&] {
      coefficient_path(report.context(), settings, *open_table(job), take, history_options(job, &named), hearer);
    });
  });
}

void backtest(const Job& job) {
  check_usage(job);
  if (!job.save.empty()) require_file(job, "--save");
  Report report(job, job.save);
  std::vector<std::string> named;
  const TableSettings settings = with_half_life(report.context(), job, settings_of(job, &named));
  TableModels models(report.context(), settings);
  if (!job.save.empty()) {
    with_options([&] { return models.update(*open_table(job), job.adding, {}); });
    check_prior_terms(job.prior, named, models.terms());
  }
  const auto print = [&](const TakeColumns& take, const TableListener& hearer) {
    TableColumns scores = with_options([&] {
      return manybayes::backtest(report.context(), settings, *open_table(job), take, history_options(job, &named),
                                 hearer);
    });
    if (hearer.note) hearer.note(aligned(scores));
    if (job.scores.empty()) return;
    Output file(job.scores);
    file.taker()(scores);
    file.commit();
  };
  report.conclude(print, [&](const std::string& file) {
    if (!file.empty()) models.save(file, listener());
  });
}

}  // namespace manybayes::cli
