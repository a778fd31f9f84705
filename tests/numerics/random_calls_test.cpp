// Random calls on awkward data, each held to the accuracy contract. Give --gtest_random_seed=N for other calls.
#include <cmath>
#include <initializer_list>
#include <random>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// One batch of models, and the dice that decide what is done to it.
class RandomTrial {
 public:
  explicit RandomTrial(std::uint64_t seed)
      : bits_(seed), features_(one_in(8) ? 1 + below(44) : 1 + below(12)), models_(1 + below(7)) {}

  void run(const Context& context, const std::vector<Layout>& layouts) {
    const ModelOptions options{.state = one_in(5) ? Element::float32 : Element::float64};
    Summary summary(context, models_, features_, options);
    summary.update(rows().rows());
    PriorTable priors;
    for (std::int64_t model = 0; model < models_; ++model) priors.priors.push_back(prior());
    Posterior posterior = summary.condition(priors);

    for (int step = 0; step < 3; ++step) {
      change(posterior, layouts[below(std::ssize(layouts))]);
      const Layout& layout = layouts[below(std::ssize(layouts))];
      describe(posterior, {.layout = layout, .spread = one_in(2)});
      const PredictOptions how{.level = pick({1e-3, 0.5, 0.95, 1 - 1e-9}), .plug_in = one_in(4)};
      predict(posterior, rows(1), how, layout);
    }
  }

 private:
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(bits_() % end); }
  bool one_in(std::int64_t odds) { return below(odds) == 0; }
  double pick(std::initializer_list<double> values) { return values.begin()[below(std::ssize(values))]; }
  Data data() { return static_cast<Data>(below(4)); }

  Prior prior() {
    const Numbers mean(features_, pick({0, 1, -1e3}));
    Numbers precision(features_, pick({0, 1e-12, 1e-3, 1, 1e8}));
    if (one_in(3)) precision.front() = 0;
    if (one_in(2)) return Prior::normal({.mean = mean, .precision = precision, .noise_variance = pick({1e-6, 1, 50})});
    return Prior::normal_inverse_gamma(
        {.mean = mean, .precision = precision, .shape = pick({0, 0.01, 1, 30, 1e9}), .scale = pick({0, 1e-4, 1, 1e9})});
  }

  void roughen(Table& table) {
    if (table.size() == 0) return;
    const std::int64_t column = below(features_);
    const double unit = pick({1, 1, 1, 0, 1e-6, 1e6});
    for (std::int64_t row = 0; row < table.size(); ++row) table.x[row * features_ + column] *= unit;
    for (Numbers* values : {&table.x, &table.y, &table.weights, &table.counts}) {
      if (!values->empty() && one_in(4)) (*values)[below(std::ssize(*values))] = pick({nan, nan, inf, -1, 0, 1e7});
    }
  }

  Table rows(std::int64_t rows_per_feature = 4) {
    Recipe recipe{.features = features_, .data = {data(), data(), Data::easy}, .weighted = one_in(2), .seed = bits_()};
    for (std::int64_t model = 0; model < models_; ++model) {
      recipe.lengths.push_back(below(one_in(2) ? 3 : rows_per_feature * (features_ + 4)));
    }
    if (rows_per_feature > 1 && one_in(30)) recipe.lengths.back() = below(30000 / (features_ + 2));
    Table table = generate(recipe);
    roughen(table);
    return one_in(2) ? table : table.shuffled(bits_());
  }

  void change(Posterior& posterior, const Layout& layout) {
    const UpdateOptions options{.skip_nan_rows = one_in(2), .all_or_nothing = one_in(3)};
    if (one_in(4)) {
      const Recipe recipe{features_, {below(3 * features_ + 9)}, {data(), data()}, one_in(2), bits_()};
      Table design = generate_shared(recipe, models_);
      roughen(design);
      const Placed placed(design, layout, models_);
      one_in(2) ? posterior.fit_shared(placed.shared(), options) : posterior.update_shared(placed.shared(), options);
    } else {
      const Placed placed(rows(), layout);
      one_in(2) ? posterior.fit(placed.rows(), options) : posterior.update(placed.rows(), options);
    }
  }

  std::mt19937_64 bits_;
  std::int64_t features_;
  std::int64_t models_;
};

class RandomCalls : public BackendTest {};
MANYBAYES_RUN_ON(RandomCalls, tuned_backends());

TEST_P(RandomCalls, MeetTheContract) {
  constexpr std::int64_t trials = 100;
  const std::int64_t first = trials * GTEST_FLAG_GET(random_seed);
  for (const std::int64_t seed : range(first, first + trials)) {
    const Context verifying = context().verifying({.sample = VerifyOptions::all});
    RandomTrial(seed).run(verifying, layouts());
    EXPECT_TRUE(verified(verifying)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace manybayes::tests
