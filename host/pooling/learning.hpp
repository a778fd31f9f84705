// Learning a prior, once the arguments are checked. `call` names the public function, for error messages.
#pragma once

#include <string_view>

#include "host/models/models.hpp"
#include "host/pooling/messages.hpp"
#include "manybayes/pooling.hpp"

namespace manybayes::detail::pooling {

/// It leaves `far_models` empty.
PooledPrior learn_linear(Shards shards, const PoolOptions& options);

/// Of a prior that `learn_linear` gave.
Screen screen_of(const Prior& prior);
/// Sets the evidence and the count of models to those of other shards.
void measure_evidence(PooledPrior& pooled, Shards shards);

/// `summary` has absorbed the rows as if they were a linear model's, which is all that the whitening needs.
PooledPrior learn_logistic(std::string_view call, const Models& summary, const Rows& rows, const PoolOptions& options);

}  // namespace manybayes::detail::pooling
