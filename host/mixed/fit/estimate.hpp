// A fitted mixed model, and what it says of any linear combination of its coefficients.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "host/mixed/fit/problem.hpp"
#include "manybayes/table_reader.hpp"
#include "manybayes/verification.hpp"

namespace manybayes::mixed {

struct Weight {
  static constexpr std::int32_t common = -1;

  /// A grouping's place, or `common`.
  std::int32_t grouping = common;
  /// Any that the grouping lacks is a new one, drawn from its population.
  std::int32_t level = 0;
  std::int32_t column = 0;
  double value = 0;
};

/// In rising order of grouping, level and column, with none twice.
using Combination = std::vector<Weight>;

struct Moments {
  double mean = 0;
  double variance = 0;
  /// The part of that from new levels.
  double unseen = 0;
  /// It does not vary what the rows never did.
  bool determined = true;
  /// How the variance changes with each of the covariances' parameters. Empty if it hardly does.
  std::vector<double> slopes = {};
};

/// The noise of a row with the weight 1.
struct Noise {
  double variance = 0;
  /// Of a level's own variance, given its population.
  double freedom = 0;
};

class Estimate {
 public:
  /// What one thread's calls reuse.
  struct Scratch {
    std::vector<double> zeros;
    SparseRows given, encoded;
    std::vector<std::pair<std::int32_t, double>> vector;
  };

  /// Searches for the point, unless it is given. Throws `TableError` if the rows determine none, or if the model needs
  /// more bytes than `memory`.
  Estimate(Problem problem, std::optional<Point> point, double memory, const TableListener& listener);
  Estimate(const Estimate&) = delete;
  Estimate& operator=(const Estimate&) = delete;
  ~Estimate();

  [[nodiscard]] const Problem& problem() const;
  [[nodiscard]] const Point& point() const;
  /// The common columns that follow from earlier ones, and the same for a grouping's columns.
  [[nodiscard]] const std::vector<std::int32_t>& idle() const;
  [[nodiscard]] bool is_deficient(std::size_t grouping) const;
  /// NaN but for `ml` and `reml`.
  [[nodiscard]] double log_likelihood() const;
  /// Between two of a grouping's effects.
  [[nodiscard]] double covariance(std::size_t grouping, std::int32_t first, std::int32_t second) const;
  /// Of a negative binomial or a Student-t.
  [[nodiscard]] double dispersion() const;
  /// For a level of `Problem::noisy`, which may be a new one.
  [[nodiscard]] Noise noise(std::int32_t level) const;

  /// The `slopes` of the levels that were seen cost a solve with the whole system, so only `thorough` has them.
  /// So it is with what own noise and the doubt in the spreads add to a combination of common terms alone.
  [[nodiscard]] Moments moments(const Combination& combination, Scratch& scratch, bool thorough = false) const;
  /// Satterthwaite's degrees of freedom, for a variance that has these moments' and perhaps some noise.
  [[nodiscard]] double freedom(const Moments& moments, double variance) const;

  /// Solves the model again by the plain dense formulas. Throws `TableError` if it is too large for those.
  [[nodiscard]] Verification verify() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace manybayes::mixed
