// The columns that describe models: their coefficients, their noise and their evidence.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/table/models/results.hpp"

namespace manybayes::table {

/// A line is `invalid_data`, with no numbers, until a model is put there.
class Estimates {
 public:
  /// A `level` adds the bounds of each coefficient's central interval.
  Estimates(std::size_t lines, std::size_t terms, std::optional<double> level);

  /// Threads may put different lines at once. With `one_fit`, any row that a model has ever rejected shows in its
  /// status, as if all had come in one call.
  void put(std::span<const std::int64_t> lines, const Posterior& models, const DescribeOptions& which,
           bool one_fit = false);

  // Either of these uses it up.

  /// A line for each model.
  TableColumns wide(const std::vector<std::string>& terms, StatusCounts& counts, std::optional<double> dispersion = {});
  /// A line for each model and term.
  TableColumns tidy(const std::vector<std::string>& terms, StatusCounts& counts);

 private:
  /// A column for each term.
  using Matrix = std::vector<std::vector<double>>;

  void bound(std::span<const std::int64_t> lines);

  std::optional<double> level_;
  Matrix mean_, standard_error_, lower_, upper_;
  std::vector<double> rows_, noise_sd_, dof_, log_evidence_;
  std::vector<Status> statuses_;
};

}  // namespace manybayes::table
