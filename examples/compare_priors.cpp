// Shows what a prior is worth to small groups. It holds out a fifth of the rows, and gives the error on them and the
// coverage of the 90% intervals, by the size of the group, for the flat prior, a ridge prior tuned for each group, and
// one prior pooled from all groups.
//
//     manybayes_compare_priors                                   simulated groups with a long tail
//     manybayes_compare_priors TABLE KEY TARGET [FEATURE...]     any CSV table
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <manybayes/manybayes.hpp>
#include <random>
#include <string>
#include <vector>

namespace {

namespace mb = manybayes;

// The fewest training rows of the groups in each bucket.
constexpr std::array<int, 5> buckets = {0, 1, 5, 17, 65};

struct Score {
  double rows = 0;
  double answered = 0;
  double squared_error = 0;
  double covered = 0;

  [[nodiscard]] double error() const { return std::sqrt(squared_error / answered); }
  [[nodiscard]] double coverage() const { return covered / answered; }
};

using Scores = std::array<Score, buckets.size()>;

struct Comparison {
  Scores flat;
  Scores ridge;
  Scores pooled;
};

// The first feature is the intercept.
Comparison compare(const mb::Rows& rows, const std::vector<std::int64_t>& ids, std::int64_t groups) {
  std::mt19937_64 random(1);
  std::vector<double> counts(ids.size());  // A count of zero holds a row out.
  std::vector<int> sizes(groups);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    counts[row] = random() % 5 == 0 ? 0 : 1;
    sizes[ids[row]] += static_cast<int>(counts[row]);
  }
  const std::int64_t features = rows.x.shape[1];
  mb::Summary summary(mb::Context::automatic(), groups, features);
  summary.update({.x = rows.x, .y = rows.y, .counts = counts, .groups = mb::Groups::ids(ids)});

  const auto score = [&](const mb::Posterior& posterior) {
    std::vector<double> mean(ids.size());
    std::vector<double> lower(ids.size());
    std::vector<double> upper(ids.size());
    posterior.predict({.x = rows.x, .groups = mb::Groups::ids(ids)}, {.mean = mean, .lower = lower, .upper = upper},
                      {.level = 0.9});
    Scores scores;
    for (std::int64_t row = 0; row < std::ssize(ids); ++row) {
      if (counts[row] > 0) continue;
      Score& bucket = scores[std::ranges::upper_bound(buckets, sizes[ids[row]]) - buckets.begin() - 1];
      bucket.rows += 1;
      if (std::isnan(mean[row])) continue;
      const double y = static_cast<const double*>(rows.y.data)[row];
      bucket.answered += 1;
      bucket.squared_error += (y - mean[row]) * (y - mean[row]);
      bucket.covered += lower[row] <= y && y <= upper[row] ? 1 : 0;
    }
    return scores;
  };
  const mb::RidgeOptions free_intercept{.unpenalised = {0}};
  return {.flat = score(summary.condition(mb::Prior::flat(features))),
          .ridge = score(summary.tune_ridge({}, features > 1 ? free_intercept : mb::RidgeOptions{})),
          .pooled = score(summary.condition(summary.pool().prior))};
}

void print(const Comparison& comparison) {
  fmt::print("{:>13} {:>9}  {:<7} {:>9} {:>11} {:>9}\n", "training rows", "held out", "prior", "answered", "RMS error",
             "coverage");
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    std::string sizes = i + 1 < buckets.size() ? fmt::format("{} to {}", buckets[i], buckets[i + 1] - 1)
                                               : fmt::format("{} or more", buckets[i]);
    if (i == 0) sizes = "none";
    for (const auto& [prior, score] :
         {std::pair{"flat", comparison.flat[i]}, {"ridge", comparison.ridge[i]}, {"pooled", comparison.pooled[i]}}) {
      if (score.rows == 0) continue;
      fmt::print("{:>13} {:>9}  {:<7} {:>8.0f}%", sizes, score.rows, prior, 100 * score.answered / score.rows);
      if (score.answered > 0) fmt::print(" {:>11.4g} {:>8.1f}%", score.error(), 100 * score.coverage());
      fmt::print("\n");
    }
  }
}

// Each group has its own coefficients and noise, and one group in n has n rows or more, up to 500.
Comparison on_simulated_groups() {
  constexpr std::int64_t groups = 40'000;
  std::mt19937_64 random(2);
  std::normal_distribution normal;
  std::uniform_real_distribution uniform(1.0 / 500, 1.0);
  std::gamma_distribution precision(6.0, 1.0 / 5);
  std::vector<double> x;
  std::vector<double> y;
  std::vector<std::int64_t> ids;
  for (std::int64_t group = 0; group < groups; ++group) {
    const double noise_sd = 1 / std::sqrt(precision(random));
    const std::array w = {10 + normal(random), 2 + 0.5 * normal(random), -1 + 0.5 * normal(random)};
    for (auto rows = static_cast<int>(1 / uniform(random)); rows > 0; --rows) {
      const std::array row = {1.0, normal(random), normal(random)};
      x.insert(x.end(), row.begin(), row.end());
      y.push_back(w[0] + w[1] * row[1] + w[2] * row[2] + noise_sd * normal(random));
      ids.push_back(group);
    }
  }
  return compare({.x = {x.data(), {y.size(), 3}}, .y = y}, ids, groups);
}

Comparison on_table(const std::vector<std::string>& arguments) {
  const mb::TableModels models(mb::Context::reference(),
                               {.columns = {.target = arguments[2],
                                            .features = {arguments.begin() + 3, arguments.end()},
                                            .intercept = true,
                                            .keys = {arguments[1]}}});
  const mb::Design table = models.design(*mb::csv_reader(arguments[0]));
  const std::int64_t terms = std::ssize(table.term_features);
  std::vector<double> x;
  std::vector<double> y;
  std::vector<std::int64_t> ids;
  for (const std::int64_t row : table.used) {
    x.insert(x.end(), table.x.begin() + row * terms, table.x.begin() + (row + 1) * terms);
    y.push_back(table.y[row]);
    ids.push_back(table.ids[row]);
  }
  return compare({.x = {x.data(), {y.size(), terms}}, .y = y}, ids, table.new_keys.size());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 || arguments.size() == 2) {
    std::fputs("usage: manybayes_compare_priors [TABLE KEY TARGET [FEATURE...]]\n", stderr);
    return 2;
  }
  const Comparison comparison = arguments.empty() ? on_simulated_groups() : on_table(arguments);
  print(comparison);
  if (!arguments.empty()) return 0;

  const auto honest = [](const Score& score) {
    return score.answered == score.rows && std::abs(score.coverage() - 0.9) <= 0.02;
  };
  const bool shown = std::ranges::all_of(comparison.pooled, honest) &&
                     comparison.pooled[1].error() < std::min(comparison.flat[1].error(), comparison.ridge[1].error());
  fmt::print("\nThe pooled prior {} 88% to 92% at every size, with the least error for the smallest groups.\n",
             shown ? "covers" : "FAILS to cover");
  return shown ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
