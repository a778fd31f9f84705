// Many rows by id on the CPU, where a call's size and its threads choose among plans that must all give the same bits.
#include <vector>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class ManyRowsById : public BackendTest {};
MANYBAYES_RUN_ON(ManyRowsById, cpu_backends());

// Few and long models make threads share the rows, and many short ones the models. Some of each fail the gate, are
// too short for it, or end just beside the end of a block.
Table varied_rows(std::int64_t features, bool long_models, bool weighted) {
  Integers lengths = {0, 1, 3, features - 1, features + 3, 127, 128, 129, 256, 700, 5000};
  if (long_models) lengths.insert(lengths.end(), {9000, 12000, 11000, 7000});
  for (std::int64_t model = 0; !long_models && model < 300; ++model) lengths.push_back(features + 12 + model % 30);
  const std::vector<Data> data = {Data::easy, Data::easy, Data::easy,       Data::close_fit,
                                  Data::easy, Data::easy, Data::year_column};
  return generate({.features = features, .lengths = lengths, .data = data, .weighted = weighted});
}

std::int64_t models_in(const Table& table) { return std::ssize(table.offsets) - 1; }

/// A fit and then an update, among `spare` more models that get no rows. With many, the ids are sorted instead.
Described after_two_calls(const Context& context, std::int64_t models, std::int64_t spare, const Rows& rows,
                          const UpdateOptions& options = {}, Element state = Element::float64) {
  Posterior posterior(context, models + spare, unknown_noise_prior(rows.x.shape[1]), {.state = state});
  posterior.fit(rows, options);
  posterior.update(rows, options);
  return describe(posterior, {.ids = range(0, models), .spread = false});
}

TEST_P(ManyRowsById, TheyKeepTheContractAndTheirBitsUnderEveryPlan) {
  for (const std::int64_t features : {1, 3, 4, 7, 8, 13, 16, 20}) {
    for (const bool long_models : {false, true}) {
      SCOPED_TRACE(testing::Message() << features << " features, long models " << long_models);
      const Table sorted = varied_rows(features, long_models, features % 4 == 3);
      const Table table = sorted.shuffled(1);
      const std::int64_t models = models_in(sorted);
      const Described gathered = after_two_calls(context(), models, table.size() / 3, table.rows());
      for (const int threads : {1, 2, 5}) {
        const Context cpu = Context::cpu({.threads = threads});
        EXPECT_TRUE(identical(after_two_calls(cpu, models, 0, table.rows()), gathered)) << threads << " threads";
      }
      if (features > 8) continue;  // The reference is slow, and the bits tie the others to the plan that sorts.
      const Context verifying = context().verifying({.sample = models});
      fitted(verifying, models, unknown_noise_prior(features), table);
      EXPECT_TRUE(verified(verifying));
    }
  }
}

TEST_P(ManyRowsById, NeitherTheirLayoutNorTheirNeighboursChangeABit) {
  for (const bool long_models : {false, true}) {
    for (const std::int64_t features : {2, 9}) {
      const Table sorted = varied_rows(features, long_models, features == 2);
      const std::int64_t models = models_in(sorted);
      const Context cpu = Context::cpu({.threads = 3});
      const Table table = sorted.shuffled(2);
      const Described expected = after_two_calls(cpu, models, 0, table.rows());
      for (const Layout& layout : {Layout{.order = Order::column_major}, Layout{.order = Order::padded},
                                   Layout{.order = Order::reversed}, Layout{.width = Width::narrow}}) {
        EXPECT_TRUE(identical(after_two_calls(cpu, models, 0, Placed(table, layout).rows()), expected));
      }
      // Here each model's rows come together, so that some are wholly in one thread's share.
      const Table in_runs = sorted.slice(0, sorted.size());
      const Posterior batch = fitted(cpu, models, unit_prior(features), in_runs);
      for (const std::int64_t model : {4, 6, 7, 8, 9, 10, 11, 12, 13, 14}) {
        const Posterior alone = fitted(cpu, 1, unit_prior(features), in_runs.of_model(model));
        EXPECT_TRUE(identical(describe(batch, {.ids = {model}}), describe(alone))) << features << ", model " << model;
      }
    }
  }
}

TEST_P(ManyRowsById, BadRowsFollowTheRules) {
  for (const bool long_models : {false, true}) {
    for (const bool weighted : {false, true}) {
      const Table sorted = varied_rows(3, long_models, weighted);
      const std::int64_t models = models_in(sorted);
      Table spoiled = sorted;
      spoiled.x[3 * sorted.offsets[2]] = nan;
      spoiled.x[3 * (sorted.offsets[7] + 128) + 1] = nan;
      spoiled.y[sorted.offsets[9] + 300] = inf;
      spoiled.y[sorted.offsets[11] + 5] = nan;
      spoiled.x[3 * sorted.offsets[12]] = 1e200;
      if (weighted) {
        spoiled.weights[sorted.offsets[8]] = -1;
        spoiled.counts[sorted.offsets[14] + 2] = nan;
        spoiled.weights[sorted.offsets[5]] = 0;
        spoiled.y[sorted.offsets[5]] = nan;
      }
      const Table table = spoiled.shuffled(3);
      for (const int rules : {0, 1, 2, 3}) {
        SCOPED_TRACE(testing::Message() << "long " << long_models << ", weighted " << weighted << ", rules " << rules);
        UpdateOptions options;
        options.skip_nan_rows = (rules & 1) != 0;
        options.all_or_nothing = (rules & 2) != 0;
        const Element state = rules == 1 ? Element::float32 : Element::float64;
        const Context verifying = Context::cpu({.threads = 3}).verifying({.sample = models});
        const Described found = after_two_calls(verifying, models, 0, table.rows(), options, state);
        EXPECT_TRUE(verified(verifying));
        EXPECT_EQ(found.status[9], Status::invalid_data);
        EXPECT_TRUE(identical(found, after_two_calls(context(), models, table.size(), table.rows(), options, state)));
      }
    }
  }
}

// Their sums are too large to hold at once, so each thread makes several passes.
TEST_P(ManyRowsById, ManyModelsAreSummedInPasses) {
  constexpr std::int64_t models = 30000;
  const Table table = generate({.features = 7, .lengths = Integers(models, 10)}).shuffled(4);
  const Context verifying = Context::cpu({.threads = 1}).verifying({.sample = 50});
  Summary summary(verifying, models, 7);
  summary.update(table.rows());
  EXPECT_TRUE(verified(verifying));
  EXPECT_TRUE(identical(after_two_calls(Context::cpu({.threads = 1}), models, 0, table.rows()),
                        after_two_calls(context(), models, models, table.rows())));
}

// One plain running sum of these rows would be out in the twelfth digit.
TEST_P(ManyRowsById, RoundingDoesNotGrowWithAModelsLength) {
  constexpr std::int64_t rows = 1 << 20;
  Table table{.x = Numbers(rows, 0.1), .y = Numbers(rows, 1), .ids = Integers(rows, 0)};
  std::fill_n(table.y.begin(), rows / 2, 3);
  EXPECT_NEAR(describe(fitted(context(), 1, Prior::flat(1), table)).mean[0], 20, 2e-13);
}

}  // namespace
}  // namespace manybayes::tests
