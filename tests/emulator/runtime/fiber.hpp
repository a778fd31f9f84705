#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <utility>

#include "tests/emulator/runtime/sanitizers.hpp"

namespace manybayes::emulator {

/// A stack that control can be handed to. ThreadSanitizer sees each as a thread, and a switch as no synchronisation.
class Fiber {
 public:
  /// The calling host thread.
  Fiber();
  /// Runs `body`, which never returns, from the first switch to it.
  explicit Fiber(void (*body)());

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Leaves this fiber, which must be the one that is running.
  void switch_to(Fiber& next) {
    void* fake_stack = nullptr;
    next.resumed_by_ = this;
    if (checking_addresses()) __sanitizer_start_switch_fiber(&fake_stack, next.stack_bottom_, next.stack_bytes_);
    next.impersonate();
    arrive(std::move(next.suspended_).resume(), fake_stack);
  }

  /// Makes ThreadSanitizer put what follows down to this fiber, without a change of stack.
  void impersonate() const {
    constexpr unsigned without_synchronising = 1;
    if (checking_races()) __tsan_switch_to_fiber(identity_, without_synchronising);
  }

 private:
  void arrive(boost::context::fiber&& from, void* fake_stack) {
    resumed_by_->suspended_.swap(from);
    if (checking_addresses()) {
      __sanitizer_finish_switch_fiber(fake_stack, &resumed_by_->stack_bottom_, &resumed_by_->stack_bytes_);
    }
  }

  boost::context::fiber suspended_;
  Fiber* resumed_by_ = nullptr;
  const void* stack_bottom_ = nullptr;
  std::size_t stack_bytes_ = 0;
  void* identity_ = nullptr;
};

}  // namespace manybayes::emulator
