#include <array>
#include <cmath>
#include <numbers>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using std::numbers::pi;

constexpr double normal_95 = 1.95996398454005;

class Predict : public BackendTest {
 protected:
  // At x = 0 its prediction is Student-t about 0 with unit scale.
  [[nodiscard]] Posterior standard_t(double dof) const {
    return {context(), 1, unknown_noise_prior(1, dof / 2, dof / 2)};
  }

  // The mean is 1.5, the precision 4, the squared scale 1, and there are 7 degrees of freedom.
  [[nodiscard]] Posterior three_rows() const {
    return fitted(context(), 1, unknown_noise_prior(1), {.x = {1, 1, 1}, .y = {1, 2, 3}});
  }
};
MANYBAYES_RUN_ON(Predict, every_backend());

TEST_P(Predict, WithNoRowsThePriorAnswers) {
  const Predicted at = predict(Posterior(context(), 1, unit_prior(1)), {.x = {std::sqrt(15)}, .y = {4}});
  EXPECT_TRUE(near(at.mean, {0}));
  EXPECT_TRUE(near(at.epistemic_variance, {15}));
  EXPECT_TRUE(near(at.aleatoric_variance, {1}));
  EXPECT_TRUE(near(at.variance, {16}));
  EXPECT_TRUE(near(at.lower, {-4 * normal_95}));
  EXPECT_TRUE(near(at.upper, {4 * normal_95}));
  EXPECT_TRUE(near(at.log_density, {-std::log(4 * std::sqrt(2 * pi)) - 0.5}));
  EXPECT_EQ(at.status, Statuses{Status::ok});
}

// The covariance is [6 -3; -3 3] / 9, and the mean (12, 3) / 9.
TEST_P(Predict, UsesTheCorrelationOfTheCoefficients) {
  const Posterior posterior = fitted(context(), 1, unit_prior(2), {.features = 2, .x = {1, 1, 1, 2}, .y = {4, 1}});
  const Predicted at = predict(posterior, {.features = 2, .x = {1, 1, 1, -1}});
  EXPECT_TRUE(near(at.mean, {15.0 / 9, 1}));
  EXPECT_TRUE(near(at.epistemic_variance, {3.0 / 9, 15.0 / 9}));
}

TEST_P(Predict, UnknownNoiseWidensBothVariances) {
  const Predicted at = predict(three_rows(), {.x = {2}});
  EXPECT_TRUE(near(at.mean, {3}));
  EXPECT_TRUE(near(at.epistemic_variance, {1.4}));
  EXPECT_TRUE(near(at.aleatoric_variance, {1.4}));
  EXPECT_TRUE(near(at.variance, {2.8}));
  EXPECT_TRUE(near(at.upper, {3 + std::sqrt(2) * 2.36462425159278}));
}

TEST_P(Predict, AWeightDividesOnlyTheNoise) {
  const Predicted at = predict(three_rows(), {.x = {2, 2}, .y = {3, 3}, .weights = {4, 0}});
  EXPECT_TRUE(near(at.mean, {3, 3}));
  EXPECT_TRUE(near(at.epistemic_variance, {1.4, 1.4}));
  EXPECT_TRUE(near(at.aleatoric_variance, {0.35, inf}));
  EXPECT_EQ((Numbers{at.lower[1], at.upper[1], at.log_density[1]}), (Numbers{-inf, inf, -inf}));
  EXPECT_EQ(at.status, Statuses(2, Status::ok));
}

TEST_P(Predict, PlugInIgnoresTheUncertaintyOfTheCoefficients) {
  const Predicted at = predict(three_rows(), {.x = {2}, .y = {4}}, {.plug_in = true});
  const Predicted certain = predict(three_rows(), {.x = {0}, .y = {1}});
  EXPECT_TRUE(near(at.mean, {3}));
  EXPECT_EQ(at.epistemic_variance, Numbers{0});
  EXPECT_TRUE(near(at.variance, {1.4}));
  EXPECT_TRUE(near(at.upper, {3 + certain.upper[0]}));
  EXPECT_TRUE(near(at.log_density, certain.log_density));
}

TEST_P(Predict, UpToTwoDegreesOfFreedomThereIsNoVariance) {
  for (const double dof : {0.5, 2.0}) {
    const Predicted at = predict(standard_t(dof), {.x = {1, 0}});
    EXPECT_EQ(at.variance, Numbers(2, inf));
    EXPECT_EQ(at.epistemic_variance, Numbers(2, inf));
    EXPECT_EQ(at.aleatoric_variance, Numbers(2, inf));
    EXPECT_EQ(predict(standard_t(dof), {.x = {1}}, {.plug_in = true}).epistemic_variance, Numbers{0});
  }
  EXPECT_TRUE(near(predict(standard_t(2.5), {.x = {0}}).variance, {5}));
}

