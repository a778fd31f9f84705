// The Normal observation that each row stands for, where that is not the row itself.
#pragma once

#include <vector>

#include "host/mixed/fit/covariances.hpp"

namespace manybayes::mixed {

/// Each level's noise variance has an inverse-gamma distribution, which is learned from all of them.
struct OwnNoise {
  /// From the residuals at the point.
  OwnNoise(const WorkingModel& model, const Point& point);

  /// For each level, and last for a new one: the scale of its variance, and the degrees of freedom of that.
  std::vector<double> variances, freedoms;
  /// What each level's sum of squares is raised by, when its rows are weighed.
  std::vector<double> paddings;
};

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
  Progress improve_own_noise(double tolerance);
  Progress improve_outliers(double tolerance);
  Progress improve_bound();
  Progress move_to(std::vector<double> precisions, double padding, double gain, double tolerance);

  WorkingModel& model_;
  Point& point_;
  /// Of a whole step.
  double share_ = 1;
};

}  // namespace manybayes::mixed
