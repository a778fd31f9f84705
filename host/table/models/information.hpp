// How much a few rows say of a pooled prior's mean, beside all that it was learned from.
#pragma once

#include <cstdint>
#include <vector>

#include "host/table/models/state.hpp"

namespace manybayes::table {

/// The largest such share over the coefficients, for any family. Each of the `alone` has had only some of those rows,
/// under a prior with these `variances`. It is near 1 for the first rows that vary a feature.
double information_share(const Population& population, const std::vector<double>& variances, const Posterior& alone);

/// Of rows that are about to be added. It costs what merging them does, and is 0 where their mere number calls for a
/// cold search.
double information_share(const State& state, const Summary& rows);
/// Of the models that are about to lose their rows. Ids that the state lacks are ignored.
double information_share(const State& state, std::vector<std::int64_t> ids);

}  // namespace manybayes::table
