// Learning a prior, once the arguments are checked. `call` names the public function, for error messages.
#pragma once

#include <string_view>

#include "host/models/models.hpp"
#include "host/pooling/messages.hpp"
#include "manybayes/pooling.hpp"

namespace manybayes::detail::pooling {

/// It leaves `far_models` empty.
PooledPrior learn_linear(Shards shards, const PoolOptions& options);

/// Of a prior that has been learned.
Screen screen_of(const Prior& prior);
/// Sets the evidence and the count of models to those of other shards.
void measure_evidence(PooledPrior& pooled, Shards shards);

/// For a family that iterates. `earlier` is the models' present prior. It leaves `far_models` empty.
PooledPrior learn_family(Shards shards, const Prior& earlier, const PoolOptions& options);

}  // namespace manybayes::detail::pooling
