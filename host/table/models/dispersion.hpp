// What becomes of a learned dispersion when models are merged, or lose rows. Sites say nothing of it, so all that is
// left of the rows that taught it is one estimate and its error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "host/table/models/state.hpp"

namespace manybayes::table {

/// The prior that more rows stand behind, with both sides' word on the dispersion. There will be so many `models`.
/// Throws if only the rows of both together could tell it.
Prior merged_prior(const State& ours, const State& theirs, std::int64_t models);

/// Throws if the dispersion rests on the models `ids`, which are to go. Ids that the state lacks are ignored.
void check_dispersion_without(const State& state, std::span<const std::int64_t> ids);

struct StandingDispersion {
  double value;
  /// The standard deviation of the change in its logarithm, if the new rows are like the others.
  double chance_move;
};

/// Before the models `ids` get so many `rows` in place of their own. If those will be most of the rows, they learn the
/// dispersion alone. Otherwise they must bear it out, and this returns what `check_borne_out` needs. Throws if they can
/// do neither, as in a shard, which keeps its prior.
std::optional<StandingDispersion> prepare_dispersion(State& state, std::span<const std::int64_t> ids, std::int64_t rows,
                                                     bool keep_prior);

/// Afterwards. Throws if the rows moved it more than chance would: either they are unusual, or those that went were.
void check_borne_out(const State& state, const StandingDispersion& before);

}  // namespace manybayes::table
