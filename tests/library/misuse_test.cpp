// The checks are made before any backend is reached, so one backend serves for them all.
#include <string>
#include <utility>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Misuse : public testing::Test {
 protected:
  void TearDown() override { EXPECT_TRUE(identical(describe(posterior_), before_)) << "Misuse changed a model"; }

  std::string fit(const Rows& rows) {
    return misuse_of([&] { posterior_.fit(rows); });
  }
  std::string fit(const Table& table) { return fit(table.rows()); }

  [[nodiscard]] Posterior& posterior() { return posterior_; }

 private:
  Posterior posterior_ = fitted(Context::reference(), 2, unit_prior(1), {.x = {1, 2}, .y = {3, 4}});
  Described before_ = describe(posterior_);
};

TEST_F(Misuse, ShapesMustAgree) {
  EXPECT_EQ(fit(Table{.x = {1, 1}, .y = {1}}), "Posterior::fit: y has 1 rows, but x has 2");
  EXPECT_EQ(fit(Table{.features = 2, .x = {1, 1}, .y = {1}}),
            "Posterior::fit: x has 2 features, but the models have 1");
  EXPECT_EQ(fit(Table{.x = {1, 1}, .y = {1, 1}, .weights = {1, 1, 1}}),
            "Posterior::fit: weights has 3 rows, but x has 2");
  EXPECT_EQ(fit(Table{.x = {1, 1}, .y = {1, 1}, .counts = {1, 1, 1}}),
            "Posterior::fit: counts has 3 rows, but x has 2");
  EXPECT_EQ(misuse_of([&] {
              posterior().update_shared(Table{.x = {1}, .y = {1, 2, 3}}.shared(3));
            }),
            "Posterior::update_shared: y has 3 columns, but the number of models is 2");
}

TEST_F(Misuse, ArraysMustBeUsable) {
  const Numbers two = {1, 1};
  const double* const null = nullptr;
  const View<const Real, 2> x(two.data(), {2, 1});
  EXPECT_EQ(fit(Rows{.x = x}), "Posterior::fit: y was left out, but is required");
  EXPECT_EQ(fit(Rows{.x = x, .y = {null, {2}}}), "Posterior::fit: y is a null pointer, but is not empty");
  EXPECT_EQ(fit(Rows{.x = {two.data(), {-2, 1}}}), "Posterior::fit: x has -2 rows, but a length cannot be negative");
  EXPECT_EQ(fit(Rows{.x = x, .y = {two.data(), {2}, Memory::device}}),
            "Posterior::fit: y is in device memory, but the reference backend needs it on the host");
  EXPECT_EQ(fit(Rows{.x = x, .y = place_indices({1, 1}, {})}), "Posterior::fit: y must hold float32 or float64");
}

TEST_F(Misuse, GroupsMustAccountForEveryRow) {
  Table table{.x = {1, 1, 1}, .y = {1, 1, 1}};
  EXPECT_EQ(fit(table),
            "Posterior::fit: x has 3 rows, which 2 models cannot share equally; give offsets or ids as the groups");
  Rows uniform = table.rows();
  uniform.groups = Groups::uniform(3);
  EXPECT_EQ(fit(uniform), "Posterior::fit: x has 3 rows, but the groups are 2 models of 3 rows");

  for (const auto& [offsets, message] :
       {std::pair{Integers{0, 3}, "offsets has 2 entries, but one more than the models is 3"},
        {{1, 2, 3}, "offsets[0] is 1, but must be 0"},
        {{0, 4, 3}, "offsets[2] is 3 after 4, but offsets must not fall"},
        {{0, 1, 2}, "offsets end at 2, but x has 3 rows"}}) {
    table.offsets = offsets;
    EXPECT_EQ(fit(table), std::string("Posterior::fit: ") + message);
  }
  for (const auto& [ids, message] : {std::pair{Integers{0, 1}, "ids has 2 rows, but x has 3"},
                                     {{0, 1, 2}, "ids[2] is 2, but must be from 0 to 1"},
                                     {{0, -1, 1}, "ids[1] is -1, but must be from 0 to 1"}}) {
    table.ids = ids;
    EXPECT_EQ(fit(table), std::string("Posterior::fit: ") + message);
  }
}

TEST_F(Misuse, QueriesAndOutputsAreChecked) {
  Numbers three(3);
  const Table queries{.x = {1, 1}};
  EXPECT_EQ(misuse_of([&] { predict(posterior(), queries, {.level = 95}); }),
            "Posterior::predict: level is 95, but must be strictly between 0 and 1");
  EXPECT_EQ(misuse_of([&] { predict(posterior(), {.x = {1}, .ids = {-2}}); }),
            "Posterior::predict: ids[0] is -2, but must be from -1 to 1");
  EXPECT_EQ(misuse_of([&] { posterior().predict(queries.queries(), {.upper = three}); }),
            "Posterior::predict: upper has 3 rows, but x has 2");
  EXPECT_EQ(misuse_of([&] {
              posterior().predict(queries.queries(), {.log_density = {three.data(), {2}}});
            }),
            "Posterior::predict: log_density needs y, which was left out");
  EXPECT_EQ(misuse_of([&] { posterior().describe({.dof = three}); }),
            "Posterior::describe: dof has 3 models, but there are 2");
  EXPECT_EQ(misuse_of([&] {
              posterior().describe({.dof = {three.data(), {2}, {0}}});
            }),
            "Posterior::describe: dof has a stride of 0, but each result needs a place of its own");
  EXPECT_EQ(misuse_of([&] { describe(posterior(), {.ids = {2}}); }),
            "Posterior::describe: ids[0] is 2, but must be from -1 to 1");
}

