// The default pooled prior against simulated tables whose truth is known. The bounds allow for their chance.
#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

#include "tests/library/population.hpp"

namespace manybayes::tests {
namespace {

/// Each model has an intercept and some slopes. As many models again are never fitted, and ask as new keys.
struct World {
  std::int64_t models = 0;
  std::int64_t rows = 8;
  std::int64_t slopes = 1;
  /// The standard deviations of the coefficients, of the noise's logarithm, and of the features' means.
  double spread = 1;
  double unequal = 0;
  double apart = 0;
  /// What the first feature's mean adds to the intercept.
  double confounding = 0;
  std::optional<double> half_life = {};
  /// The time of a model's row, given their numbers.
  double (*time)(std::int64_t model, std::int64_t row) = nullptr;
};

/// Means over the tables.
struct Scores {
  /// The shares inside their 95% intervals.
  double coefficients = 0;
  double population = 0;
  /// The chance that a new row is inside its 90% interval.
  double known_rows = 0;
  double new_rows = 0;
  double first_slope = 0;
  double noise_sd = 0;
};

class Simulation {
 public:
  Simulation(const World& world, std::uint64_t seed) : world_(world), features_(world.slopes + 1), random_(seed) {
    for (std::int64_t model = 0; model < 2 * world.models; ++model) {
      noises_.push_back(std::exp(world.unequal * normal()));
      for (std::int64_t j = 0; j < features_; ++j) {
        centres_.push_back(world.apart * normal());
        coefficients_.push_back(1 + world.spread * normal());
      }
      if (world.slopes > 0) coefficients_[model * features_] += world.confounding * centres_[model * features_ + 1];
    }
  }

  void add_scores(Scores& scores, double weight) {
    Table table = signals(world_.models, world_.rows);
    Numbers times;
    for (std::int64_t row = 0; row < table.size(); ++row) {
      table.y[row] += noises_[table.ids[row]] * normal();
      if (world_.time != nullptr) times.push_back(world_.time(table.ids[row], row % world_.rows));
    }
    Rows rows = table.rows();
    Summary summary(Context::cpu({1}), world_.models, features_, {.half_life = world_.half_life});
    if (world_.half_life) rows.times = times;
    summary.update(rows);
    const PooledPrior pooled = summary.pool();
    EXPECT_TRUE(pooled.converged);
    Posterior posterior = summary.condition(pooled.prior);
    if (world_.half_life) posterior.advance(std::ranges::max(times));

    const double each = weight / static_cast<double>(world_.models);
    const Described found = describe(posterior);
    for (std::int64_t i = 0; i < std::ssize(found.mean); ++i) {
      const double width = quantile(boost::math::students_t(found.dof[i / features_]), 0.975) * found.standard_error[i];
      scores.coefficients +=
          std::abs(found.mean[i] - coefficients_[i]) < width ? each / static_cast<double>(features_) : 0;
      scores.first_slope += i % features_ == 1 ? each * found.mean[i] : 0;
      scores.noise_sd += i % features_ == 0 ? each * found.noise_sd[i / features_] : 0;
    }
    const auto population = pooled.prior.population().value_or(manybayes::Population());
    scores.population += population.lower.back() < 1 && 1 < population.upper.back() ? weight : 0;

    const Table truth = signals(2 * world_.models, 1);
    Table queries = truth;
    std::fill(queries.ids.begin() + world_.models, queries.ids.end(), -1);
    const Predicted predicted = predict(posterior, queries, {.level = 0.9});
    for (std::int64_t model = 0; model < 2 * world_.models; ++model) {
      const auto below = [&](double y) { return std::erfc((truth.y[model] - y) / noises_[model] / M_SQRT2) / 2; };
      (model < world_.models ? scores.known_rows : scores.new_rows) +=
          each * (below(predicted.upper[model]) - below(predicted.lower[model]));
    }
  }

 private:
  double normal() { return normal_(random_); }

