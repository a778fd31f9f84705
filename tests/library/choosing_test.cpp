#include <algorithm>
#include <cmath>

#include "tests/support/draws.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using enum Status;

constexpr std::array policies = {Policy::thompson, Policy::upper_bound, Policy::mean};

// One-feature models with these means, unit variance and unit noise.
Posterior with_means(const Context& context, const Numbers& means) {
  PriorTable table{.default_prior = unit_prior(1)};
  for (const double mean : means) {
    table.priors.push_back(Prior::normal({.mean = {mean}, .covariance = {1}, .noise_variance = 1}));
  }
  return {context, table};
}

class Choosing : public BackendTest {};
MANYBAYES_RUN_ON(Choosing, every_backend());

TEST_P(Choosing, TheUpperBoundIsTheMeanPlusAMultipleOfTheScale) {
  const Posterior posterior = fitted(context(), 2, unit_prior(1), {.x = {1}, .y = {1}, .ids = {1}});
  const double after_a_row = 0.5 + std::sqrt(0.5);
  EXPECT_TRUE(near(choose(posterior, {.x = {1, 1}}, {.policy = Policy::upper_bound}).score, {1, after_a_row}));
  EXPECT_TRUE(near(choose(posterior, {.x = {1, 1}}, {.policy = Policy::upper_bound, .factor = -2}).score,
                   {-2, 0.5 - std::sqrt(2)}));
  const Chosen arms = choose_arms(posterior, {.x = {1, -1}}, {.width = 2, .policy = Policy::upper_bound});
  EXPECT_EQ(arms.choice, (Numbers{1, 0, 0, 1}));
  EXPECT_TRUE(near(arms.score, {after_a_row, 1, 1, after_a_row - 1}));
}

TEST_P(Choosing, TheBestComeFirstTiesGoToTheEarlierAndSparePlacesAreEmpty) {
  const Posterior posterior = with_means(context(), {1, -1, 1});
  const Table requests{.x = {2, 5, 2, 5, 1, 3, 4}, .ids = {0, 2, 1}, .offsets = {0, 5, 5, 7}};
  const Chosen three = choose(posterior, requests, {.width = 3, .policy = Policy::mean});
  EXPECT_EQ(three.choice, (Numbers{1, 3, 0, -1, -1, -1, 0, 1, -1}));
  EXPECT_TRUE(near(three.score, {5, 5, 2, nan, nan, nan, -3, -4, nan}));
  EXPECT_EQ(three.status, Statuses(3, ok));
  EXPECT_EQ(choose(posterior, requests, {.policy = Policy::mean}).choice, (Numbers{1, -1, 0}));
  EXPECT_EQ(choose(posterior, {.x = Numbers(70, 1), .ids = {0}}).choice, Numbers{0});
  EXPECT_EQ(choose_arms(posterior, {.x = {1}}, {.width = 4, .policy = Policy::mean}).choice, (Numbers{0, 2, 1, -1}));
  EXPECT_EQ(choose(posterior, {}).choice, Numbers(3, -1));
  EXPECT_EQ(choose_arms(Posterior(context(), 0, unit_prior(1)), {.x = {1}}).choice, Numbers{-1});
  EXPECT_TRUE(choose(Posterior(context(), 0, unit_prior(1)), {}).choice.empty());
}

TEST_P(Choosing, ANaNScoreNeverWins) {
  const Posterior posterior =
      fitted(context(), 2, Prior::flat(1), {.x = {1, 1, 1, 1}, .y = {9, 1, 2, 3}, .ids = {0, 1, 1, 1}});
  const Table requests{.x = {nan, -1, inf, 1, 2, 1, nan, 1}, .ids = {1, 0, 0, -1}, .offsets = {0, 3, 5, 7, 8}};
  for (const Policy policy : policies) {
    const Chosen two = choose(posterior, requests, {.width = 2, .policy = policy});
    EXPECT_EQ(two.choice, (Numbers{1, -1, -1, -1, -1, -1, -1, -1}));
    EXPECT_EQ(two.status, (Statuses{invalid_data, unidentified, invalid_data, new_key}));
    EXPECT_EQ(choose(posterior, requests, {.policy = policy}).choice, (Numbers{1, -1, -1, -1}));

    const Chosen arms = choose_arms(posterior, {.x = {1, nan}}, {.width = 2, .ids = {-1, 0, 1}, .policy = policy});
    EXPECT_EQ(arms.choice, (Numbers{2, -1, -1, -1}));
    EXPECT_EQ(arms.status, (Statuses{unidentified, invalid_data}));
  }
}

