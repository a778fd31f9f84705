#pragma once

#include <functional>
#include <vector>

#include "bench/harness/settings.hpp"

namespace bench {

double wall_seconds(const std::function<void()>& work);

/// The best wall time of `work`, which runs once to warm its outputs, then at least three times and until `budget`
/// seconds are spent. It starts once this process's other thread pools have stopped spinning.
/// Work on a device must wait for it before returning.
double best_seconds(const std::function<void()>& work, double budget = settings().seconds);

/// Calls the entrants, which must not throw. The first `best_seconds` of each waits for the others, and then their
/// works take turns over several rounds, so that a machine whose speed drifts treats them alike.
void take_turns(const std::vector<std::function<void()>>& entrants);

}  // namespace bench
