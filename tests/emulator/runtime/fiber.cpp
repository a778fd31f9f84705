#include "tests/emulator/runtime/fiber.hpp"

#include <boost/context/preallocated.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <memory>

namespace manybayes::emulator {

Fiber::Fiber() : identity_(checking_races() ? __tsan_get_current_fiber() : nullptr) {}

Fiber::Fiber(void (*body)()) : identity_(checking_races() ? __tsan_create_fiber(0) : nullptr) {
  namespace context = boost::context;
  context::protected_fixedsize_stack allocator(std::size_t{512} << 10);
  const context::stack_context stack = allocator.allocate();
  stack_bottom_ = static_cast<char*>(stack.sp) - stack.size;
  stack_bytes_ = stack.size;

  // Stacks that all began at the same place in a page would compete for a few sets of the cache.
  static std::size_t made = 0;
  const std::size_t stagger = made++ % 64 * 768;
  const context::preallocated place(static_cast<char*>(stack.sp) - stagger, stack.size - stagger, stack);
  suspended_ = context::fiber(std::allocator_arg, place, allocator, [this, body](context::fiber&& from) {
    arrive(std::move(from), nullptr);
    body();
    return context::fiber();
  });
}

}  // namespace manybayes::emulator
