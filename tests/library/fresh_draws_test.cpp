// Without a seed, no call repeats another's draws.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// A number from each call that draws.
Numbers one_of_each(const Context& context, std::optional<std::uint64_t> seed) {
  const Posterior linear(context, 1, unit_prior(1));
  const Posterior logistic(context, 1, Prior::logistic({.mean = {0}, .precision = {1}}));
  const Table query{.x = {1}};
  Numbers drawn(5);
  std::int64_t choice = 0;
  linear.sample({.coefficients = {drawn.data(), {1, 1, 1}}}, {.random = {.seed = seed}});
  linear.sample_predictions(query.queries(), {.y = {&drawn[1], {1, 1}}}, {.random = {.seed = seed}});
  linear.choose({.x = query.queries().x}, {{&choice, {1, 1}}, {&drawn[2], {1, 1}}}, {.random = {.seed = seed}});
  linear.choose_arms({.x = query.queries().x}, {{&choice, {1, 1}}, {&drawn[3], {1, 1}}}, {.random = {.seed = seed}});
  logistic.predict(query.queries(), {.mean = {&drawn[4], {1}}}, {.draws = 3, .seed = seed});
  return drawn;
}

class FreshDraws : public BackendTest {};
MANYBAYES_RUN_ON(FreshDraws, every_backend());

TEST_P(FreshDraws, EveryCallDrawsAnewUnlessItHasASeedWhichMayBeZero) {
  const Context checked = context().verifying();
  std::set<double> seen;
  for (int call = 0; call < 4; ++call) {
    for (const double value : one_of_each(checked, std::nullopt)) seen.insert(value);
  }
  EXPECT_EQ(seen.size(), 20);
  EXPECT_EQ(one_of_each(checked, 0), one_of_each(checked, 0));
  EXPECT_TRUE(verified(checked));
}

TEST(FreshDrawsAfterAFork, DifferBetweenParentAndChild) {
  const Context context = Context::reference();
  one_of_each(context, std::nullopt);  // Whatever state there might be exists before the fork.
  std::array<int, 2> ends = {};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const pid_t child = ::fork();
  ASSERT_GE(child, 0);
  const Numbers own = one_of_each(context, std::nullopt);
  const std::size_t bytes = own.size() * sizeof(double);
  if (child == 0) ::_exit(::write(ends[1], own.data(), bytes) > 0 ? 0 : 1);
  ::close(ends[1]);
  Numbers theirs(own.size());
  EXPECT_EQ(::read(ends[0], theirs.data(), bytes), bytes);
  ::close(ends[0]);
  ::waitpid(child, nullptr, 0);
  for (std::size_t i = 0; i < own.size(); ++i) EXPECT_NE(own[i], theirs[i]);
}

}  // namespace
}  // namespace manybayes::tests
