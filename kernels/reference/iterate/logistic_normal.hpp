// The chance of a one, when the logit is Normal.
#pragma once

#include "kernels/reference/wide.hpp"

namespace manybayes::kernels::reference {

/// The moments of p = sigmoid(logit).
struct Chance {
  Wide of_one = undefined;
  Wide of_zero = undefined;
  Wide epistemic = undefined;  ///< Var p
  Wide aleatoric = undefined;  ///< E p (1 - p)
  Wide log_of_one = undefined;
  Wide log_of_zero = undefined;
};

Wide sigmoid(Wide logit);
Wide log_sigmoid(Wide logit);

/// For a logit that is Normal.
Chance averaged_chance(Wide mean, Wide sd);
/// For a logit that is `mean + sd * z`, where z is any one of `normals`.
Chance sampled_chance(Wide mean, Wide sd, const Vector& normals);

}  // namespace manybayes::kernels::reference
