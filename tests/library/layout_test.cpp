#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// A float output is a double one, rounded.
double tolerance_of(const Layout& layout) { return layout.width == Width::wide ? 1e-10 : 1e-7; }

class Layouts : public BackendTest {
 protected:
  void expect_the_same_in_every_layout(const Table& table, std::int64_t models) const {
    const Prior prior = unknown_noise_prior(table.features);
    const Posterior reference = fitted(Context::reference(), models, prior, table);
    const Integers some = {models - 1, -1, 0};
    const Described described = describe(reference);
    const Described picked = describe(reference, {.ids = some, .spread = false});
    const Predicted predicted = predict(reference, table);

    Posterior posterior(context(), models, prior);
    for (const Layout& layout : layouts()) {
      SCOPED_TRACE(testing::Message() << table.features << " features, " << layout);
      const Placed placed(table, layout);
      posterior.fit(placed.rows());
      const double tolerance = tolerance_of(layout);
      EXPECT_TRUE(agree(describe(posterior, {.layout = layout}), described, tolerance));
      EXPECT_TRUE(agree(describe(posterior, {.ids = some, .layout = layout, .spread = false}), picked, tolerance));
      EXPECT_TRUE(agree(predict(posterior, table, {}, layout), predicted, tolerance));
    }
  }
};
MANYBAYES_RUN_ON(Layouts, every_backend());

TEST_P(Layouts, UniformRowsMayBeHeldInAnyWay) {
  Table table = generate({.features = 4, .lengths = Integers(5, 9)});
  table.offsets.clear();
  expect_the_same_in_every_layout(table, 5);
}

TEST_P(Layouts, RowsByOffsetsMayBeHeldInAnyWay) {
  expect_the_same_in_every_layout(generate({.features = 11, .lengths = {25, 0, 3}, .weighted = true}), 3);
  expect_the_same_in_every_layout(generate({.features = 33, .lengths = {40}}), 1);
}

TEST_P(Layouts, RowsByIdMayBeHeldInAnyWay) {
  expect_the_same_in_every_layout(generate({.features = 3, .lengths = {12, 0, 1, 7}, .weighted = true}).shuffled(1), 4);
}

TEST_P(Layouts, ASharedDesignMayBeHeldInAnyWay) {
  const Table design = generate_shared({.features = 3, .lengths = {11}, .weighted = true}, 5);
  const Described expected = describe(fitted(Context::reference(), 5, unknown_noise_prior(3), unshared(design, 5)));
  Posterior posterior(context(), 5, unknown_noise_prior(3));
  for (const Layout& layout : layouts()) {
    const Placed placed(design, layout, 5);
    posterior.fit_shared(placed.shared());
    EXPECT_TRUE(agree(describe(posterior), expected)) << layout;
  }
}

TEST_P(Layouts, OneCallMayMixThem) {
  const Table table = generate({.features = 5, .lengths = {12, 0, 2}, .weighted = true}).shuffled(1);
  const Placed first(table, {Width::narrow, Order::column_major, memory()});
  const Placed second(table, {Width::wide, Order::reversed, Memory::host});
  const Described expected = describe(fitted(Context::reference(), 3, unit_prior(5), table));
  Posterior posterior(context(), 3, unit_prior(5));
  for (const auto& [one, other] : {std::pair{first.rows(), second.rows()}, {second.rows(), first.rows()}}) {
    posterior.fit({one.x, other.y, one.weights, other.counts, other.groups});
    EXPECT_TRUE(agree(describe(posterior), expected));
  }
}

TEST_P(Layouts, AStrideOfZeroRepeatsAnInput) {
  const Numbers one = {1};
  const Numbers y = {1, 2, 3, 4, 5, 6};
  const Integers id = {1};
  Posterior posterior(context(), 2, unit_prior(1));
  posterior.update({.x = {one.data(), {6, 1}, {0, 0}},
                    .y = y,
                    .weights = {one.data(), {6}, {0}},
                    .groups = Groups::ids({id.data(), {6}, {0}})});
  EXPECT_TRUE(near(describe(posterior).mean, {0, 3}));
}

TEST_P(Layouts, OutputsMayBeTheColumnsOfOneMatrix) {
  const Posterior posterior = fitted(context(), 2, unit_prior(1), {.x = {1, 1}, .y = {2, 4}});
  Numbers matrix(6, -1);
  posterior.predict(Table{.x = {1, 2}}.queries(),
                    {.mean = {matrix.data(), {2}, {3}}, .variance = {matrix.data() + 2, {2}, {3}}});
  EXPECT_TRUE(near(matrix, {1, -1, 1.5, 4, -1, 3}));
}

TEST_P(Layouts, VerificationReadsThemAll) {
  const Context verifying = context().verifying({.sample = 2});
  const Table table = generate({.features = 2, .lengths = {5, 0, 1, 4}, .weighted = true}).shuffled(1);
  const Table design = generate_shared({.features = 2, .lengths = {3}}, 4);
  Posterior posterior(verifying, 4, unknown_noise_prior(2));
  for (const Layout& layout : layouts()) {
    posterior.fit(Placed(table, layout).rows());
    posterior.update_shared(Placed(design, layout, 4).shared());
    describe(posterior, {.ids = {3, -1, 3}, .layout = layout});
    predict(posterior, table, {}, layout);
    ASSERT_TRUE(verified(verifying)) << layout;
  }
}

}  // namespace
}  // namespace manybayes::tests
