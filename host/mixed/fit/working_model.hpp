// The linear mixed model that every family comes down to, solved at one point after another.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "host/mixed/fit/dense.hpp"
#include "host/mixed/fit/problem.hpp"
#include "host/mixed/fit/system.hpp"
#include "host/mixed/fit/whitening.hpp"

namespace manybayes::mixed {

/// A level's effects are `root * u`, where u is standard Normal in units of the noise. The system is in the u.
///
/// A *parameter* is an entry (i, j), with i >= j, of the e in `root * (1 + e)`. So it is relative to the point.
struct WorkingModel {
  struct Grouping {
    /// Where each level's effects begin in the system, and where they stand in a row.
    std::vector<std::int32_t> starts;
    std::int32_t offset = 0;
    Matrix whitening;
    Matrix root;
    /// Some column is zero or follows from the others.
    bool deficient = false;
  };
  struct Block {
    std::size_t grouping = 0;
    /// Among the grouping's effects, in `Point::axes` and in `Point::spreads`.
    Index first = 0, first_axis = 0, first_spread = 0;
    Index size = 0;
    /// Over the levels, the sums of u u' and of what the rows take from u's variance. They agree at the maximum.
    Matrix squares = {}, explained = {};
  };
  struct Parameter {
    std::size_t block = 0;
    Index i = 0, j = 0;
  };

  /// Throws `TableError` if it needs more memory than that, or if the rows are too few.
  WorkingModel(const Problem& given, double memory);
  WorkingModel(const WorkingModel&) = delete;
  WorkingModel& operator=(const WorkingModel&) = delete;

  /// Fills in the results below, and returns false if rounding forbids. The `whole` inverse is wanted for results,
  /// but `ml` searches with that of the effects alone.
  bool solve(const Point& point, bool whole = false);
  /// Where only the responses have changed, these two do the same without a new factor: the first for the solution and
  /// the likelihood, and then the second for its slope and curvature.
  void locate(const Point& point);
  void assess(const Point& point);

  [[nodiscard]] std::span<const double> precisions(const Point& point) const;
  /// Less the baseline.
  [[nodiscard]] std::span<const double> responses(const Point& point) const;
  /// The entry (i, j) of the sum of x x' over the levels, for each parameter.
  [[nodiscard]] Vector outer_products(const Vector& x) const;

  const Problem& problem;
  /// A row's own weight times its count, and its own response.
  std::vector<double> own_precisions, own_responses;
  double count = 0;
  std::optional<CommonColumns> common;
  std::vector<Grouping> groupings;
  std::vector<Block> blocks;
  std::vector<Parameter> parameters;
  System::Shape shape;
  SparseRows rows;
  std::optional<System> system;
  /// The common coefficients are solved for as changes from these, which are also the mean of their weak prior.
  Vector baseline;
  Matrix common_precision;
  /// For a family with no noise, each row's offset and baseline.
  std::vector<double> base;
  /// Of the noise.
  double freedom = 0;

  // At the latest point.
  Vector solution;
  /// Less the baseline.
  std::vector<double> fitted;
  /// The solution's square under its prior.
  double penalty = 0;
  double log_determinant = 0;
  double noise_variance = 1;
  /// Up to a constant, and restricted unless the method is `ml`.
  double log_likelihood = 0;
  /// The average of the observed and the expected information on the parameters.
  Matrix information;
  /// The slope of the logarithm of `noise_variance`.
  Vector noise_slope;

 private:
  void arrange(std::span<const double> shares);
  void check_memory(double needed, double memory, std::int32_t column, std::int32_t tail) const;
  void find_baseline(std::span<const double> shares);
  void turn_rows(const Point& point);
  void find_information(std::span<const double> weights);
  void sum_blocks();
};

}  // namespace manybayes::mixed
