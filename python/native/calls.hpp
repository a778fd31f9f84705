// Runs the library without the GIL, while Python's threads, signals and forks go on around it.
#pragma once

#include <nanobind/nanobind.h>

#include <condition_variable>
#include <initializer_list>
#include <mutex>
#include <span>
#include <thread>

#include "manybayes/interruption.hpp"

namespace manybayes::python {

namespace nb = nanobind;

/// What a call does with one of the library's objects.
struct Use {
  nb::handle object;
  bool changes;
};

template <class T>
Use reading(const T& object) {
  return {nb::find(object), false};
}

template <class T>
Use changing(T& object) {
  return {nb::find(object), true};
}

/// A call's right to its objects. Calls that only read one share it, and the rest go in the order that they came.
///
/// All turns stand in one queue, which the GIL guards. So a call takes its objects together and cannot deadlock with
/// another, and a fork, which holds the GIL, never finds the queue half changed.
class Turn {
 public:
  /// Waits without the GIL. Throws on Ctrl-C, and if the wait could never end.
  explicit Turn(std::span<const Use> uses);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  /// In a forked child, drops the turns of the threads that were left behind.
  static void forget_other_threads();

 private:
  [[nodiscard]] bool must_wait() const;
  [[nodiscard]] bool clashes_with(const Turn& other) const;
  void sleep();
  void leave();

  std::span<const Use> uses_;
  std::thread::id thread_ = std::this_thread::get_id();
  bool running_ = false;

  std::mutex mutex_;
  std::condition_variable wakeup_;
  bool woken_ = false;
};

/// With the GIL: runs Python's handlers of any signals that have come, and throws what they raise.
void answer_signals();

/// Without the GIL: the same, but what they raise is left set, and the result says whether there is any.
bool signal_raised();

/// Calls `look` when its turn comes, and keeps the GIL.
auto glance(const Use& use, const auto& look) {
  const Turn turn({&use, 1});
  return look();
}

/// Calls `work`, which must not touch Python, when its turn comes.
template <class Work>
auto run(std::initializer_list<Use> uses, const Work& work) {
  const Turn turn({uses.begin(), uses.size()});
  const nb::gil_scoped_release unlocked;
  const Interruption interruption(signal_raised);
  return work();
}

}  // namespace manybayes::python
