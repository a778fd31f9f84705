// Predictions, decisions and draws of counts and of heavy-tailed numbers.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/draws.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// One query, whose x'w is N(mean, sd^2).
struct Outlook {
  Family family;
  double mean;
  double sd;
  double dispersion = usual_dispersion;

  [[nodiscard]] Posterior posterior(const Context& context) const {
    return {context, 1, family_prior(family, 1, 1, 0, dispersion)};
  }
  [[nodiscard]] Table query() const { return {.x = {sd}, .logit_offsets = {mean}}; }

  [[nodiscard]] double density(double y) const {
    return normal_average(mean, sd, [&](double t) { return std::exp(log_likelihood(family, y, t, dispersion)); });
  }
  // P(Y <= k), for each count k below `end`.
  [[nodiscard]] Numbers distribution(int end) const {
    Numbers sums;
    for (int k = 0; k < end; ++k) sums.push_back((k > 0 ? sums.back() : 0) + density(k));
    return sums;
  }
  // The same for a number.
  [[nodiscard]] double below(double y) const {
    return normal_average(mean, sd, [&](double predictor) {
      const double t = (y - predictor) / dispersion;
      return 0.5 + t * (t * t + 6) / (2 * std::pow(t * t + 4, 1.5));
    });
  }
};

std::ostream& operator<<(std::ostream& out, const Outlook& outlook) {
  return out << outlook.family << ", " << outlook.mean << " +- " << outlook.sd << ", dispersion " << outlook.dispersion;
}

struct Foreseen {
  double mean, variance, epistemic, aleatoric, lower, upper, log_density, quantile, exceedance, decision, cost;
  Status status;
};

// The exceedance is that of y. The decision's loss is least at the same quantile.
Foreseen foresee(const Posterior& posterior, const Table& query, double y, double quantile) {
  Foreseen out{};
  const auto one = [](double& number) { return View<Real, 1>(&number, {1}); };
  Queries queries = query.queries();
  posterior.decide(queries, {Loss::Kind::absolute, 1 - quantile, quantile}, {one(out.decision), one(out.cost)});
  queries.y = queries.thresholds = {&y, {1}};
  posterior.predict(queries,
                    {one(out.mean),
                     one(out.variance),
                     one(out.epistemic),
                     one(out.aleatoric),
                     one(out.lower),
                     one(out.upper),
                     one(out.log_density),
                     {&out.status, {1}},
                     one(out.quantile),
                     one(out.exceedance)},
                    {.level = 0.682689492137085897, .quantile = quantile});
  return out;
}

// These are scalar, so the same on every instruction set.
class Forecasts : public BackendTest {};
MANYBAYES_RUN_ON(Forecasts, {"reference", "cpu", "cuda"});

TEST_P(Forecasts, ACountHasTheDistributionThatAddingUpItsChancesGives) {
  for (const Outlook& outlook :
       {Outlook{Family::poisson, 1, 0}, Outlook{Family::poisson, 2, 0.4}, Outlook{Family::poisson, -3, 2},
        Outlook{Family::negative_binomial, 1.5, 0, 0.1}, Outlook{Family::negative_binomial, 0.5, 0.8, 3}}) {
    SCOPED_TRACE(outlook);
    const Numbers below = outlook.distribution(40);
    const auto moment = [&](int power) {
      return normal_average(outlook.mean, outlook.sd, [&](double t) { return std::exp(power * t); });
    };
    const double mean = moment(1);
    const double epistemic = outlook.sd > 0 ? moment(2) - mean * mean : 0;
    const double aleatoric = mean + (outlook.family == Family::poisson ? 0 : outlook.dispersion * moment(2));
    for (const auto& [y, level] : {std::pair{0, 0.1}, {3, 0.5}, {25, 0.97}}) {
      const Foreseen got = foresee(outlook.posterior(context()), outlook.query(), y, level);
      EXPECT_TRUE(near({got.mean, got.epistemic, got.aleatoric, got.variance, got.lower, got.upper},
                       {mean, epistemic, aleatoric, epistemic + aleatoric, std::exp(outlook.mean - outlook.sd),
                        std::exp(outlook.mean + outlook.sd)},
                       1e-8));
      EXPECT_NEAR(got.log_density, std::log(outlook.density(y)), 1e-6);
      EXPECT_NEAR(got.exceedance, 1 - below[y], 1e-6);
      const auto least = std::ranges::lower_bound(below, level) - below.begin();
      EXPECT_EQ(got.quantile, least);
      EXPECT_EQ(got.decision, least);
      const double surplus = std::accumulate(below.begin(), below.begin() + least, 0.0);
      EXPECT_NEAR(got.cost, surplus + level * (mean - static_cast<double>(least)), 1e-6 * mean);
    }
  }
}

