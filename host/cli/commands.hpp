// What each subcommand is given, once its command line has been checked.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "manybayes/table_history.hpp"

namespace manybayes::cli {

/// A subcommand sets only those fields that it has options for. An empty text was left out.
struct Job {
  std::string backend = "auto";
  CpuOptions cpu;
  bool verify = false;

  std::string table;
  CsvOptions csv;
  /// The file that is read, or those that are merged.
  std::vector<std::string> models;

  TableSettings settings = {.columns = {.intercept = true}};
  bool auto_half_life = false;
  std::string prior = "pooled";
  std::optional<double> variance_floor;
  /// Its `reading` and `as_of` serve every subcommand.
  AddOptions adding;
  ForecastOptions forecast;
  std::optional<double> level;
  bool changed_only = false;

  /// For a path or a backtest. The other options are those above.
  HistoryOptions history;
  std::string scores;

  /// For mixed models.
  std::string formula;
  std::vector<std::string> common;
  std::vector<std::string> total_by;
  std::vector<std::string> contrasts;
  std::string grouping;
  bool variation = false;

  std::string output;
  std::string save;
  std::string save_prior;
};

void fit(const Job& job);
void update(const Job& job);
void merge(const Job& job);
void drop(const Job& job);
void predict(const Job& job);
void show(const Job& job);
void population(const Job& job);
void path(const Job& job);
void backtest(const Job& job);
void info(const Job& job);

/// The work that a command line asks for, which may be to print the help. Throws `UsageError`.
std::function<void()> parse_arguments(int count, const char* const* arguments);

}  // namespace manybayes::cli