TEST_P(Predict, OneAndTwoDegreesOfFreedomMatchTheirClosedForms) {
  for (const double level : {1e-300, 1e-12, 0.1, 0.5, 0.9, 1 - 0x1p-20, 1 - 0x1p-53}) {
    const double cauchy = level < 0.5 ? std::tan(pi / 2 * level) : 1 / std::tan(pi / 2 * (1 - level));
    const double with_two = level * std::sqrt(2 / ((1 - level) * (1 + level)));
    EXPECT_TRUE(near(predict(standard_t(1), {.x = {0}}, {.level = level}).upper, {cauchy}, 1e-11)) << level;
    EXPECT_TRUE(near(predict(standard_t(2), {.x = {0}}, {.level = level}).lower, {-with_two}, 1e-11)) << level;
  }
  const Predicted far = predict(standard_t(1), {.x = {0, 0, 0}, .y = {0, -3, 1e200}});
  EXPECT_TRUE(near(far.log_density, {-std::log(pi), -std::log(10 * pi), -std::log(pi) - 400 * std::log(10)}));
}

TEST_P(Predict, IntervalsAndDensitiesHoldFromTinyToHugeDegreesOfFreedom) {
  struct Case {
    double dof;
    std::array<double, 4> half_widths;
    double log_density_at_three;
  };
  // From mpmath's incomplete beta and log-gamma functions at 60 digits, and above 1e5 from Fisher's series.
  constexpr std::array levels = {1e-9, 0.5, 0.95, 1 - 0x1p-40};
  for (const Case& known : {
           Case{0.125,
                {3.06630468815487e-9, 47.4379680398238, 4743866553.53242, 3.95813963222036e95},
                -4.22700376815471},
           Case{0.5, {1.85407467730137e-9, 1.55377397403004, 164.557673480488, 4.97347805646452e23}, -3.51886216028634},
           Case{3, {1.36034952317566e-9, 0.764892328404345, 3.18244630528371, 13434.5622899383}, -3.77347757186329},
           Case{10, {1.28498901746525e-9, 0.699812061312432, 2.22813885198627, 43.8731252263445}, -4.47409372609912},
           Case{100, {1.25645129018549e-9, 0.676951043011471, 1.98397151852355, 8.18461598766006}, -5.27341215171615},
           Case{1e3, {1.25362750496693e-9, 0.674735164607009, 1.96233908082641, 7.2375106487704}, -5.40353908958469},
           Case{1e6, {1.25331445064407e-9, 0.674489995531087, 1.95996635681411, 7.14364495573461}, -5.41892303330592},
           Case{1e15, {1.2533141373155e-9, 0.674489750196082, 1.95996398454006, 7.14355203435228}, -5.41893853320466},
       }) {
    const Posterior posterior = standard_t(known.dof);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const Predicted at = predict(posterior, {.x = {0}, .y = {3}}, {.level = levels[i]});
      EXPECT_TRUE(near(at.upper, {known.half_widths[i]}, 1e-11)) << known.dof << " dof, level " << levels[i];
      EXPECT_TRUE(near(at.log_density, {known.log_density_at_three})) << known.dof << " dof";
    }
  }
}

TEST_P(Predict, AnIntervalTooWideForADoubleIsInfinite) {
  for (const double dof : {1e-3, 1e-30}) EXPECT_EQ(predict(standard_t(dof), {.x = {0}}).upper, Numbers{inf}) << dof;
}

TEST_P(Predict, AnExactFitUnderAFlatPriorHasNoSpread) {
  const Posterior posterior = fitted(context(), 1, Prior::flat(1), {.x = {1, 2, 3, 4}, .y = {0, 0, 0, 0}});
  const Predicted at = predict(posterior, {.x = {5, 5}, .y = {0, 1}});
  EXPECT_EQ(at.variance, Numbers(2, 0));
  EXPECT_EQ(at.lower, Numbers(2, 0));
  EXPECT_EQ(at.upper, Numbers(2, 0));
  EXPECT_EQ(at.log_density, (Numbers{inf, -inf}));
  EXPECT_EQ(at.status, Statuses(2, Status::ok));
}

TEST_P(Predict, EachGroupingFindsItsModel) {
  const Posterior posterior = fitted(context(), 3, unit_prior(1), {.x = {1, 1, 1}, .y = {2, 4, 6}});
  EXPECT_TRUE(near(predict(posterior, {.x = {1, 2, 1, 2, 1, 2}}).mean, {1, 2, 2, 4, 3, 6}));
  EXPECT_TRUE(near(predict(posterior, {.x = {1, 1, 2}, .offsets = {0, 1, 1, 3}}).mean, {1, 3, 6}));
  EXPECT_TRUE(near(predict(posterior, {.x = {1, 1, 1, 2}, .ids = {2, -1, 0, 2}}).mean, {3, 0, 1, 6}));
}

