// What each subcommand is given, once its command line has been checked.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/cli/table.hpp"
#include "manybayes/attachments.hpp"

namespace manybayes::cli {

/// What every subcommand that computes may be given. An empty text was left out.
struct JobOptions {
  std::string backend = "auto";
  int threads = 0;
  bool verify = false;
  std::string as_of;
  std::string save_prior;
  std::optional<double> variance_floor;

  /// Whether another thread may read the table meanwhile.
  [[nodiscard]] bool overlap() const { return threads != 1; }
};

struct FitOptions {
  TableOptions table;
  ColumnRoles columns;
  Family family = Family::gaussian;
  std::string prior = "pooled";
  PooledNoise noise = PooledNoise::own;
  std::optional<double> half_life;
  std::string save;
};

struct PredictionOptions {
  std::string model;
  TableOptions table;
  double level = 0.95;
  std::optional<double> quantile;
};

void fit(const FitOptions& options, const JobOptions& job);
void update(const std::string& model, const TableOptions& table, const JobOptions& job);
void merge(const std::vector<std::string>& models, const std::string& save, const JobOptions& job);
void predict(const PredictionOptions& options, const JobOptions& job);
void show(const std::string& model, const JobOptions& job);
void info(const JobOptions& job);

/// The job that a command line asks for, which may be to print the help. Throws `UsageError`.
std::function<void()> parse_arguments(int count, const char* const* arguments);

}  // namespace manybayes::cli
