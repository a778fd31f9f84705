// Every operation from many threads at once, on one context, under ThreadSanitizer.
#include <gtest/gtest.h>
#include <pthread.h>

#include <barrier>
#include <chrono>
#include <thread>
#include <vector>

#include "tests/resilience/operations.hpp"

namespace {

thread_local int pauses_left = 0;

}  // namespace

// ThreadSanitizer takes two calls for ordered if one ends before the other takes a lock that both use, as short calls
// on a busy machine would. So the linker sends the library's unlocking here, where the other threads get their turn.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);
extern "C" int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  const int result = __real_pthread_mutex_unlock(mutex);
  if (pauses_left > 0) {
    --pauses_left;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return result;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace manybayes::tests {
namespace {

/// Calls `work(thread, start)` on each of so many threads. `start()` returns when all have called it.
template <class Work>
void on_threads(int count, Work work) {
  std::barrier<> together(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back([&, thread] {
      work(thread, [&] {
        together.arrive_and_wait();
        pauses_left = 30;
      });
    });
  }
}

std::string outcome_of(const Operation& operation, const Inputs& in, Subjects& it, const std::function<void()>& start) {
  const Folder folder;
  Results out(in.setting, folder);
  start();
  operation.run(in, it, out);
  pauses_left = 0;
  return out.bits() + (operation.is(Operation::changes) ? it.bits() : "");
}

class Concurrently : public testing::TestWithParam<std::size_t> {};

INSTANTIATE_TEST_SUITE_P(, Concurrently, testing::Range<std::size_t>(0, platforms().size()),
                         [](const auto& chosen) { return platforms()[chosen.param].name; });

// In each round some threads make one const call on the same new models, while others each change their own.
TEST_P(Concurrently, ThreadsGetWhatOneAloneWould) {
  constexpr int readers = 3;
  constexpr int writers = 2;
  const Platform& platform = platforms()[GetParam()];
  const Context context = platform.make_context();
  for (const Setting& setting : platform.settings) {
    if (!setting.concurrent) continue;
    const Inputs in(setting, platform.make_context);
    std::vector<const Operation*> reading;
    std::vector<const Operation*> writing;
    for (const Operation& operation : operations()) {
      if (!operation.suits(setting) || (operation.is(Operation::searches) && !platform.routine)) continue;
      (operation.is(Operation::changes) ? writing : reading).push_back(&operation);
    }
    for (std::size_t round = 0; round < reading.size(); ++round) {
      const std::array chosen = {reading[round], writing[round % writing.size()]};
      std::array<std::string, 2> alone;
      for (std::size_t i = 0; i < chosen.size(); ++i) {
        Subjects it(chosen[i]->name, in, context);
        alone[i] = outcome_of(*chosen[i], in, it, [] {});
      }
      Subjects shared(chosen[0]->name, in, context);
      on_threads(readers + (round < writing.size() ? writers : 0), [&](int thread, const std::function<void()>& start) {
        const std::size_t role = thread < readers ? 0 : 1;
        std::optional<Subjects> own;
        if (role == 1) own.emplace(chosen[1]->name, in, context);
        EXPECT_TRUE(outcome_of(*chosen[role], in, own ? *own : shared, start) == alone[role])
            << chosen[role]->name << "; " << setting.name;
      });
    }
  }
  if (std::string_view(platform.name).starts_with("verifying")) {
    EXPECT_TRUE(context.verification().passed());
  }
}

// From 32,768 rows, the threads share each pass of one model's iteration.
TEST(ALongModelOfCounts, IsFittedAndUpdatedByTwoThreadsAsByOne) {
  const std::vector<double> x(33'000, 1);
  std::vector<double> y(x.size());
  for (std::size_t row = 0; row < y.size(); ++row) y[row] = static_cast<double>(row % 5);
  const auto bytes_with = [&](int threads) {
    Posterior posterior(Context::cpu({.threads = threads}), 1,
                        Prior::of_family({.family = Family::poisson, .mean = {0}, .covariance = {1}}));
    for (int call = 0; call < 2; ++call) posterior.update({.x = {x.data(), {x.size(), 1}}, .y = y});
    return posterior.to_bytes();
  };
  EXPECT_TRUE(bytes_with(2) == bytes_with(1));
}

// Two threads that share what they must not show that the sanitizer sees into the host layer and the CPU's kernels.
void race(const std::function<void(Posterior&, const Inputs&)>& call) {
  const Inputs in({}, [] { return Context::cpu(); });
  Posterior posterior = Posterior::from_bytes(in.make_context(), in.posterior_bytes);
  on_threads(2, [&](int /*thread*/, const std::function<void()>& start) {
    start();
    for (int repeat = 0; repeat < 1000; ++repeat) call(posterior, in);
  });
}

TEST(PlantedRace, InTheHostLayerIsCaught) {
  EXPECT_DEATH(
      race([](Posterior& shared, const Inputs& /*in*/) { shared.forget(1, {.ids = std::span<const std::int64_t>()}); }),
      "SUMMARY: ThreadSanitizer: data race.*Models");
}

TEST(PlantedRace, InACpuKernelIsCaught) {
  std::vector<double> shared_output(Setting().models * Setting().rows_each);
  EXPECT_DEATH(race([&](Posterior& posterior, const Inputs& in) { posterior.predict(in.queries, {shared_output}); }),
               "data race.*kernels::cpu");
}

}  // namespace
}  // namespace manybayes::tests
