// Every operation, with both kinds of state, on both sides of every size at which a kernel changes. The CPU gives the
// expected numbers, as the reference would take minutes.
#include <cmath>
#include <set>

#include "kernels/cuda/buckets.hpp"
#include "kernels/cuda/predict/queries.hpp"
#include "tests/cuda/runtime.hpp"
#include "tests/library/population.hpp"
#include "tests/support/draws.hpp"

namespace manybayes::tests {
namespace {

/// Models on one backend. There is one for each of the emulator's blocks, and both take the same path. So the last
/// block's part of the scratch is used, and an overrun has no idle part to land in.
struct Trial {
  static constexpr std::int64_t models = 2;

  [[nodiscard]] Table rows(const Integers& lengths, std::vector<Data> data = {Data::easy}) const {
    return generate({.features = features, .lengths = lengths, .data = std::move(data), .weighted = true});
  }

  [[nodiscard]] Table few_rows() const { return rows({3, 1}); }
  [[nodiscard]] Table rows_of_full_rank() const { return rows({features + 20, features + 19}); }
  [[nodiscard]] Placed place(const Table& table) const { return {table, layout}; }

  [[nodiscard]] Posterior posterior(const Table& table) const {
    Posterior made(context, models, unknown_noise_prior(features), {.state = state});
    made.fit(place(table).rows());
    return made;
  }

  [[nodiscard]] Summary summary(const Table& table) const { return summarised(context, models, table, {state}); }

  [[nodiscard]] Buffer output(std::int64_t count, std::int64_t width = 1) const {
    return {Element::float64, {count, width, 1}, layout};
  }

  void note(const char* name, Numbers numbers) { results.emplace_back(name, std::move(numbers)); }

  void note(const char* name, const Posterior& fitted) {
    const Described described = describe(fitted, {.layout = layout, .spread = false});
    note(name, described.mean);
    note(name, described.log_evidence);
  }

