#include "bench/harness/timing.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <limits>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

// OpenMP, OpenBLAS and oneTBB workers all spin for a while after their last task.
void wait_for_idle_threads() {
  constexpr std::chrono::milliseconds nap{5};
  constexpr std::clock_t idle_ticks = CLOCKS_PER_SEC / 2000;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(nap);
    if (std::clock() - before < idle_ticks) return;
  }
  throw std::runtime_error("idle threads keep spinning and would spoil the times; unset OMP_WAIT_POLICY");
}

}  // namespace

double wall_seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double best_seconds(const std::function<void()>& work, double budget) {
  const bool measuring = settings().shrink == 1;
  wait_for_idle_threads();
  work();
  double best = std::numeric_limits<double>::infinity();
  double spent = 0;
  for (int run = 0; measuring ? run < 3 || spent < budget : run < 1; ++run) {
    const double seconds = wall_seconds(work);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

}  // namespace bench
