#pragma once

#include <functional>

#include "bench/harness/settings.hpp"

namespace bench {

double wall_seconds(const std::function<void()>& work);

/// The best wall time of `work`, which runs once to warm its outputs, then at least three times and until `budget`
/// seconds are spent. It starts once this process's other thread pools have stopped spinning.
/// Work on a device must wait for it before returning.
double best_seconds(const std::function<void()>& work, double budget = settings().seconds);

}  // namespace bench