  Context context;
  int features;
  Element state;
  Layout layout = {};
  std::vector<std::pair<const char*, Numbers>> results = {};
};

void try_queries(Trial& trial) {
  const Posterior posterior = trial.posterior(trial.few_rows());
  trial.note("few rows", posterior);
  const Table queries = trial.rows({2, kernels::cuda::fewest_of_many_queries(trial.features) + 1});
  trial.note("predict", predict(posterior, queries, {}, trial.layout).upper);
  const DrawRequest two{.width = 2, .layout = trial.layout};
  trial.note("sample", sample(posterior, two).coefficients);
  trial.note("sample_predictions", sample_predictions(posterior, queries, two).y);
  trial.note("choose", choose(posterior, queries, two).score);
  const DrawRequest too_many_for_shared_memory{.width = 70, .layout = trial.layout};
  trial.note("choose many", choose(posterior, trial.rows({1, 71}), too_many_for_shared_memory).score);
  trial.note("choose_arms", choose_arms(posterior, trial.few_rows(), two).score);
}

void try_updates(Trial& trial) {
  const Integers enough(Trial::models, kernels::cuda::fewest_gram_rows(trial.features));
  Posterior posterior = trial.posterior(trial.rows(enough));
  trial.note("standard errors", describe(posterior, {.layout = trial.layout}).standard_error);
  posterior.update(trial.place(trial.rows(enough, {Data::close_fit}).shuffled(1)).rows());
  trial.note("a failed gate", posterior);
  Table shared = generate_shared({.features = trial.features, .lengths = {4}}, Trial::models);
  shared.y[0] = shared.y.back() = nan;
  posterior.fit_shared(Placed(shared, trial.layout, Trial::models).shared(), {.skip_nan_rows = true});
  trial.note("a shared design", posterior);
}

void try_a_long_model(Trial& trial) {
  trial.note("chunks", trial.posterior(trial.rows({0, kernels::cuda::bucket_of(trial.features).chunk_rows + 1})));
}

void try_upkeep(Trial& trial) {
  Summary summary = trial.summary(trial.rows_of_full_rank());
  const Buffer coefficients = trial.output(Trial::models, trial.features);
  summary.maximum_likelihood({.coefficients = coefficients});
  trial.note("maximum_likelihood", coefficients.values());
  const Integers backward = {1, 0};
  summary.merge(trial.summary(trial.few_rows()), {.into = backward});
  Posterior posterior = summary.condition(unknown_noise_prior(trial.features));
  posterior.forget(0.5);
  trial.note("merge, condition, forget and select", posterior.select(backward));
  const Integers last = {1};
  posterior.reset(last);
  trial.note("reset", posterior);
}

void try_evidence(Trial& trial) {
  const Table table = trial.few_rows();
  const Placed placed = trial.place(table);
  const Buffer upper = trial.output(table.size());
  Posterior posterior(trial.context, Trial::models, unknown_noise_prior(trial.features), {.state = trial.state});
  posterior.backtest(placed.rows(), {.upper = upper});
  trial.note("backtest", upper.values());
  posterior.leave_one_out(placed.rows(), {.upper = upper});
  trial.note("leave_one_out", upper.values());
  const Buffer noise = trial.output(Trial::models);
  const Summary summary = trial.summary(trial.rows_of_full_rank());
  static_cast<void>(summary.tune_ridge({.noise_variance = noise}));
  trial.note("tune_ridge", noise.values());
}

// A sheet of 65 rows is in global memory, and a short one in shared memory if the frame leaves room. From 17 features a
// model has a block, and by 33 its frame is in global memory.
void try_family_fits(Trial& trial) {
  const Family family = iterated_families.at((trial.features + (trial.state == Element::float32 ? 2 : 0)) % 4);
  const Population population{Numbers(trial.features), Numbers(trial.features, 1.0 / trial.features), inf, family};
  const Table few = population.draw({3, 1});
  Posterior posterior(trial.context, Trial::models, family_prior(family, trial.features, 0.1 / trial.features),
                      {.state = trial.state});
  posterior.fit(trial.place(population.draw({65, 66})).rows());
  trial.note("fit", posterior);
  posterior.update(trial.place(few).rows(), by_laplace);
  trial.note("update", posterior);
  posterior.merge(posterior);
  trial.note("merge", posterior);
  trial.note("predict", predict(posterior, few, {}, trial.layout).log_density);
  trial.note("sample_predictions", sample_predictions(posterior, few, {.width = 2, .layout = trial.layout}).y);
}

void try_pooling(Trial& trial) {
  const Summary summary = trial.summary(trial.rows_of_full_rank());
  struct Enough {};
  const auto stop_after_a_step = [&](int /*step*/, double log_evidence) {
    trial.note("pool", {log_evidence});
    throw Enough();
  };
  EXPECT_THROW(static_cast<void>(summary.pool({.progress = stop_after_a_step})), Enough);
  trial.note("shrink", summary.condition(summary.copy_to(Context::cpu()).pool({.max_steps = 1}).prior));
}

/// Relative to the largest expected number, or to 1.
testing::AssertionResult close_to(const Numbers& found, const Numbers& expected, double tolerance) {
  const auto as_one_result = [](const Numbers& numbers) {
    Described one;
    one.mean = numbers;
    one.status = {Status::ok};
    return one;
  };
  if (std::ranges::none_of(expected, [](double number) { return std::isfinite(number); })) {
    return testing::AssertionFailure() << "the CPU gave no number to compare";
  }
  return agree(as_one_result(found), as_one_result(expected), tolerance);
}

constexpr int first_of_last_bucket = kernels::cuda::buckets[kernels::cuda::buckets.size() - 2].features + 1;
constexpr int first_unfused = kernels::cuda::most_fused_features + 1;

class LargeEveryKernel : public BackendTest {
 protected:
  /// The sizes beyond `usual_limit` are slow to emulate, and run only on request.
  void expect_like_the_cpu(void (*operations)(Trial&), int usual_limit) const {
    std::set<int> edges = {1};
    for (const auto& bucket : kernels::cuda::buckets) edges.insert({bucket.features, bucket.features + 1});
    // The families, draws, pooling and the evidence change their teams at powers of two.
    for (int power = 8; power < first_unfused; power *= 2) edges.insert({power, power + 1});
    for (const int features : edges) {
      if (features > (huge_tests_are_wanted() ? max_features : usual_limit)) break;
      for (const Element state : {Element::float64, Element::float32}) compare(operations, features, state);
    }
  }

 private:
  void compare(void (*operations)(Trial&), int features, Element state) const {
    const bool wide = state == Element::float64;
    SCOPED_TRACE(testing::Message() << features << " features, " << (wide ? "float64" : "float32"));
    Trial expected{Context::cpu({.threads = 1}), features, state};
    Trial found{context(), features, state, on_device};
    operations(expected);
    operations(found);
    ASSERT_EQ(found.results.size(), expected.results.size());
    for (std::size_t i = 0; i < found.results.size(); ++i) {
      EXPECT_TRUE(close_to(found.results[i].second, expected.results[i].second, wide ? 1e-9 : 1e-3))
          << found.results[i].first;
    }
  }
};
MANYBAYES_RUN_ON(LargeEveryKernel, cuda_only());

TEST_P(LargeEveryKernel, Queries) { expect_like_the_cpu(try_queries, max_features); }
TEST_P(LargeEveryKernel, Updates) { expect_like_the_cpu(try_updates, first_of_last_bucket); }
TEST_P(LargeEveryKernel, LongModels) { expect_like_the_cpu(try_a_long_model, first_unfused); }
TEST_P(LargeEveryKernel, Upkeep) { expect_like_the_cpu(try_upkeep, first_of_last_bucket); }
TEST_P(LargeEveryKernel, Evidence) { expect_like_the_cpu(try_evidence, first_of_last_bucket); }
TEST_P(LargeEveryKernel, FamilyFits) { expect_like_the_cpu(try_family_fits, 33); }
TEST_P(LargeEveryKernel, Pooling) { expect_like_the_cpu(try_pooling, first_unfused); }

}  // namespace
}  // namespace manybayes::tests