  /// Rows with no noise.
  Table signals(std::int64_t models, std::int64_t rows) {
    Table table{.features = features_};
    for (std::int64_t row = 0; row < models * rows; ++row) {
      const std::int64_t first = table.ids.emplace_back(row / rows) * features_;
      double& y = table.y.emplace_back();
      for (std::int64_t j = 0; j < features_; ++j) {
        y += coefficients_[first + j] * table.x.emplace_back(j == 0 ? 1 : centres_[first + j] + normal());
      }
    }
    return table;
  }

  World world_;
  std::int64_t features_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  Numbers noises_;
  Numbers centres_;
  Numbers coefficients_;
};

Scores scores_of(const World& world, int tables) {
  Scores scores;
  for (int seed = 0; seed < tables; ++seed) Simulation(world, seed).add_scores(scores, 1.0 / tables);
  return scores;
}

TEST(PoolingCalibration, IntervalsHoldWithAFewSimilarModels) {
  for (const std::int64_t models : {3, 10}) {
    const Scores scores = scores_of({.models = models, .spread = 0.25}, 100);
    EXPECT_NEAR(scores.coefficients, 0.96, 0.03) << models;
    EXPECT_GT(scores.population, 0.92) << models;
    EXPECT_NEAR(scores.known_rows, 0.9, 0.04) << models;
    EXPECT_GT(scores.new_rows, 0.87) << models;
  }
}

TEST(PoolingCalibration, IntervalsHoldWhenTheNoiseIsVeryUnequal) {
  const Scores scores = scores_of({.models = 300, .rows = 6, .unequal = 1}, 4);
  EXPECT_NEAR(scores.coefficients, 0.955, 0.025);
  EXPECT_NEAR(scores.known_rows, 0.9, 0.025);
  EXPECT_NEAR(scores.new_rows, 0.9, 0.025);
}

TEST(PoolingCalibration, LevelsThatFollowAFeatureDoNotReverseItsSlope) {
  const Scores scores = scores_of({.models = 500, .rows = 3, .spread = 0.2, .apart = 3, .confounding = -2}, 2);
  EXPECT_NEAR(scores.first_slope, 1, 0.06);
  EXPECT_NEAR(scores.known_rows, 0.9, 0.025);
  EXPECT_NEAR(scores.new_rows, 0.9, 0.025);
}

TEST(PoolingCalibration, ManyFeaturesDoNotAbsorbTheNoise) {
  const Scores scores = scores_of({.models = 60, .rows = 15, .slopes = 20, .spread = 0.1}, 2);
  EXPECT_NEAR(scores.noise_sd, 1, 0.1);
  EXPECT_GT(scores.coefficients, 0.92);
}

TEST(PoolingCalibration, IntervalsHoldWhenAllTheRowsHaveAged) {
  const auto all_but_one = [](std::int64_t model, std::int64_t /*row*/) { return model == 0 ? 3.0 : 0; };
  const Scores scores = scores_of({.models = 300, .spread = 0.4, .half_life = 1, .time = all_but_one}, 3);
  EXPECT_GT(scores.coefficients, 0.93);
  EXPECT_NEAR(scores.known_rows, 0.91, 0.025);
}

TEST(PoolingCalibration, IntervalsHoldUnderAShortHalfLife) {
  const auto in_turn = [](std::int64_t /*model*/, std::int64_t row) { return static_cast<double>(row); };
  const Scores scores = scores_of({.models = 1000, .rows = 12, .spread = 0.3, .half_life = 1, .time = in_turn}, 3);
  EXPECT_GT(scores.coefficients, 0.9);
  EXPECT_NEAR(scores.known_rows, 0.9, 0.025);
}

TEST(PoolingCalibration, RareDemandKeepsItsTotal) {
  constexpr std::int64_t items = 3000;
  std::mt19937_64 random(1);
  Table table{.x = Numbers(8 * items, 1)};
  for (std::int64_t item = 0; item < items; ++item) {
    std::poisson_distribution<int> sales(std::exponential_distribution(10.0)(random));
    for (int day = 0; day < 8; ++day) table.y.push_back(sales(random));
  }
  const double sold = std::accumulate(table.y.begin(), table.y.end(), 0.0) / 8;
  const Summary summary = summarised(Context::cpu(), items, table);
  const PooledPrior pooled = summary.pool();
  const Numbers rates = describe(summary.condition(pooled.prior)).mean;
  EXPECT_GT(pooled.exact_fits, items / 2);
  EXPECT_TRUE(
      near({std::accumulate(rates.begin(), rates.end(), 0.0), pooled.prior.mean()[0] * items}, {sold, sold}, 0.03));
}

TEST(PoolingCalibration, OneWildCellMovesNoOtherModel) {
  const Table clean = Population().draw(Integers(30, 8));
  const auto others = [](const Table& table, const Integers& far) {
    const Summary summary = summarised(Context::cpu(), 30, table);
    const PooledPrior pooled = summary.pool();
    EXPECT_EQ(pooled.far_models, far);
    EXPECT_EQ(summary.far_models(pooled.prior), far);
    return describe(summary.condition(pooled.prior), {.ids = range(-1, 29)});
  };
  const Described before = others(clean.slice(0, 29 * 8), {});
  for (const bool in_feature : {true, false}) {
    Table spoiled = clean;
    (in_feature ? spoiled.x : spoiled.y).back() = in_feature ? 99'999 : 1e30;
    EXPECT_TRUE(agree(others(spoiled, {29}), before, 1e-6));
  }
}

TEST(PoolingCalibration, AWildFeatureLeavesItsOwnModelASoundLevel) {
  Table table = Population{.mean = {5, 0.1}, .spread = {1, 0.1}}.draw(Integers(30, 8));
  const auto level = [&] {
    const Summary summary = summarised(Context::cpu(), 30, table);
    return describe(summary.condition(summary.pool().prior), {.ids = {0}}).mean[0];
  };
  const double clean = level();
  for (const double cell : {1e5, 1e12, 1e30, 1e150}) {
    table.x[1] = cell;
    EXPECT_NEAR(level(), clean, 0.5) << cell;
  }
}

TEST(PoolingCalibration, AModelThatIsTrulyFarKeepsItsLevel) {
  for (const double level : {1e3, 1e9}) {
    Table table = Population().draw(Integers(30, 8));
    const Numbers own = describe(fitted(Context::cpu(), 30, Prior::flat(2), table), {.ids = {0}}).mean;
    for (std::int64_t row = 0; row < 8; ++row) table.y[row] += level;
    const Summary summary = summarised(Context::cpu(), 30, table);
    const Described far = describe(summary.condition(summary.pool().prior), {.ids = {0}});
    EXPECT_NEAR(far.mean[0], level + own[0], 0.01);
    EXPECT_LT(far.noise_sd[0], 3);
  }
}

/// Each model has a lognormal level, and its rows vary by a third of that. The slope is truly 0.
Table sales(const Numbers& levels, std::int64_t rows, std::mt19937_64& random) {
  Table table{.features = 2};
  for (std::int64_t row = 0; row < std::ssize(levels) * rows; ++row) {
    table.x.insert(table.x.end(), {1, std::normal_distribution()(random)});
    table.y.push_back(levels[table.ids.emplace_back(row / rows)] * std::gamma_distribution(10.0, 0.1)(random));
  }
  return table;
}

TEST(PoolingCalibration, FarModelsWithNoSpareRowAreNotFittedExactly) {
  std::mt19937_64 random(1);
  Numbers levels(6000);
  for (double& level : levels) level = std::lognormal_distribution(2.0, 1.5)(random);
  const Summary summary = summarised(Context::cpu(), std::ssize(levels), sales(levels, 2, random));
  const PooledPrior pooled = summary.pool();
  Numbers far_levels;
  for (const std::int64_t model : pooled.far_models) far_levels.push_back(levels[model]);
  ASSERT_GT(far_levels.size(), 30);
  const Table later = sales(far_levels, 20, random);
  const Predicted found = predict(summary.select(pooled.far_models).condition(pooled.prior), later, {.level = 0.9});
  double inside = 0;
  double squares = 0;
  for (std::int64_t row = 0; row < later.size(); ++row) {
    inside += found.lower[row] < later.y[row] && later.y[row] < found.upper[row] ? 1 : 0;
    squares += std::pow(found.mean[row] / far_levels[later.ids[row]] - 1, 2);
  }
  EXPECT_NEAR(inside / static_cast<double>(later.size()), 0.9, 0.08);
  EXPECT_LT(std::sqrt(squares / static_cast<double>(later.size())), 1);
}

TEST(PoolingCalibration, AFarModelWithNoSpareRowKeepsItsLevelButIsNotTakenForQuiet) {
  Integers lengths(30, 8);
  lengths[0] = 2;
  Table table = Population().draw(lengths);
  table.x[1] = -1;
  table.x[3] = 1;
  table.y[0] = 1.2e6;
  table.y[1] = 0.8e6;
  const Summary summary = summarised(Context::cpu(), 30, table);
  const Prior prior = summary.pool().prior;
  const Described far = describe(summary.condition(prior), {.ids = {0}});
  EXPECT_NEAR(far.mean[0], 1e6, 1e3);
  EXPECT_GT(far.noise_sd[0], 1e5);
  EXPECT_TRUE(agree(describe(summary.copy_to(Context::reference()).condition(prior), {.ids = {0}}), far, 1e-6));
}

TEST(PoolingCalibration, ThePopulationsErrorIsThatOfItsMeanWhereNoiseFollowsTheLevel) {
  for (const std::int64_t models : {100, 3000}) {
    std::mt19937_64 random(1);
    Table table{.x = Numbers(6 * models, 1)};
    for (std::int64_t model = 0; model < models; ++model) {
      std::poisson_distribution<int> sold(std::gamma_distribution(2.0)(random));
      for (int day = 0; day < 6; ++day) table.y.push_back(sold(random));
    }
    const auto found =
        summarised(Context::cpu(), models, table).pool().prior.population().value_or(manybayes::Population());
    const double error = std::sqrt((2 + 2.0 / 6) / static_cast<double>(models));
    EXPECT_NEAR(found.standard_error.at(0) / error, 1, 0.25) << models;
    EXPECT_NEAR(found.mean.at(0), 2, 3 * error) << models;
  }
}

TEST(PoolingCalibration, OneWrongCellOrRoundingLeavesTheSlopeOfAFeatureOfTheModel) {
  Table table = Population{.mean = {1, 0}, .spread = {0.3, 0}}.draw(Integers(80, 10));
  for (std::int64_t row = 0; row < table.size(); ++row)
    table.y[row] += table.x[2 * row + 1] = table.x[row / 10 * 20 + 1];
  const auto slope = [](const Table& rows) {
    const auto found = summarised(Context::cpu(), 80, rows).pool().prior.population().value_or(manybayes::Population());
    return Numbers{found.mean.at(1), found.standard_error.at(1)};
  };
  const Numbers clean = slope(table);
  std::vector<Table> spoiled(3, table);
  spoiled[0].x[1] += 0.01;
  spoiled[1].x[1] += 3;
  for (std::int64_t row = 0; row < table.size(); row += 2) spoiled[2].x[2 * row + 1] += 0.001;
  for (const Table& rows : spoiled) {
    const Numbers found = slope(rows);
    EXPECT_NEAR(found[0], clean[0], clean[1]);
    EXPECT_NEAR(found[1] / clean[1], 1, 0.2);
  }
}

TEST(PoolingCalibration, SlightVariationWithinManyModelsStillGivesTheSlope) {
  const Scores scores = scores_of({.models = 200, .spread = 0, .apart = 100, .confounding = -2}, 2);
  EXPECT_NEAR(scores.first_slope, 1, 0.06);
}

TEST(PoolingCalibration, ANearlyConstantModelDoesNotWidenNewKeys) {
  Table table = Population().draw(Integers(30, 30));
  const auto width = [&] {
    const Prior prior = summarised(Context::cpu(), 30, table).pool().prior;
    const Predicted found = predict(Posterior(Context::cpu(), 1, prior), {.features = 2, .x = {1, 1}});
    return found.upper[0] - found.lower[0];
  };
  const double before = width();
  for (std::int64_t row = 0; row < 30; ++row) table.y[row] = 1 - 2 * table.x[2 * row + 1] + 1e-7 * table.y[row];
  EXPECT_NEAR(width() / before, 1, 0.1);
}

}  // namespace
}  // namespace manybayes::tests
