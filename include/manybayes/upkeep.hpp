// The options for forgetting and merging.
#pragma once

#include "manybayes/view.hpp"

namespace manybayes {

struct ForgetOptions {
  /// The models that forget, each named once, in place of all.
  View<const Index, 1> ids = {};
};

struct MergeOptions {
  /// Model i of the others goes into model `into[i]`, or nowhere if that is -1. Several may go into one.
  /// Left out, it goes into model i.
  View<const Index, 1> into = {};
  /// For posteriors, as in `UpdateOptions`.
  bool laplace = false;
};

}  // namespace manybayes
