#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>

#include "bench/harness/timing.hpp"
#include "bench/harness/workload.hpp"

namespace bench {
namespace {

TEST(Agreement, IsRelativeAboveOneAndAbsoluteBelow) {
  const Answers expected = {{"mean", {0, 1000}}};
  EXPECT_NO_THROW(require_agreement({{"mean", {0.009, 1009}}}, expected, 0.01));
  EXPECT_THROW(require_agreement({{"mean", {0.011, 1000}}}, expected, 0.01), std::runtime_error);
  EXPECT_THROW(require_agreement({{"mean", {0, 1011}}}, expected, 0.01), std::runtime_error);
}

TEST(Agreement, RefusesMissingAnswersAndThoseThatAreNotFinite) {
  const Answers expected = {{"mean", {1, 2}}};
  EXPECT_THROW(require_agreement({}, expected, 1), std::runtime_error);
  EXPECT_THROW(require_agreement({{"mean", {1}}}, expected, 1), std::runtime_error);
  for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity()}) {
    const Answers answers = {{"mean", {1, bad}}};
    EXPECT_THROW(require_agreement(answers, answers, 1), std::runtime_error);
  }
}

TEST(Floor, IsTheSlowerOfMovingTheBytesAndDoingTheFlops) {
  // A model of 10 rows and 2 features: 30 numbers in, 6 + 2 out; 120 flops for the Gram, 9 to factor, 4 to solve.
  const Cost cost = fit_cost({100, 10, 2});
  EXPECT_DOUBLE_EQ(cost.floor_seconds({.bytes_per_second = 8, .flops_per_second = 1e9}), 3800);
  EXPECT_DOUBLE_EQ(cost.floor_seconds({.bytes_per_second = 1e9, .flops_per_second = 1}), 13300);
}

TEST(Turns, InterleaveTheRunsAndSpareTheOthersAFailure) {
  std::string events;
  const auto entrant = [&events](char name) {
    return [&events, name] {
      try {
        best_seconds([&] { events += name == '!' ? throw std::runtime_error("failed") : name; }, 0);
      } catch (const std::runtime_error&) {
        events += '!';
      }
    };
  };
  take_turns({entrant('a'), [&] { events += '-'; }, entrant('!'), entrant('b')});
  EXPECT_EQ(events, "-aabbabab!");  // Each starts with a run that is not timed.
}

Contender answering(const std::string& name, double mean) {
  return {name, [mean](const Table&) { return Outcome{.seconds = 1, .answers = {{"mean", {mean}}}}; }};
}

/// Google Benchmark can run only once in a process.
[[noreturn]] void run_and_exit(std::string filter) {
  std::string program = "harness_test";
  std::array arguments = {program.data(), filter.data()};
  std::exit(run_benchmarks(arguments.size(), arguments.data(), [] {
    const auto empty_table = [](Shape shape) { return Table{.shape = shape}; };
    const auto no_table = [](Shape) -> Table { throw std::bad_alloc(); };
    add_workload({"same", {1, 1, 1}, empty_table, {answering("ours", 1), answering("peer", 1)}});
    add_workload({"different", {1, 1, 1}, empty_table, {answering("ours", 1), answering("peer", 1.001)}});
    add_workload({"huge", {1, 1, 1}, no_table, {answering("ours", 1)}});
  }));
}

TEST(RunDeathTest, MakesOnlyTheSelectedTables) {
  EXPECT_EXIT(run_and_exit("--benchmark_filter=^same/"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(run_and_exit("--benchmark_filter=^huge/"), testing::ExitedWithCode(1), "bad_alloc");
}

TEST(RunDeathTest, FailsOnADisagreementAndNamesIt) {
  EXPECT_EXIT(run_and_exit("--benchmark_filter=^different/"), testing::ExitedWithCode(1),
              "different/1x1x1/peer: disagrees with ours: mean.0. is 1.001, against 1");
}

}  // namespace
}  // namespace bench
