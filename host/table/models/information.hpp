// How much a few rows say of a pooled prior's mean, beside all that it was learned from.
#pragma once

#include <cstdint>
#include <vector>

#include "host/table/models/state.hpp"

namespace manybayes::table {

/// The largest such share over the coefficients, of rows that are about to be added. It is near 1 for the first that
/// vary a feature. It costs what adding them does, and is 0 where their mere number calls for a cold search.
double information_share(const State& state, const Summary& rows);
double information_share(const State& state, const Posterior& sites);
double information_share(const State& state, const Rows& rows, std::int64_t models);
/// Of the models that are about to lose their rows. Ids that the state lacks are ignored.
double information_share(const State& state, std::vector<std::int64_t> ids);

}  // namespace manybayes::table
