// What each subcommand is given, once its command line has been checked.
#pragma once

#include <functional>
#include <string>

#include "host/cli/table.hpp"
#include "manybayes/attachments.hpp"

namespace manybayes::cli {

struct BackendOptions {
  std::string backend = "auto";
  int threads = 0;
  bool verify = false;
};

struct FitOptions {
  TableOptions table;
  ColumnRoles columns;
  std::string prior = "flat";
  std::string save;
};

struct PredictionOptions {
  std::string model;
  TableOptions table;
  double level = 0.95;
};

void fit(const FitOptions& options, const BackendOptions& backend);
void predict(const PredictionOptions& options, const BackendOptions& backend);
void show(const std::string& model, const BackendOptions& backend);
void info(const BackendOptions& backend);

/// The job that a command line asks for, which may be to print the help. Throws `UsageError`.
std::function<void()> parse_arguments(int count, const char* const* arguments);

}  // namespace manybayes::cli
