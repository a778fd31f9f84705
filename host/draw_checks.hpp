// What the calls that sample and those that choose both need.
#pragma once

#include "host/array_checks.hpp"
#include "host/as_of.hpp"
#include "manybayes/sampling.hpp"

namespace manybayes::detail {

/// Checks the ids that a call may name in place of all the models, and returns the axis that they make.
inline Axis check_named_models(const Callee& callee, const char* name, const View<const Index, 1>& ids,
                               const char* unit, const char* authority) {
  if (!ids.given()) return {callee.models, unit, "the number of models is"};
  const Axis axis{ids.shape[0], unit, authority};
  check_if_given(callee, name, ids, {axis});
  check_ids(callee, ids, axis, -1);
  return axis;
}

inline void check_offsets_of_logits(const Callee& callee, const View<const Real, 1>& offsets, const Axis& rows) {
  if (offsets.given() && callee.family != Family::logistic) {
    misuse(callee.call, "logit_offsets were given, but the models are not logistic");
  }
  check_if_given(callee, "logit_offsets", offsets, {rows});
}

/// Aged copies have other ids, but must keep the streams of their models.
inline Randomness with_true_streams(Randomness random, const AsOf& models) {
  if (!random.streams.given()) random.streams = models.true_ids();
  return random;
}

}  // namespace manybayes::detail