TEST_P(Choosing, OneDrawServesARequestAndTwoRequestsForAModelDiffer) {
  const Posterior posterior(context(), 2, unknown_noise_prior(2));
  const Numbers w = sample(posterior, {.width = 2, .seed = 5, .first_draw = 10, .ids = {1}}).coefficients;
  const Table requests{.features = 2, .x = {1, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1}, .ids = {1, 1}};
  const Chosen chosen = choose(posterior, requests, {.width = 3, .seed = 5, .first_draw = 10});
  for (const int request : {0, 1}) {
    const Numbers scores = {w[2 * request], w[2 * request + 1], w[2 * request] + w[2 * request + 1]};
    for (int i = 3 * request; i < 3 * request + 3; ++i) {
      EXPECT_TRUE(near({chosen.score[i]}, {scores.at(static_cast<int>(chosen.choice[i]))}));
    }
  }
  EXPECT_NE(chosen.score[0], chosen.score[3]);

  const Table second{.features = 2, .x = part_of(requests.x, 6, 6), .ids = {0}};
  EXPECT_EQ(choose(posterior, second, {.width = 3, .seed = 5, .streams = {1}, .numbers = {11}}).score,
            part_of(chosen.score, 3, 3));
}

TEST_P(Choosing, EachArmDrawsFromItsOwnStreamWhereverItStands) {
  const Posterior posterior(context(), 3, unknown_noise_prior(1));
  const Chosen all = choose_arms(posterior, {.x = {1, 1}}, {.width = 3});
  const Chosen reordered = choose_arms(posterior, {.x = {1}}, {.width = 3, .ids = {2, 0, 1}, .numbers = {1}});
  EXPECT_EQ(reordered.score, part_of(all.score, 3, 3));
  EXPECT_TRUE(all.score[0] > all.score[1] && all.score[1] > all.score[2] && all.score[0] != all.score[3]);

  const Chosen newcomers = choose_arms(posterior, {.x = {1}}, {.width = 3, .ids = {-1, -1, -1}, .streams = {0, 1, 2}});
  EXPECT_EQ(newcomers.score, part_of(all.score, 0, 3));
  EXPECT_EQ(newcomers.status, Statuses{new_key});
}

TEST_P(Choosing, LogitOffsetsAreAddedToTheScores) {
  const Posterior posterior(context(), 1, Prior::logistic({.mean = {1}, .covariance = {4}}));
  const Chosen chosen =
      choose(posterior, {.x = {1, 2, 3}}, {.width = 3, .logit_offsets = {10, 0, nan}, .policy = Policy::upper_bound});
  EXPECT_EQ(chosen.choice, (Numbers{0, 1, -1}));
  EXPECT_TRUE(near(chosen.score, {13, 6, nan}));
}

class TunedChoosing : public BackendTest {};
MANYBAYES_RUN_ON(TunedChoosing, tuned_backends());

TEST_P(TunedChoosing, EverySizeAndPolicyMatchesTheReference) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  for (const std::int64_t features : {1, 7, 16, 17, 32, 33, 64, 65}) {
    const Element state = features % 2 == 0 ? Element::float64 : Element::float32;
    const bool wide = features > 32;
    const Table table = generate({.features = features,
                                  .lengths = wide ? Integers{5, 1} : Integers{3, 0, 33, 1, 6},
                                  .data = {Data::easy, Data::year_column}});
    const Posterior posterior =
        fitted(verifying, std::ssize(table.offsets) - 1, unknown_noise_prior(features, 0.3), table, {state});
    choose(posterior, table, {.width = 1});
    choose(posterior, table, {.width = 2, .policy = Policy::upper_bound, .factor = 2});
    choose_arms(posterior, table.slice(0, wide ? 3 : 9), {.width = 2});
  }
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedChoosing, LargeModelsMatchTheReference) {
  const Context verifying = context().verifying();
  const Table table = generate({.features = 300, .lengths = {5, 2}});
  const Posterior posterior = fitted(verifying, 2, unknown_noise_prior(300), table);
  choose(posterior, table, {.width = 2});
  choose(posterior, table, {.policy = Policy::upper_bound});
  choose_arms(posterior, table);
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedChoosing, AnyNumberOfWinnersMatchesTheReference) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  const Table table = generate({.features = 2, .lengths = {100, 70}});
  const Posterior posterior = fitted(verifying, 2, unit_prior(2), table);
  for (const std::int64_t k : {1, 64, 65, 200}) choose(posterior, table, {.width = k});
  const Posterior arms(verifying, 20, unit_prior(2));
  for (const std::int64_t k : {16, 17}) choose_arms(arms, table.slice(0, 34), {.width = k});
  EXPECT_TRUE(verified(verifying));
}

