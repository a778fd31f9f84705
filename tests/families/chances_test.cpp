// Predictions of logistic models.
#include <cmath>
#include <vector>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

// With a coefficient that is N(0, 1), a query's x is the standard deviation of its logit, and its offset the mean.
Posterior standard_normal(const Context& context) {
  return {context, 1, Prior::logistic({.mean = {0}, .covariance = {1}})};
}

struct Answers {
  Numbers mean;
  Numbers variance;
  Numbers epistemic;
  Numbers aleatoric;
  Numbers lower;
  Numbers upper;
  Numbers log_density;
  Numbers status;
  Numbers quantile;
  Numbers exceedance;
};

struct Logits {
  Numbers means = {};
  Numbers sds = {};
  double y = 1;
  double threshold = 0.5;
};

Answers answers(const Posterior& posterior, const Logits& logits, const PredictOptions& options = {},
                const Layout& layout = {}) {
  const std::int64_t rows = std::ssize(logits.means);
  const auto column = [&](const Numbers& values = {}) { return Buffer(layout.real(), {rows, 1, 1}, layout, values); };
  const Buffer x = column(logits.sds);
  const Buffer offsets = column(logits.means);
  const Buffer y = column(Numbers(rows, logits.y));
  const Buffer thresholds = column(Numbers(rows, logits.threshold));
  std::vector<Buffer> out(10);
  for (Buffer& each : out) each = column();
  out[7] = Buffer(Element::status, {rows, 1, 1}, layout);
  posterior.predict({.x = x, .y = y, .thresholds = thresholds, .logit_offsets = offsets},
                    {out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7], out[8], out[9]}, options);
  posterior.context().wait();
  return {out[0].values(), out[1].values(), out[2].values(), out[3].values(), out[4].values(),
          out[5].values(), out[6].values(), out[7].values(), out[8].values(), out[9].values()};
}

class LogisticPredict : public BackendTest {};
MANYBAYES_RUN_ON(LogisticPredict, every_backend());

TEST_P(LogisticPredict, TheAverageHasTenDigitsForAnyWidthAndAnyRarity) {
  struct Known {
    double mean, sd, p, epistemic, aleatoric;
  };
  // By mpmath's quadrature, in 30 digits.
  const std::vector<Known> table = {
      {1, 1e-06, 0.731058578629959, 3.86562522929501e-14, 0.196611933241464},
      {-2, 0.3, 0.122778665987537, 0.00104915500096215, 0.106654910164896},
      {0.5, 2, 0.575242531737634, 0.0957250813559535, 0.148613480061758},
      {-30, 5, 2.07591739799612e-8, 1.20966160273181e-9, 1.9549511946286e-8},
      {-3, 7, 0.339037561593171, 0.173451412732161, 0.0506396806899671},
      {20, 50, 0.655324943328224, 0.218512825413268, 0.00736133656681615},
      {-300, 20, 1.1876313504422e-50, 3.05457502317201e-51, 8.82173848124998e-51},
      {-1e+06, 1e+06, 0.158655253931855, 0.133483522360949, 2.41970724519143e-7},
      {-100, 8, 2.93746461958304e-30, 9.70639310140589e-36, 2.93745491318994e-30},
  };
  const Posterior posterior = standard_normal(context());
  for (const auto& [mean, sd, p, epistemic, aleatoric] : table) {
    const Answers got = answers(posterior, {{mean}, {sd}});
    EXPECT_TRUE(near({got.mean[0], got.epistemic[0], got.aleatoric[0], got.variance[0], got.log_density[0]},
                     {p, epistemic, aleatoric, p * (1 - p), std::log(p)}, 1e-10))
        << mean << " +- " << sd;
  }
}

// Far out, p is exp(logit), whose mean is exp(mean + sd^2 / 2).
TEST_P(LogisticPredict, TheLogDensityOutlivesAProbabilityThatUnderflows) {
  const Answers got = answers(standard_normal(context()), {.means = {5000, 5000}, .sds = {2, 10}, .y = 0});
  EXPECT_EQ(got.mean, (Numbers{1, 1}));
  EXPECT_TRUE(near(got.log_density, {-4998, -4950}));
}

TEST_P(LogisticPredict, TheIntervalQuantileAndExceedanceAreThoseOfTheLogit) {
  constexpr double within_one_sd = 0.682689492137085897;
  const Posterior posterior = standard_normal(context());
  const Answers got = answers(posterior, {.means = {1}, .sds = {2}, .threshold = sigmoid(3)},
                              {.level = within_one_sd, .quantile = (1 - within_one_sd) / 2});
  EXPECT_TRUE(near({got.lower[0], got.upper[0], got.quantile[0], got.exceedance[0]},
                   {sigmoid(-1), sigmoid(3), sigmoid(-1), (1 - within_one_sd) / 2}));
  EXPECT_EQ(answers(posterior, {.means = {-900}, .sds = {1}, .threshold = 0}).exceedance, Numbers{1});
  EXPECT_EQ(answers(posterior, {.means = {900}, .sds = {1}, .threshold = 1}).exceedance, Numbers{0});
}