TEST_P(Forecasts, ANumberIsANormalPlusAStudentT) {
  for (const double sd : {0.0, 0.2, 3.0}) {
    const Outlook outlook{Family::student_t, 7, sd};
    SCOPED_TRACE(outlook);
    for (const auto& [y, level] : {std::pair{7.0, 0.5}, {5.5, 0.02}, {40.0, 0.8}}) {
      const Foreseen got = foresee(outlook.posterior(context()), outlook.query(), y, level);
      EXPECT_TRUE(near({got.mean, got.epistemic, got.aleatoric, got.variance}, {7, sd * sd, 0.5, sd * sd + 0.5}));
      EXPECT_NEAR(got.log_density, std::log(outlook.density(y)), 1e-6);
      EXPECT_TRUE(near({1 - got.exceedance, outlook.below(got.lower), outlook.below(got.upper),
                        outlook.below(got.quantile), outlook.below(got.decision)},
                       {outlook.below(y), 0.158655253931457, 0.841344746068543, level, level}, 1e-6));
      // The noise's E |t - q| is (q^2 + 2) / sqrt(q^2 + 4), in scales.
      const double distance = normal_average(7, sd, [&](double predictor) {
        const double q = (got.decision - predictor) / usual_dispersion;
        return usual_dispersion * (q * q + 2) / std::sqrt(q * q + 4);
      });
      EXPECT_TRUE(near({got.cost}, {distance / 2 + (level - 0.5) * (7 - got.decision)}, 1e-6));
    }
  }
}

TEST_P(Forecasts, AnExposureMultipliesTheMeanAndAWeightNarrowsTheNoise) {
  const Posterior counts = Outlook{Family::negative_binomial, 0, 0}.posterior(context());
  EXPECT_TRUE(agree(predict(counts, {.x = {0.5}, .y = {4}, .exposures = {7}}),
                    predict(counts, {.x = {0.5}, .y = {4}, .logit_offsets = {std::log(7)}}), 1e-8));
  const Foreseen closed = foresee(counts, {.x = {0.5}, .exposures = {0}}, 0, 0.9);
  EXPECT_EQ((Numbers{closed.mean, closed.variance, closed.upper, closed.log_density, closed.quantile, closed.exceedance,
                     closed.decision, closed.cost}),
            Numbers(8, 0));
  EXPECT_TRUE(
      agree(predict(Outlook{Family::student_t, 0, 0, 3}.posterior(context()), {.x = {2}, .y = {4}, .weights = {9}}),
            predict(Outlook{Family::student_t, 0, 0, 1}.posterior(context()), {.x = {2}, .y = {4}}), 1e-8));
}

TEST_P(Forecasts, ABadRowSpoilsItselfAndABadOutcomeOnlyItsDensity) {
  const Posterior counts = Outlook{Family::poisson, 0, 0}.posterior(context());
  for (const Table& query : {Table{.x = {nan}}, Table{.x = {1}, .exposures = {-1}}, Table{.x = {1}, .exposures = {nan}},
                             Table{.x = {1}, .logit_offsets = {inf}}}) {
    const Foreseen got = foresee(counts, query, 1, 0.5);
    EXPECT_EQ(got.status, Status::invalid_data);
    EXPECT_TRUE(near({got.mean, got.upper, got.log_density, got.quantile, got.exceedance, got.decision, got.cost},
                     Numbers(7, nan)));
    EXPECT_TRUE(near(sample_predictions(counts, query, {.logit_offsets = query.logit_offsets}).y, {nan}));
  }
  for (const auto& [y, exceedance] : {std::pair{-1.0, 1.0}, {0.5, 1 - std::exp(-1)}, {inf, 0.0}, {nan, nan}}) {
    const Foreseen got = foresee(counts, {.x = {0}}, y, 0.5);
    EXPECT_EQ(got.status, Status::ok);
    EXPECT_TRUE(near({got.mean, got.log_density, got.exceedance}, {1, nan, exceedance}, 1e-6)) << y;
  }
}

TEST_P(Forecasts, AMeanBeyondAllNumbersGivesInfinitiesAndNoNaN) {
  for (const Outlook& outlook : {Outlook{Family::poisson, 800, 1}, Outlook{Family::negative_binomial, 0, 2000}}) {
    const Foreseen got = foresee(outlook.posterior(context()), outlook.query(), 3, 0.9);
    EXPECT_EQ((Numbers{got.mean, got.variance, got.upper, got.quantile, got.cost}), Numbers(5, inf)) << outlook;
    EXPECT_NEAR(got.exceedance, outlook.mean > 0 ? 1 : 0.5, 1e-3) << outlook;
    EXPECT_LT(got.log_density, -5) << outlook;
  }
}