TEST_F(Misuse, AMovedFromObjectSaysSo) {
  Posterior taken = std::move(posterior());
  EXPECT_EQ(fit(Table{}), "Posterior::fit: this object was moved from; assign another to it first");
  posterior() = std::move(taken);
}

TEST(PriorMisuse, ANormalPriorMustBeOne) {
  const std::string advice = "; for a flat prior on a feature, give a precision whose row and column for it are zero";
  const std::vector<std::pair<NormalPrior, std::string>> cases = {
      {{.covariance = {1}}, "mean is empty, but needs a number for each feature"},
      {{.mean = {inf}, .covariance = {1}}, "mean holds inf, but must be finite"},
      {{.mean = {0}}, "0 of covariance, precision and precision_factor were given; give one"},
      {{.mean = {0}, .covariance = {1}, .precision = {1}},
       "2 of covariance, precision and precision_factor were given; give one"},
      {{.mean = {0, 0}, .covariance = {1, 1, 1}}, "covariance has 3 numbers, but with 2 in mean it needs 1, 2 or 4"},
      {{.mean = {0}, .precision = {nan}}, "precision holds nan, but must be finite"},
      {{.mean = {0}, .covariance = {0}}, "covariance holds the variance 0, but must be positive definite"},
      {{.mean = {0}, .precision = {-1}}, "precision holds -1 on its diagonal, but must be positive definite"},
      {{.mean = {0, 0}, .precision = {2, 1, 0, 2}},
       "precision holds 0 at (1, 0) and 1 at (0, 1), but must be symmetric"},
      {{.mean = {0, 0}, .covariance = {1, 2, 2, 1}}, "covariance is not positive definite" + advice},
      {{.mean = {0, 0}, .precision = {0.1, 0.3, 0.3, 0.9}}, "precision is not positive definite" + advice},
      {{.mean = {0, 0}, .precision_factor = {1, 1, 0, 0}}, "precision_factor is singular" + advice},
      {{.mean = {0}, .covariance = {1}}, "noise_variance was left out or is NaN, but is required"},
      {{.mean = {0}, .covariance = {1}, .noise_variance = 0}, "noise_variance is 0, but must be positive and finite"}};
  for (const auto& wrong : cases) {
    EXPECT_EQ(misuse_of([&] { Prior::normal(wrong.first); }), "Prior::normal: " + wrong.second);
  }
}

TEST(PriorMisuse, SoMustTheOthers) {
  EXPECT_EQ(misuse_of([] { unknown_noise_prior(1, -1, 1); }),
            "Prior::normal_inverse_gamma: shape is -1, but must be finite and not negative");
  EXPECT_EQ(misuse_of([] { unknown_noise_prior(1, 1, nan); }),
            "Prior::normal_inverse_gamma: scale was left out or is NaN, but is required");
  EXPECT_EQ(misuse_of([] { Prior::flat(1025); }),
            "Prior::flat: there are 1025 features, but there must be from 1 to 1024");
}

TEST(PriorMisuse, PriorsMustSuitTheirModels) {
  const Context context = Context::reference();
  const auto creating = [&](const PriorTable& table, const ModelOptions& options = {}) {
    return misuse_of([&] { const Posterior posterior(context, table, options); });
  };
  const auto conditioning = [&](const PriorTable& table) {
    return misuse_of([&] { const Posterior posterior = Summary(context, 2, 1).condition(table); });
  };
  const Prior tiny = Prior::normal({.mean = {0}, .precision = {1e-60}, .noise_variance = 1});
  EXPECT_EQ(creating({}), "Posterior: the table has 0 priors, but needs from 1 to 2147483646");
  EXPECT_EQ(creating({.priors = {tiny}, .index = {0, 1}}), "Posterior: index[1] is 1, but must be from 0 to 0");
  EXPECT_EQ(creating({.priors = {tiny, unit_prior(2)}}), "Posterior: priors[1] has 2 features, but priors[0] has 1");
  EXPECT_EQ(creating({.priors = {tiny}}, {.state = Element::int32}), "Posterior: state must be float64 or float32");
  EXPECT_EQ(creating({.priors = {tiny}}, {.state = Element::float32}),
            "Posterior: the prior's precision or mean is too small for float32 state; change the units of the data");
  EXPECT_EQ(conditioning({.priors = {tiny}}), "Summary::condition: the table is for 1 models, but the summary has 2");
  EXPECT_EQ(conditioning({.priors = {unit_prior(2)}}),
            "Summary::condition: the prior has 2 features, but the summary has 1");
}

TEST(ContextMisuse, OptionsAndSizesAreChecked) {
  const Context context = Context::reference();
  EXPECT_EQ(misuse_of([] { Context::cpu({.threads = -1}); }),
            "Context::cpu: threads is -1, but must be from 1 to 4096, or 0 for all cores");
  EXPECT_EQ(misuse_of([] { Context::cuda({.staging_bytes = 0}); }),
            "Context::cuda: staging_bytes is 0, but must be positive");
  EXPECT_EQ(misuse_of([&] { const Context verifying = context.verifying({.sample = 0}); }),
            "Context::verifying: sample is 0, but must be 1 or more, or VerifyOptions::all");
  EXPECT_EQ(misuse_of([&] { const Verification report = context.verification(); }),
            "Context::verification: this context does not verify; use the one that Context::verifying returns");
  EXPECT_EQ(misuse_of([&] { const Summary summary(context, -1, 1); }), "Summary: models is -1, but must be 0 or more");
  EXPECT_EQ(misuse_of([&] { Summary(context, 0, 1).add_models(-1); }),
            "Summary::add_models: count is -1, but must be from 0 to 9223372036854775806");
}

}  // namespace
}  // namespace manybayes::tests
