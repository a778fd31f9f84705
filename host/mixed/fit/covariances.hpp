// Steps toward the groupings' covariances, while the rows' precisions and responses stay as they are.
#pragma once

#include "host/mixed/fit/working_model.hpp"

namespace manybayes::mixed {

/// How a step of the search went.
struct Progress {
  /// What was left to gain before it, in the logarithm of the likelihood.
  double gain = 0;
  /// It found no better point, although it should have.
  bool stalled = false;
};

/// Independent effects, each about as large as the noise.
void start_covariances(const WorkingModel& model, Point& point);

/// The model must be solved at the point, and is again afterwards. Nothing is done for a gain below the tolerance.
Progress improve_covariances(WorkingModel& model, Point& point, double tolerance);

/// Points that lie a little way along each principal direction of the doubt in the covariances, with how many standard
/// errors that is. They have only their axes and spreads.
std::vector<std::pair<Point, double>> neighbours(const WorkingModel& model, const Point& point);

/// The covariance of the parameters' estimates.
Matrix doubt_in_covariances(const WorkingModel& model, const Point& point);

}  // namespace manybayes::mixed