class TunedForecasts : public BackendTest {
 protected:
  // The emulator runs the CPU's formulas, so it needs only a sample.
  void expect_verified(const Outlook& outlook, double y, double level) {
    if (GetParam() == "cuda" && ++turn_ % 23 != 0 && !huge_tests_are_wanted()) return;
    const Context verifying = context().verifying();
    const Posterior posterior = outlook.posterior(verifying);
    foresee(posterior, outlook.query(), y, level);
    sample_predictions(posterior, {.x = {outlook.sd}}, {.width = 2, .logit_offsets = {outlook.mean}});
    EXPECT_TRUE(verified(verifying)) << outlook << ", y " << y << ", quantile " << level;
  }

 private:
  int turn_ = 0;
};
MANYBAYES_RUN_ON(TunedForecasts, {"cpu", "cuda"});

TEST_P(TunedForecasts, CountsOfEverySizeWidthAndDispersionMatchTheReference) {
  constexpr std::array levels = {0.5, 0.95, 0.01, 1 - 1e-6, 0.3, 1e-5, 0.8};
  std::size_t turn = 0;
  for (const double dispersion : {0.0, 1e-6, 0.02, 1.0, 50.0}) {
    const Family family = dispersion > 0 ? Family::negative_binomial : Family::poisson;
    for (const double mean : {1e-6, 0.3, 20.0, 1e4, 1e9}) {
      for (const double sd : {0.0, 1e-5, 0.03, 1.0, 3.0, 10.0}) {
        const double spread = std::sqrt(sd * sd + std::min(1 / mean + dispersion, 1.0));
        const double y = turn % 5 == 4 ? 0 : std::ceil(mean * std::exp((static_cast<double>(turn % 5) - 1.5) * spread));
        expect_verified({family, std::log(mean), sd, dispersion}, std::min(y, 1e15), levels.at(turn % levels.size()));
        ++turn;
      }
    }
  }
}

TEST_P(TunedForecasts, NumbersOfEveryWidthAndScaleMatchTheReference) {
  for (const double sd : {0.0, 1e-6, 0.1, 0.44, 0.46, 2.0, 10.0, 1e3, 1e7}) {
    for (const auto& [scale, distance, level] :
         {std::array{1.0, 0.3, 0.55}, {1e-6, -4.0, 0.01}, {50.0, 8.0, 1 - 1e-6}, {1e9, 1e4, 1e-10}}) {
      expect_verified({Family::student_t, -3 * scale, sd * scale, scale}, (distance * (1 + sd) - 3) * scale, level);
    }
  }
}

// Kolmogorov's statistic at some points. It is above 2 for fewer than one true sample in 1,500.
double misfit_at(const Numbers& points, const Numbers& chances, Numbers draws) {
  std::ranges::sort(draws);
  const auto count = static_cast<double>(draws.size());
  double largest = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto below = static_cast<double>(std::ranges::upper_bound(draws, points[i]) - draws.begin());
    largest = std::max(largest, std::abs(below / count - chances[i]));
  }
  return largest * std::sqrt(count);
}

Numbers draws_of(const Outlook& outlook, std::int64_t count) {
  return sample_predictions(outlook.posterior(Context::cpu()), {.x = {outlook.sd}},
                            {.width = count, .logit_offsets = {outlook.mean}})
      .y;
}

TEST(FamilyDraws, CountsHaveTheirDistributionWhetherTheyAreSmallOrLarge) {
  for (const Outlook& outlook :
       {Outlook{Family::poisson, 1, 0.7}, Outlook{Family::negative_binomial, 2, 0.3}, Outlook{Family::poisson, 7, 0},
        Outlook{Family::negative_binomial, 5, 0, 20}, Outlook{Family::negative_binomial, 7, 0, 0.1}}) {
    const Numbers draws = draws_of(outlook, outlook.sd > 0 ? 50'000 : 5'000);
    const int end = outlook.sd > 0 ? 60 : 5'000;
    const Integers counts = range(0, end);
    EXPECT_LT(misfit_at({counts.begin(), counts.end()}, outlook.distribution(end), draws), 2) << outlook;
    EXPECT_TRUE(std::ranges::all_of(draws, [](double y) { return y >= 0 && y == std::floor(y); })) << outlook;
  }
}

TEST(FamilyDraws, NumbersHaveTheirDistributionAndItsTails) {
  const Outlook outlook{Family::student_t, 3, 0.4};
  const Numbers draws = draws_of(outlook, 100'000);
  Numbers points;
  Numbers chances;
  for (int i = -20; i <= 20; ++i) chances.push_back(outlook.below(points.emplace_back(3 + i / 8.0)));
  EXPECT_LT(misfit_at(points, chances, draws), 2);
  const auto far = static_cast<double>(std::ranges::count_if(draws, [](double y) { return std::abs(y - 3) > 4; }));
  const double expected = 2e5 * outlook.below(-1);
  EXPECT_NEAR(far, expected, 4 * std::sqrt(expected));
}

}  // namespace
}  // namespace manybayes::tests
