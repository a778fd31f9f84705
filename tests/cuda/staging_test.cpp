// Host arrays that reach the device in many pieces give the bits of device arrays.
#include "kernels/cuda/buckets.hpp"
#include "tests/cuda/runtime.hpp"

namespace manybayes::tests {
namespace {

constexpr std::int64_t features = 3;
constexpr std::int64_t chunk = kernels::cuda::bucket_of(features).chunk_rows;

class Staging : public BackendTest {
 protected:
  // A single chunk of rows in a piece, and ids grouped on the host; or a few chunks, and ids grouped on the device.
  static std::vector<Context> small_buffers() {
    return {Context::cuda({.staging_bytes = 1}), Context::cuda({.staging_bytes = 40'000})};
  }

  static Posterior fit(const Context& context, const Rows& rows) {
    Posterior posterior(context, models, unknown_noise_prior(features));
    posterior.fit(rows);
    posterior.context().wait();
    return posterior;
  }

  [[nodiscard]] Described whole_fit(const Table& table) const {
    return describe(fit(context(), Placed(table, on_device).rows()));
  }

  static constexpr std::int64_t models = 8;
  Table sample = generate({.features = features,
                           .lengths = {5, 0, 9 * chunk + 7, chunk, 40, chunk + 1, 2, 0},
                           .data = {Data::easy, Data::year_column, Data::easy},
                           .weighted = true});
};
MANYBAYES_RUN_ON(Staging, cuda_only());

TEST_P(Staging, WhereThePiecesAreCutChangesNoBit) {
  const Table uniform = [] {
    Table table = generate({.features = features, .lengths = Integers(models, chunk + 50)});
    table.offsets.clear();
    return table;
  }();
  for (const Table& table : {sample, sample.shuffled(1), uniform}) {
    const Described expected = whole_fit(table);
    for (const Context& small : small_buffers()) {
      for (const Order order : {Order::row_major, Order::column_major, Order::reversed}) {
        EXPECT_TRUE(identical(describe(fit(small, Placed(table, {.order = order}).rows())), expected));
      }
    }
  }
}

TEST_P(Staging, ABadRowInALaterPieceCostsItselfOrAllOfItsModelsRows) {
  sample.y[sample.offsets[3] - 1] = nan;
  for (const Context& small : small_buffers()) {
    Posterior posterior = fit(small, sample.rows());
    const Described found = describe(posterior);
    EXPECT_EQ(found.status[2], Status::invalid_data);
    EXPECT_EQ(found.rejected_rows[2], 1);
    EXPECT_TRUE(identical(found, whole_fit(sample)));

    posterior.fit(sample.rows(), {.all_or_nothing = true});
    EXPECT_EQ(describe(posterior).rows[2], 0);
    EXPECT_EQ(describe(posterior).rejected_rows[2], 9 * chunk + 7);
  }
}

TEST_P(Staging, AnyOneArrayMayBeOnTheOtherSide) {
  for (const Table& table : {sample, sample.shuffled(1)}) {
    const Described expected = whole_fit(table);
    const Placed placed(table, {.order = Order::reversed, .memory = Memory::device});
    for (const auto& [most, one] : {std::pair(table.rows(), placed.rows()), std::pair(placed.rows(), table.rows())}) {
      for (const Rows& mixed : {Rows{one.x, most.y, most.weights, most.counts, most.groups},
                                Rows{most.x, one.y, most.weights, most.counts, most.groups},
                                Rows{most.x, most.y, most.weights, most.counts, one.groups}}) {
        for (const Context& small : small_buffers()) EXPECT_TRUE(identical(describe(fit(small, mixed)), expected));
      }
    }
  }
}

TEST_P(Staging, PinnedRowsAreReadWhereTheyLie) {
  const auto x = pinned(sample.x);
  Rows rows = sample.rows();
  rows.x = {x.get(), {sample.size(), features}};
  EXPECT_TRUE(identical(describe(fit(small_buffers().back(), rows)), whole_fit(sample)));
}

TEST_P(Staging, RowsMayBePinnedOnlyInPart) {
  const Described expected = whole_fit(sample);
  const std::size_t quarter = sample.x.size() / 4;
  std::vector<std::shared_ptr<void>> registrations;
  for (double* const start : {sample.x.data(), &sample.x[sample.x.size() - quarter]}) {
    require(cudaHostRegister(start, quarter * sizeof(double), cudaHostRegisterDefault));
    registrations.emplace_back(start, cudaHostUnregister);
    EXPECT_TRUE(identical(describe(fit(context(), sample.rows())), expected)) << registrations.size() << " ends";
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }
}

TEST_P(Staging, AFewRowsAmongManyModelsAreGroupedToo) {
  Table table = sample.shuffled(1).slice(0, 600);
  for (std::int64_t& id : table.ids) id *= 100;
  const auto fit_on = [&](const Context& on) {
    return describe(fitted(on, 100 * models, unit_prior(features), table), {.ids = {0, 1, 200, 300, 500}});
  };
  EXPECT_TRUE(identical(fit_on(small_buffers().front()), fit_on(context())));
}

TEST_P(Staging, PredictionsComeBackInPieces) {
  const Table queries = generate({.features = features, .lengths = {3, 0, 70, 9, 1, 0, 0, 20}, .weighted = true});
  const Posterior whole = fit(context(), sample.rows());
  const Posterior staged = fit(Context::cuda({.staging_bytes = 2'000}), sample.rows());
  for (const Table& table : {queries, queries.shuffled(1)}) {
    EXPECT_TRUE(identical(predict(staged, table, {}, {.order = Order::padded}), predict(whole, table, {}, on_device)));
  }
}

TEST_P(Staging, SharedResponsesGoInSlabs) {
  Table shared = generate_shared({.features = features, .lengths = {20}}, 11);
  shared.y[9] = nan;
  const auto fit_on = [&](const Context& on) {
    Posterior posterior(on, 11, unit_prior(features));
    posterior.fit_shared(shared.shared(11), {.skip_nan_rows = true});
    return describe(posterior);
  };
  EXPECT_TRUE(agree(fit_on(Context::cuda({.staging_bytes = 500})), fit_on(Context::reference())));
}

}  // namespace
}  // namespace manybayes::tests
