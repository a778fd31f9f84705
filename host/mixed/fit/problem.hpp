// A mixed model as numbers: what is fitted, and the point at which the search for its variances ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "manybayes/family.hpp"
#include "manybayes/pooling.hpp"

namespace manybayes::mixed {

/// Each row's columns rise.
struct SparseRows {
  std::vector<std::int64_t> starts = {0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  [[nodiscard]] std::int64_t rows() const { return std::ssize(starts) - 1; }
  void add(std::int32_t column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { starts.push_back(std::ssize(columns)); }
};

struct Problem {
  struct Grouping {
    std::string name;
    std::int32_t levels = 0;
    /// The effects of one level, and how they fall into independent blocks.
    std::int32_t width = 0;
    std::vector<std::int32_t> blocks = {};
    /// For each row, its level and `width` values.
    std::vector<std::int32_t> level = {};
    std::vector<double> values = {};
  };

  Family family = Family::gaussian;
  PoolMethod method = PoolMethod::bayes;
  std::int32_t common_width = 0;
  SparseRows common = {};
  std::vector<Grouping> groupings = {};
  /// The grouping whose levels each have their own noise.
  std::optional<std::size_t> noisy = {};

  /// As in `RowSet`, which must outlive the problem.
  std::span<const double> y = {}, weights = {}, counts = {}, offsets = {};
  double log_weights = 0;

  [[nodiscard]] bool has_noise() const { return facts_of(family).outcome == Outcome::number; }
};

/// With its problem, this determines every result. Model files hold it.
struct Point {
  /// For each block in turn, in whitened columns and in units of the noise: the principal axes of its covariance,
  /// one after another, and the standard deviation along each.
  std::vector<double> axes = {};
  std::vector<double> spreads = {};
  /// Each row stands for a Normal observation with this precision and this value. Left empty, they are the row's own.
  std::vector<double> precisions = {};
  std::vector<double> responses = {};
  /// Without noise, for each principal direction of the doubt in the covariances: how far one standard error of it
  /// moves the whitened common coefficients.
  std::vector<double> shifts = {};
  /// Zero has it estimated from the residuals.
  double noise_variance = 0;
  /// Of a negative binomial.
  double dispersion = 1;
  double steps = 0;
  /// 1 or 0.
  double converged = 0;
};

}  // namespace manybayes::mixed
