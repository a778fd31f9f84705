// The plain dense solution of a mixed model, to check the sparse one by.
#pragma once

#include "host/mixed/fit/working_model.hpp"
#include "manybayes/verification.hpp"

namespace manybayes::mixed {

/// The model must be solved at the point, with the whole inverse.
Verification verify_densely(const WorkingModel& model, const Point& point);

}  // namespace manybayes::mixed
