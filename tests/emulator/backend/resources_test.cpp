// Promises of the CUDA backend that only the emulator can check: it counts calls, and makes them fail.
#include <gtest/gtest.h>

#include <functional>
#include <optional>

#include "manybayes/manybayes.hpp"
#include "tests/emulator/backend/device_rows.hpp"
#include "tests/emulator/control.hpp"

namespace manybayes::tests {
namespace {

using emulator::Counters;
using emulator::counters;

constexpr std::int64_t models = 3;

std::vector<double> row_counts(const Posterior& posterior) {
  std::vector<double> rows(posterior.models());
  posterior.describe({.rows = rows});
  return rows;
}

/// Runs `scenario` once for each call that it makes to the runtime or a library, with that call failing.
void with_each_call_failing(const std::function<void()>& scenario) {
  scenario();  // Whatever is done once for the process is now done.
  const Counters before = counters();
  scenario();
  const std::int64_t calls = counters().calls - before.calls;
  int failures = 0;
  for (std::int64_t nth = 1; nth <= calls; ++nth) {
    SCOPED_TRACE(testing::Message() << "call " << nth << " of " << calls << " fails");
    emulator::fail_calls_when([left = nth]() mutable { return --left == 0; });
    try {
      scenario();
    } catch (const DeviceError&) {
      ++failures;
    }
    emulator::fail_calls_when(nullptr);
    ASSERT_EQ(counters().live_resources, before.live_resources);
  }
  // The rest are made by destructors, or have a second way to their goal.
  EXPECT_GT(failures, calls * 3 / 4);
}

TEST(EmulatedFailures, NoFailedCallLeaks) {
  for (const std::int64_t features : {3, 129}) {
    const RandomRows<double> rows(1, features == 3 ? 8 : 64, features);
    with_each_call_failing([&] {
      Summary summary(Context::cuda({.staging_bytes = 1 << 16}), 1, features);
      summary.update(rows.by_id(Memory::host));
      if (features != 3) return;
      summary.update(rows.by_id(Memory::device));
      Posterior posterior = summary.condition(unit_prior(features));
      std::vector<double> means(8);
      posterior.predict({.x = rows.uniform(Memory::host).x}, {.mean = means});
      posterior.add_models(100);
      row_counts(posterior);
    });
  }
}

TEST(EmulatedFailures, AFailedUpdateChangesNothingOrElseTheModelsRefuseToAnswer) {
  const RandomRows<double> rows(models, 40, 3);
  for (const Memory memory : {Memory::host, Memory::device}) {
    bool failed = true;
    for (std::int64_t nth = 1; failed; ++nth) {
      SCOPED_TRACE(testing::Message() << "call " << nth << " fails");
      Posterior posterior(Context::cuda({.staging_bytes = 1024}), models, unit_prior(3));
      const std::int64_t calls = counters().calls;
      emulator::fail_calls_when([left = nth]() mutable { return --left == 0; });
      double expected = 40;
      try {
        posterior.update(rows.by_id(memory));
      } catch (const DeviceError&) {
        expected = 0;
      }
      emulator::fail_calls_when(nullptr);
      failed = counters().calls - calls >= nth;
      try {
        EXPECT_EQ(row_counts(posterior), std::vector(models, expected));
      } catch (const std::exception&) {
        EXPECT_EQ(expected, 0);
        posterior.fit(rows.by_id(memory));
        EXPECT_EQ(row_counts(posterior), std::vector(models, 40.0));
      }
    }
  }
}

TEST(EmulatedMemory, RowsOnTheHostMayExceedIt) {
  const RandomRows<float> rows(models, 20000, 4);
  const std::int64_t whole_memory = emulator::set_device_memory(counters().device_bytes + (512 << 10));
  std::optional<std::vector<double>> counts;
  EXPECT_NO_THROW({
    Posterior posterior(Context::cuda({.staging_bytes = 32 << 10}), models, unit_prior(4));
    posterior.fit(rows.uniform(Memory::host));  // 1.2 MB.
    counts = row_counts(posterior);
  });
  emulator::set_device_memory(whole_memory);
  EXPECT_EQ(counts, std::vector(models, 20000.0));
}

TEST(EmulatedWaits, WarmCallsOnDeviceDataNeitherWaitNorAllocate) {
  for (const std::int64_t features : {3, 20, 70}) {
    const std::int64_t rows_each = features + 5;
    const RandomRows<double> rows(models, rows_each, features);
    const conformance::DeviceVector<double> results(models * rows_each);
    Posterior posterior(Context::cuda(), models, unit_prior(features));
    const auto calls = [&] {
      posterior.fit(rows.uniform(Memory::device));
      posterior.update(rows.by_id(Memory::device));
      posterior.describe({.mean = {results.data(), {models, features}, Memory::device}});
      posterior.predict({.x = rows.by_id(Memory::device).x, .groups = rows.by_id(Memory::device).groups},
                        {.variance = {results.data(), {models * rows_each}, Memory::device}});
    };
    calls();
    const Counters warm = counters();
    calls();
    EXPECT_GT(counters().launches, warm.launches);
    EXPECT_EQ(counters().allocations, warm.allocations) << features << " features";
    EXPECT_EQ(counters().waits, warm.waits) << features << " features";
    posterior.context().wait();
  }
}

}  // namespace
}  // namespace manybayes::tests
