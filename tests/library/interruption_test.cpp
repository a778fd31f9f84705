#include "manybayes/interruption.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Interruptions : public BackendTest {
 protected:
  static void wait_until_it_asks() { std::this_thread::sleep_for(std::chrono::milliseconds(120)); }

  const Table table = generate({.features = 3, .lengths = Integers(2000, 20)});
};
MANYBAYES_RUN_ON(Interruptions, {"reference", "cpu"});

TEST_P(Interruptions, AreAskedOnTheirOwnThreadAndChangeNoBitUnlessWanted) {
  const Described expected = describe(fitted(context(), 2000, unit_prior(3), table));
  int questions = 0;
  const Interruption interruption([&questions, asker = std::this_thread::get_id()] {
    ++questions;
    return std::this_thread::get_id() != asker;
  });
  wait_until_it_asks();
  EXPECT_TRUE(identical(describe(fitted(context(), 2000, unit_prior(3), table)), expected));
  EXPECT_GT(questions, 0);
}

TEST_P(Interruptions, LeaveModelsWholeOrRefusingUntilTheNextFit) {
  Posterior posterior = fitted(context(), 2000, unit_prior(3), table);
  const Described expected = describe(posterior);
  {
    const Interruption interruption([] { return true; });
    wait_until_it_asks();
    std::thread([&] { EXPECT_TRUE(identical(describe(posterior), expected)); }).join();
    EXPECT_THROW(describe(posterior), Interrupted);
    EXPECT_THROW((void)posterior.to_bytes(), Interrupted);
  }
  EXPECT_TRUE(identical(describe(posterior), expected));
  {
    const Interruption interruption([] { return true; });
    wait_until_it_asks();
    EXPECT_THROW(posterior.update(table.rows()), Interrupted);
  }
  EXPECT_THROW(describe(posterior), std::runtime_error);
  posterior.fit(table.rows());
  EXPECT_TRUE(identical(describe(posterior), expected));
}

}  // namespace
}  // namespace manybayes::tests
