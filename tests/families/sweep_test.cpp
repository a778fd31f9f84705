// Seeded random models and forecasts, far from the usual ones. Each must converge, and match the reference.
#include <cmath>
#include <random>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

class Sweep : public testing::Test {
 protected:
  [[nodiscard]] static int cases(int usually) { return huge_tests_are_wanted() ? 20 * usually : usually; }

  // So that a case can be repeated by its number.
  void start(int number) { random_.seed(number); }
  double between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }
  double of_any_size(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }
  std::int64_t up_to(double most) { return static_cast<std::int64_t>(of_any_size(1, most + 1)); }

 private:
  std::mt19937_64 random_;
};

// Of the table's rows, under the only model: those that are over two scales from it.
double share_of_outliers(const Posterior& posterior, Table table) {
  table.ids.assign(table.size(), 0);
  const Numbers means = predict(posterior, table).mean;
  const double scale = posterior.default_prior().dispersion().value_or(nan);
  double outliers = 0;
  for (std::int64_t row = 0; row < table.size(); ++row)
    outliers += std::abs(table.y[row] - means[row]) > 2 * scale ? table.counts[row] : 0;
  return outliers / std::accumulate(table.counts.begin(), table.counts.end(), 0.0);
}

TEST_F(Sweep, FitsUpdatesAndMerges) {
  for (int number = 0; number < cases(120); ++number) {
    start(number);
    const Family family = iterated_families.at(number % 4);
    const UpdateOptions how{.laplace = number / 4 % 3 == 2};
    const std::int64_t width = up_to(5);
    const double dispersion = of_any_size(1e-3, 20);
    const double variance = of_any_size(1e-3, 1e3);
    Population population{Numbers(width), Numbers(width, between(0, 1.5)), inf, family, dispersion};
    population.mean[0] = between(-6, 6);
    Table table = population.draw({up_to(40), up_to(40)}, number);
    const double most = of_any_size(1, 1e6);
    for (std::int64_t row = 0; row < table.size() && number % 5 == 0; ++row)
      table.counts.push_back(of_any_size(0.1, most));

    const Context verifying = Context::cpu({.threads = 1}).verifying();
    Posterior posterior(verifying, 1, family_prior(family, width, variance, between(-1, 1), dispersion));
    Posterior other = posterior.copy_to(verifying);
    posterior.fit(table.of_model(0).rows(), how);
    other.fit(table.of_model(1).rows(), how);
    posterior.update(table.of_model(1).rows(), how);
    other.merge(posterior, {.laplace = how.laplace});
    SCOPED_TRACE(testing::Message() << "case " << number << ": " << family << (how.laplace ? " by Laplace, " : ", ")
                                    << width << " features, " << table.size() << " rows, variance " << variance
                                    << ", dispersion " << dispersion << ", intercept " << population.mean[0]);
    table.counts.resize(table.size(), 1);
    for (const Posterior* each : {&posterior, &other}) {
      for (std::int64_t row = 0; row < table.size() && each == &other; ++row) table.counts[row] *= 1 + table.ids[row];
      const Status status = describe(*each).status[0];
      const bool may_be_outvoted = family == Family::student_t && share_of_outliers(*each, table) > 0.4;
      EXPECT_TRUE(status == Status::ok || (may_be_outvoted && status == Status::not_converged)) << to_string(status);
    }
    EXPECT_TRUE(verified(verifying));
  }
}

TEST_F(Sweep, Forecasts) {
  for (int number = 0; number < cases(60); ++number) {
    start(number);
    const Family family = iterated_families.at(1 + number % 3);
    const double dispersion = of_any_size(1e-6, 50);
    const double mean = std::log(of_any_size(1e-6, 1e9));
    const double sd = of_any_size(1e-3, 10);
    const double outcome = mean + between(-4, 4) * std::hypot(sd, std::min(dispersion, 1.0));
    const double y = family == Family::student_t ? outcome : std::floor(std::exp(std::min(outcome, 34.0)));
    const double tail = of_any_size(1e-6, 0.5);
    const double level = number % 2 == 0 ? tail : 1 - tail;

    const Context verifying = Context::cpu({.threads = 1}).verifying();
    const Posterior posterior(verifying, 1, family_prior(family, 1, 1, 0, dispersion));
    const Table query{.x = {sd}, .y = {y}, .logit_offsets = {mean}};
    Queries queries = query.queries();
    queries.thresholds = query.y;
    std::vector<Numbers> out(2, Numbers(1));
    posterior.predict(queries, {.log_density = out[0], .exceedance = out[1]});
    queries.y = queries.thresholds = {};
    posterior.decide(queries, {Loss::Kind::absolute, 1 - level, level}, {out[0], out[1]});
    EXPECT_TRUE(verified(verifying)) << "case " << number << ": " << family << ", " << mean << " +- " << sd
                                     << ", dispersion " << dispersion << ", y " << y << ", quantile " << level;
  }
}

}  // namespace
}  // namespace manybayes::tests
