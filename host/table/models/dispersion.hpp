// What becomes of a learned dispersion when models are merged, or lose rows. Sites say nothing of it, so all that is
// left of the rows that taught it is one estimate and its error.
#pragma once

#include <cstdint>
#include <span>

#include "host/table/models/state.hpp"

namespace manybayes::table {

/// The prior that more rows stand behind, with both sides' word on the dispersion. There will be so many `models`.
/// Throws if only the rows of both together could tell it.
Prior merged_prior(const State& ours, const State& theirs, std::int64_t models);

/// Throws if the dispersion rests on the models `ids`, which are to go. Ids that the state lacks are ignored.
void check_dispersion_without(const State& state, std::span<const std::int64_t> ids);

/// Before the models `ids` get so many `rows` in place of their own: returns whether those must teach the dispersion
/// afresh. Throws if they must but cannot, as in a shard, which keeps its prior.
bool must_relearn_dispersion(const State& state, std::span<const std::int64_t> ids, std::int64_t rows, bool keep_prior);

/// The next rows then learn it alone.
void forget_dispersion(State& state);

}  // namespace manybayes::table
