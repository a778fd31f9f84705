// Files that each version of the format has written, which every later release must load. Never write them again.
// Each test says how its file was made.
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "tests/files/saved_file.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using std::string_literals::operator""s;

class KeptFiles : public BackendTest {
 protected:
  [[nodiscard]] std::string path_of(const std::string& name) const {
    const std::map<std::string, std::string> files = {
#include "kept_files.inc"
    };
    write_bytes(folder_ / "model", files.at(name));
    return folder_ / "model";
  }

 private:
  const Folder folder_;
};

Rows at_times(const Table& table, const Numbers& times) {
  Rows rows = table.rows();
  rows.times = times;
  return rows;
}

TEST_P(KeptFiles, Version1SummaryWithEverythingAttached) {
  const Prior prior =
      Prior::normal_inverse_gamma({.mean = {1, -1}, .precision_factor = {1, 1, 0, 2}, .shape = 3, .scale = 2});
  const Table rows = {.features = 2,
                      .x = {1, 0, 1, 1, 1, 2, 1, nan},
                      .y = {8, 4, 6, 1},
                      .weights = {2, 1, 1, 1},
                      .counts = {1, 1, 3, 1},
                      .ids = {0, 0, 1, 2}};
  Summary made(context(), 3, 2, {.half_life = 10});
  made.update(at_times(rows, {18'000, 18'010, 17'999.5, 18'000}));

  const std::string path = path_of("version_1/summary");
  Attachments found;
  const Summary summary = Summary::load(context(), path, &found);
  EXPECT_EQ(summary.half_life(), 10);
  EXPECT_EQ(summary.times(), (Numbers{18'010, 17'999.5, -inf}));
  EXPECT_EQ(found.pooled, PooledNoise::own);
  EXPECT_EQ(found.keys.value_or(KeyIndex(2)).find({"Zoë", "07"}), 1);
  const ColumnRoles roles = found.columns.value_or(ColumnRoles());
  EXPECT_EQ((std::vector{roles.target, roles.weights, roles.counts, roles.time}),
            (std::vector{"y"s, "w"s, "n"s, "t"s}));
  EXPECT_EQ(roles.features, std::vector{"x"s});
  EXPECT_EQ(roles.keys, (std::vector{"name"s, "store"s}));
  EXPECT_TRUE(roles.intercept && roles.dates);

  const Described loaded = describe(Posterior::load(context(), path));
  EXPECT_TRUE(agree(loaded, describe(made.condition(prior))));
  EXPECT_EQ(loaded.status, (Statuses{Status::ok, Status::ok, Status::invalid_data}));
  // The precisions are [3 2; 2 6] and [4 7; 7 17], and their products with the means are (12, 0) and (18, 32).
  EXPECT_TRUE(near(loaded.mean, {72.0 / 14, -24.0 / 14, 82.0 / 19, 2.0 / 19, 1, -1}));
}

TEST_P(KeptFiles, Version1LogisticPosterior) {
  // Under N(0, 1), model 0 saw a 1 and a 0 at x = 1. Model 1 saw a 1 at x = 3, and was allowed one step.
  Attachments found;
  const Posterior posterior = Posterior::load(context(), path_of("version_1/logistic"), &found);
  EXPECT_EQ(posterior.family(), Family::logistic);
  EXPECT_EQ(found.columns.value_or(ColumnRoles()).logit_offsets, "o");
  const Described first = describe(posterior, {.ids = {0, -1}});
  EXPECT_TRUE(near(first.mean, {0, 0}));
  EXPECT_TRUE(near(first.standard_error, {std::sqrt(1 / 1.5), 1}));
  EXPECT_TRUE(near(first.log_evidence, {std::log(0.25 / std::sqrt(1.5)), 0}));
  EXPECT_EQ(describe(posterior).rows, (Numbers{2, 1}));
  EXPECT_EQ(describe(posterior).status, (Statuses{Status::ok, Status::not_converged}));
}

// Nothing says that it has an intercept, so its site stays frozen.
TEST_P(KeptFiles, Version1LogisticPosteriorTakesAnUpdate) {
  Posterior posterior = Posterior::load(context(), path_of("version_1/logistic"));
  const Table all{.x = {1, 1, 1, 1, 2}, .y = {1, 0, 1, 1, 0.75}, .counts = {1, 1, 1, 1, 4}, .ids = Integers(5, 0)};
  posterior.update(all.slice(2, 5).rows());
  const Described one_fit = describe(fitted(context(), 1, posterior.default_prior(), all));
  EXPECT_TRUE(within_errors(describe(posterior, {.ids = {0}}), one_fit, 0.05));
}

TEST_P(KeptFiles, Version1PooledLogisticModelsPredictAsBeforeAndUpdateWithoutLoss) {
  // The command gave three intercepts 20 trials each, with these shares of ones.
  Table table{.x = {1, 1, 1}, .y = {0.25, 0.5, 0.75}, .counts = {20, 20, 20}, .ids = {0, 1, 2}};
  Attachments found;
  Posterior posterior = Posterior::load(context(), path_of("version_1/command_logistic"), &found);
  EXPECT_EQ(found.pooled, PooledNoise::own);
  EXPECT_EQ(found.keys.value_or(KeyIndex()).find("c"), 2);
  const auto chance = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  const double low = normal_average(-1.8929283649258157 / 2.4632671927364544, 1 / 2.4632671927364544, chance);
  EXPECT_TRUE(near(predict(posterior, table).mean, {low, 0.5, 1 - low}, 1e-10));
  EXPECT_TRUE(near(describe(posterior).log_evidence, {-12.60031255340841, -14.540277635243452, -12.60031255340841}));

  Posterior saved_again = Posterior::from_bytes(context(), posterior.to_bytes());
  table.y = {0, 1, 0.25};
  for (Posterior* each : {&posterior, &saved_again}) each->update(table.rows());
  EXPECT_TRUE(identical(describe(saved_again), describe(posterior)));
  table.y = {0.125, 0.75, 0.5};
  table.counts = {40, 40, 40};
  const Described one_fit = describe(fitted(context(), 3, posterior.default_prior(), table));
  EXPECT_TRUE(within_errors(describe(posterior), one_fit, fit_tolerance));
  EXPECT_TRUE(near(describe(posterior).log_evidence, one_fit.log_evidence, 1e-5));
}

TEST_P(KeptFiles, Version1Float32PosteriorWithATableOfPriors) {
  const PriorTable priors = {.priors = {unit_prior(1), unknown_noise_prior(1)},
                             .index = {1, 0},
                             .default_prior = Prior::normal({.mean = {5}, .covariance = {4}, .noise_variance = 9})};
  Posterior made(context(), priors, {.state = Element::float32});
  made.update(Table{.x = {1, 2}, .y = {15, 20}}.rows());

  const Described loaded = describe(Posterior::load(context(), path_of("version_1/float32")), {.ids = {0, 1, -1}});
  EXPECT_TRUE(agree(loaded, describe(made, {.ids = {0, 1, -1}}), 1e-5));
  EXPECT_TRUE(near(loaded.mean, {7.5, 8, 5}, 1e-6));
  EXPECT_EQ(loaded.dof, (Numbers{5, inf, inf}));
}

MANYBAYES_RUN_ON(KeptFiles, std::vector<std::string>{"reference", "cpu", "cuda"});

}  // namespace
}  // namespace manybayes::tests
