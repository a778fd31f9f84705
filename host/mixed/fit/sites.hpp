// The Normal observation that each row stands for, where that is not the row itself.
#pragma once

#include <vector>

#include "host/mixed/fit/covariances.hpp"

namespace manybayes::mixed {

/// Each level's noise variance has an inverse-gamma distribution, which is learned from all of them. It does not weigh
/// the rows: where noise follows the level, as in skewed data, that would pull every mean toward the quiet levels.
struct OwnNoise {
  /// From the residuals at the point.
  OwnNoise(const WorkingModel& model, const Point& point);

  /// For each level, and last for a new one: the scale of its variance, and the degrees of freedom of that.
  std::vector<double> variances, freedoms;
};

/// For each level that has its own noise, the covariance that a unit of that noise gives its u.
std::vector<double> noise_reaches(const WorkingModel& model);

class Sites {
 public:
  /// Gives the point its first ones.
  Sites(WorkingModel& model, Point& point);

  /// Is there anything to improve?
  [[nodiscard]] bool iterates() const;
  /// As `improve_covariances`.
  Progress improve(double tolerance);
  /// Leaves the point as results need it, and the model to be solved there if it returns true.
  bool conclude();

 private:
  Progress improve_outliers(double tolerance);
  Progress improve_bound();

  WorkingModel& model_;
  Point& point_;
  /// Of a whole step.
  double share_ = 1;
};

}  // namespace manybayes::mixed
