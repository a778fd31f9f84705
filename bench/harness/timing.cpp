#include "bench/harness/timing.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <exception>
#include <limits>
#include <stdexcept>
#include <thread>
#include <utility>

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

struct Timed {
  const std::function<void()>* work;
  double budget;
  double best = std::numeric_limits<double>::infinity();
  double spent = 0;
  int runs = 0;
  std::exception_ptr failure = nullptr;

  /// Runs until it has had that many `rounds`ths of its budget and of its three runs.
  void catch_up(int round, int rounds) {
    const auto behind = [&] { return runs * rounds < 3 * round || spent * rounds < budget * round; };
    if (failure || !behind()) return;
    try {
      wait_for_idle_threads();
      if (runs == 0) (*work)();
      do {
        const double seconds = wall_seconds(*work);
        best = std::min(best, seconds);
        spent += seconds;
        ++runs;
      } while (settings().shrink == 1 && behind());
    } catch (...) {
      failure = std::current_exception();
    }
  }
};

void time_in_rounds(const std::vector<Timed*>& all) {
  const int rounds = all.size() > 1 && settings().shrink == 1 ? 4 : 1;
  for (int round = 1; round <= rounds; ++round) {
    for (Timed* const timed : all) timed->catch_up(round, rounds);
  }
}

struct Heat;
/// Set while an entrant is setting up.
Heat* heat = nullptr;

/// Each entrant's `best_seconds` starts the next entrant, so that all are set up at once when the last times them.
struct Heat {
  const std::vector<std::function<void()>>& entrants;
  std::size_t started = 0;
  std::vector<Timed*> timed = {};

  void start_the_rest() {
    while (started < entrants.size()) {
      heat = this;
      entrants[started++]();
      heat = nullptr;
    }
    time_in_rounds(std::exchange(timed, {}));
  }
};

}  // namespace

double wall_seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double best_seconds(const std::function<void()>& work, double budget) {
  Timed timed{&work, budget};
  if (heat == nullptr) {
    time_in_rounds({&timed});
  } else {
    Heat& own = *std::exchange(heat, nullptr);  // A second call from the same entrant is timed by itself.
    own.timed.push_back(&timed);
    own.start_the_rest();
  }
  if (timed.failure) std::rethrow_exception(timed.failure);
  return timed.best;
}

void take_turns(const std::vector<std::function<void()>>& entrants) { Heat{entrants}.start_the_rest(); }

}  // namespace bench