TEST_P(Predict, ANanResponseSpoilsOnlyItsDensity) {
  const Predicted at = predict(three_rows(), {.x = {2, 2}, .y = {nan, inf}});
  EXPECT_TRUE(near(at.log_density, {nan, -inf}));
  EXPECT_TRUE(near(at.variance, {2.8, 2.8}));
  EXPECT_TRUE(near(predict(three_rows(), {.x = {2, 2}, .y = {nan, inf}, .weights = {0, 0}}).log_density, {nan, -inf}));
  EXPECT_EQ(at.status, Statuses(2, Status::ok));
}

TEST_P(Predict, EachOutputMayBeAskedForAlone) {
  const Table table = generate({.features = 3, .lengths = {9, 2}});
  const Posterior posterior = fitted(context(), 2, unknown_noise_prior(3), table);
  const Predicted all = predict(posterior, table);
  const auto alone = [&](View<Real, 1> Predictions::*output) {
    Numbers values(table.size(), nan);
    Predictions out;
    out.*output = values;
    posterior.predict(table.queries(), out);
    return values;
  };
  EXPECT_TRUE(near(alone(&Predictions::mean), all.mean, 1e-10));
  EXPECT_TRUE(near(alone(&Predictions::variance), all.variance));
  EXPECT_TRUE(near(alone(&Predictions::epistemic_variance), all.epistemic_variance));
  EXPECT_TRUE(near(alone(&Predictions::aleatoric_variance), all.aleatoric_variance));
  EXPECT_TRUE(near(alone(&Predictions::lower), all.lower, 1e-10));
  EXPECT_TRUE(near(alone(&Predictions::upper), all.upper, 1e-10));
  EXPECT_TRUE(near(alone(&Predictions::log_density), all.log_density));
}

// Means and variances alone have a path of their own on the CPU, in which some lanes may have no model.
TEST_P(Predict, MomentsAloneAreRightInEveryLayout) {
  for (const std::int64_t features : {3, 12, 40}) {
    for (const Integers& lengths : {Integers{1}, Integers{9, 2}, Integers(11, 70)}) {
      const Table table = generate({.features = features, .lengths = lengths});
      const Posterior posterior = fitted(context(), std::ssize(lengths), unit_prior(features), table);
      const Predicted all = predict(posterior, table);
      for (const Layout& layout : {Layout{}, Layout{.width = Width::narrow}, Layout{.order = Order::column_major},
                                   Layout{.order = Order::padded}, Layout{.order = Order::reversed}}) {
        SCOPED_TRACE(testing::Message() << features << " features, " << lengths.size() << " models, " << layout);
        Numbers mean(table.size(), nan);
        Numbers variance(table.size(), nan);
        posterior.predict(Placed(table, layout).queries(), {.mean = mean, .variance = variance});
        EXPECT_TRUE(near(mean, all.mean, 1e-10));
        EXPECT_TRUE(near(variance, all.variance));
      }
    }
  }
}

class Describe : public BackendTest {};
MANYBAYES_RUN_ON(Describe, every_backend());

TEST_P(Describe, IdsPickModelsInAnyOrder) {
  const Posterior posterior = fitted(context(), 3, unit_prior(1), {.x = {1, 1, 1}, .y = {2, 4, 6}});
  const Described picked = describe(posterior, {.ids = {2, -1, 0, 2}});
  EXPECT_TRUE(near(picked.mean, {3, 0, 1, 3}));
  EXPECT_TRUE(near(picked.covariance, {0.5, 1, 0.5, 0.5}));
  EXPECT_EQ(picked.rows, (Numbers{1, 0, 1, 1}));
  EXPECT_EQ(picked.status, (Statuses{Status::ok, Status::new_key, Status::ok, Status::ok}));
}

TEST_P(Describe, EachOutputMayBeAskedForAlone) {
  for (const std::int64_t features : {3, 40}) {
    const Table table = generate({.features = features, .lengths = {50, 2}});
    const Posterior posterior = fitted(context(), 2, unknown_noise_prior(features), table);
    const Described all = describe(posterior);
    const auto alone = [&]<int Rank>(View<Real, Rank> Description::*output) {
      const Buffer buffer(Element::float64, {2, Rank > 1 ? features : 1, Rank > 2 ? features : 1}, {});
      Description out;
      out.*output = buffer;
      posterior.describe(out);
      return buffer.values();
    };
    Described each = all;
    each.mean = alone(&Description::mean);
    each.standard_error = alone(&Description::standard_error);
    each.covariance = alone(&Description::covariance);
    each.scale_matrix = alone(&Description::scale_matrix);
    each.noise_sd = alone(&Description::noise_sd);
    each.dof = alone(&Description::dof);
    each.log_evidence = alone(&Description::log_evidence);
    each.rows = alone(&Description::rows);
    EXPECT_TRUE(agree(each, all)) << features << " features";
  }
}

}  // namespace
}  // namespace manybayes::tests