TEST_P(TunedChoosing, EveryLayoutMatchesTheReference) {
  const Context verifying = context().verifying({.sample = VerifyOptions::all});
  const Posterior posterior(verifying, 2, Prior::logistic({.mean = {1, -1, 0}, .covariance = {1}}));
  Table table = generate({.features = 3, .lengths = {3, 2}});
  table.ids = {1, -1};
  for (const Layout& layout : layouts()) {
    choose(posterior, table,
           {.width = 2, .streams = {4, 5}, .numbers = {9, -9}, .logit_offsets = {1, 2, 0, 1, 0}, .layout = layout});
    choose_arms(posterior, table,
                {.width = 2, .ids = {1, -1, 0}, .streams = {4, 5, 6}, .numbers = {5, 4, 3, 2, 1}, .layout = layout});
  }
  EXPECT_TRUE(verified(verifying));
}

// With scores N(0, 1) and N(1, 1), the second is the greater with probability Phi(1 / sqrt(2)).
TEST(Thompson, ChoosesEachAsOftenAsItIsLikelyToBeBest) {
  constexpr std::int64_t requests = 100'000;
  const double likely = std::erfc(-0.5) / 2;
  const auto share_of_second = [](const Chosen& chosen) {
    return std::ranges::count(chosen.choice, 1) / double{requests};
  };
  const double four_sds = 4 * std::sqrt(likely * (1 - likely) / requests);
  EXPECT_NEAR(share_of_second(choose_arms(with_means(Context::cpu(), {0, 1}), {.x = Numbers(requests, 1)})), likely,
              four_sds);

  const Posterior posterior(Context::cpu(), 1, Prior::normal({.mean = {0, 1}, .covariance = {1}, .noise_variance = 1}));
  Table candidates{.features = 2, .ids = Integers(requests, 0)};
  for (std::int64_t i = 0; i < requests; ++i) candidates.x.insert(candidates.x.end(), {1, 0, 0, 1});
  EXPECT_NEAR(share_of_second(choose(posterior, candidates)), likely, four_sds);
}

TEST(ChoosingMisuse, SaysWhatIsWrong) {
  const Posterior posterior(Context::reference(), 2, unit_prior(1));
  const auto of = [&](const Table& table, const DrawRequest& request = {}) {
    return misuse_of([&] { choose(posterior, table, request); }).substr(19);
  };
  const Table two{.x = {1, 2}};
  EXPECT_EQ(of({.x = {1, 2, 3}}), "x has 3 rows, which 2 requests cannot share equally; give offsets");
  EXPECT_EQ(of({.x = {1}, .ids = {2}}), "ids[0] is 2, but must be from -1 to 1");
  EXPECT_EQ(of({.x = {1}, .ids = {0}, .offsets = {0, 1, 1}}),
            "offsets has 3 entries, but one more than the requests is 2");
  EXPECT_EQ(of({.x = {1}, .ids = {0}, .offsets = {0, 2}}), "offsets end at 2, but x has 1 rows");
  EXPECT_EQ(of(two, {.width = 0}), "choice has 0 columns, but needs one for each of the best k");
  EXPECT_EQ(of(two, {.numbers = {1}}), "draw_numbers has 1 requests, but there are 2");
  EXPECT_EQ(of(two, {.logit_offsets = {1, 1}}),
            "logit_offsets were given, but the models are linear; subtract an offset from y instead");
  EXPECT_EQ(of(two, {.factor = 2}), "factor is 2, but only the policy upper_bound has one");
  EXPECT_EQ(of(two, {.policy = Policy::upper_bound, .factor = nan}), "factor is nan, but must be finite");
  EXPECT_EQ(misuse_of([&] { posterior.choose({two.queries().x}, {}); }),
            "Posterior::choose: choice was left out, but is required");
  EXPECT_EQ(misuse_of([&] {
              choose_arms(posterior, two, {.ids = {0}, .streams = {1, 2}});
            }),
            "Posterior::choose_arms: streams has 2 arms, but arms has 1");
}

}  // namespace
}  // namespace manybayes::tests
