// Lets a long call notice that it has been interrupted.
#include "kernels/interface/watch.hpp"

#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>
#include <utility>

#include "manybayes/interruption.hpp"

namespace manybayes {
namespace kernels {
namespace {

constexpr std::chrono::milliseconds asking_period{100};

thread_local Watch* watch_of_thread = nullptr;

// A few milliseconds of error buy a clock that is only a load from memory.
std::chrono::nanoseconds coarse_time() {
  timespec now = {};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

struct Watch {
  std::function<bool()> wanted;
  std::thread::id asker = std::this_thread::get_id();
  std::chrono::nanoseconds next_question = coarse_time() + asking_period;
  std::atomic<bool> stopping = false;
};

Watch* current_watch() { return watch_of_thread; }

Watched::Watched(Watch* watch) : outer_(std::exchange(watch_of_thread, watch)) {}

Watched::~Watched() { watch_of_thread = outer_; }

void stop_if_interrupted() {
  Watch* const watch = watch_of_thread;
  if (watch == nullptr) return;
  if (watch->stopping) throw Interrupted();
  if (watch->asker != std::this_thread::get_id() || coarse_time() < watch->next_question) return;

  const Watched unwatched(nullptr);  // The question may itself call the library.
  if (watch->wanted()) {
    watch->stopping = true;
    throw Interrupted();
  }
  watch->next_question = coarse_time() + asking_period;
}

}  // namespace kernels

struct Interruption::State {
  kernels::Watch watch;
  kernels::Watched watched{&watch};
};

Interruption::Interruption(std::function<bool()> wanted) : state_(new State{{std::move(wanted)}}) {}

Interruption::~Interruption() = default;

void Interruption::check() { kernels::stop_if_interrupted(); }

}  // namespace manybayes