TEST_P(LogisticPredict, ThePlugInHasNoEpistemicVariance) {
  const double p = sigmoid(2);
  const Answers got = answers(standard_normal(context()), {.means = {2}, .sds = {3}, .y = 0.25}, {.plug_in = true});
  EXPECT_TRUE(near({got.mean[0], got.epistemic[0], got.aleatoric[0], got.lower[0], got.upper[0], got.exceedance[0],
                    got.log_density[0]},
                   {p, 0, p * (1 - p), p, p, 1, 0.25 * std::log(p) + 0.75 * std::log(1 - p)}));
}

TEST_P(LogisticPredict, TheMonteCarloAverageIsSeededAndWithinItsStandardError) {
  constexpr std::int64_t draws = 4001;
  const Posterior posterior = standard_normal(context());
  const Logits logits{{0.5, -3}, {2, 7}};
  const Answers exact = answers(posterior, logits);
  const Answers drawn = answers(posterior, logits, {.draws = draws, .seed = 1});
  for (const int i : {0, 1}) {
    EXPECT_NEAR(drawn.mean[i], exact.mean[i], 4 * std::sqrt(exact.epistemic[i] / draws));
    EXPECT_NEAR(drawn.epistemic[i], exact.epistemic[i], 0.1 * exact.epistemic[i]);
  }
  EXPECT_TRUE(
      near(drawn.mean, answers(standard_normal(Context::reference()), logits, {.draws = draws, .seed = 1}).mean));
  EXPECT_NE(drawn.mean, answers(posterior, logits, {.draws = draws, .seed = 2}).mean);
}

TEST_P(LogisticPredict, ABadRowSpoilsItselfAndABadOutcomeOnlyItsDensity) {
  const Answers got = answers(standard_normal(context()), {.means = {nan, inf, 0, 0}, .sds = {1, 1, nan, 1}, .y = 2});
  const auto invalid = static_cast<double>(Status::invalid_data);
  EXPECT_EQ(got.status, (Numbers{invalid, invalid, invalid, 0}));
  for (const Numbers& half : {got.mean, got.quantile, got.exceedance}) EXPECT_TRUE(near(half, {nan, nan, nan, 0.5}));
  EXPECT_TRUE(near(got.log_density, Numbers(4, nan)));
}

TEST_P(LogisticPredict, ANewModelAnswersFromThePriorAndAnUnidentifiedOneNotAtAll) {
  const Posterior posterior(context(), {.priors = {Prior::logistic({.mean = {0}, .precision = {0}})},
                                        .default_prior = Prior::logistic({.mean = {0.25}, .covariance = {1}})});
  const Predicted got = predict(posterior, {.x = {2, 2}, .ids = {0, -1}});
  EXPECT_EQ(got.status, (Statuses{Status::unidentified, Status::new_key}));
  EXPECT_TRUE(near(got.mean, {nan, 0.575242531737634}, 1e-10));
}

TEST_P(LogisticPredict, MisuseNamesWhatWouldWork) {
  const Posterior logistic = standard_normal(context());
  const Table one{.x = {1}};
  EXPECT_EQ(
      misuse_of([&] { predict(logistic, {.x = {1}, .weights = {1}}); }),
      "Posterior::predict: weights were given, but logistic models have no noise to weigh; repeat rows with counts");
  EXPECT_EQ(misuse_of([&] { predict(logistic, one, {.draws = -1}); }),
            "Posterior::predict: draws is -1, but must be from 0 to 100000000");
  EXPECT_EQ(misuse_of([&] { predict(logistic, one, {.plug_in = true, .draws = 5}); }),
            "Posterior::predict: both plug_in and draws were given; give one of them");
  EXPECT_EQ(misuse_of([&] { predict(Posterior(context(), 1, unit_prior(1)), one, {.draws = 5}); }),
            "Posterior::predict: draws is 5, but only logistic models are predicted by draws; leave it at 0");
}

class TunedLogisticPredict : public BackendTest {};
MANYBAYES_RUN_ON(TunedLogisticPredict, tuned_backends());

Logits grid() {
  Logits logits{.y = 0.75, .threshold = 0.25};
  for (const double sd : {0.0, 0x1p-30, 0.25, 0.5, 1.0, 5.75, 6.0, 30.0, 4096.0, 0x1p100}) {
    for (const double mean : {0.0, -0.5, 4.0, -3 * sd, sd * sd / 2, -2 * sd * sd, 600.0}) {
      logits.means.push_back(mean);
      logits.sds.push_back(sd);
    }
  }
  return logits;
}

TEST_P(TunedLogisticPredict, EveryRegimeMatchesTheReference) {
  const Context verifying = context().verifying();
  const Posterior posterior = standard_normal(verifying);
  answers(posterior, grid(), {.quantile = 0.01}, {.memory = memory()});
  answers(posterior, {{1, -2}, {3, 0.5}}, {.draws = 7, .seed = 0});
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedLogisticPredict, ARowsBitsDependOnNeitherItsNeighboursNorTheLayout) {
  const Posterior posterior = standard_normal(context());
  const Logits all = grid();
  const Answers together = answers(posterior, all);
  for (std::size_t i = 1; i < all.means.size(); i += 7) {
    const Answers alone =
        answers(posterior, {{all.means[i]}, {all.sds[i]}}, {}, {Width::wide, Order::padded, memory()});
    EXPECT_EQ(alone.mean[0], together.mean[i]);
    EXPECT_EQ(alone.epistemic[0], together.epistemic[i]);
    EXPECT_EQ(alone.aleatoric[0], together.aleatoric[i]);
  }
}

}  // namespace
}  // namespace manybayes::tests
