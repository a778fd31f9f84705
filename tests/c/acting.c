#include "support.h"

static const int64_t fitted = 1;
static const double query[] = {1, 3};

static void draws_follow_the_posterior_and_their_numbers(const manybayes_posterior* posterior) {
  enum { count = 500 };
  double draws[count][2], one[2], line, sum = 0, squares = 0;
  manybayes_sample_options options = {.size = sizeof options, .random.seed = 7, .ids = INTEGERS(&fitted, 1)};
  MUST(manybayes_posterior_sample(posterior, SIZED(draws, .coefficients = DOUBLES(draws, 1, count, 2)), &options));
  for (int i = 0; i < count; ++i) {
    sum += draws[i][0];
    squares += pow(draws[i][0] - 0.8, 2);
  }
  EXPECT_WITHIN(sum / count, 0.8, 4 * sqrt(0.4 / count));
  EXPECT_WITHIN(squares / count, 0.4, 4 * 0.4 * sqrt(2.0 / count));

  options.random.first_draw = 5;
  MUST(manybayes_posterior_sample(posterior, SIZED(draws, .coefficients = DOUBLES(one, 1, 1, 2)), &options));
  EXPECT(one[0] == draws[5][0] && one[1] == draws[5][1]);
  MUST(manybayes_posterior_sample_predictions(
      posterior, SIZED(queries, .x = DOUBLES(query, 1, 2), .groups.ids = INTEGERS(&fitted, 1)),
      SIZED(predictive_draws, .mean = DOUBLES(&line, 1, 1)), SIZED(sample_options, .random = options.random)));
  EXPECT_NEAR(line, one[0] + 3 * one[1]);

  int64_t choice;
  double score;
  MUST(manybayes_posterior_choose(posterior, SIZED(requests, .x = DOUBLES(query, 1, 2), .ids = INTEGERS(&fitted, 1)),
                                  SIZED(choices, .choice = INTEGERS(&choice, 1, 1), .score = DOUBLES(&score, 1, 1)),
                                  SIZED(choose_options, .random = options.random)));
  EXPECT_NEAR(score, line);

  options.random.seed = 8;
  MUST(manybayes_posterior_sample(posterior, SIZED(draws, .coefficients = DOUBLES(one, 1, 1, 2)), &options));
  EXPECT(one[0] != draws[5][0]);

  options.random.seed = 0;
  for (options.seeded = 0; options.seeded < 2; ++options.seeded) {
    double scores[2];
    for (int i = 0; i < 2; ++i) {
      MUST(manybayes_posterior_sample(posterior, SIZED(draws, .coefficients = DOUBLES(draws[i], 1, 1, 2)), &options));
      MUST(manybayes_posterior_choose(
          posterior, SIZED(requests, .x = DOUBLES(query, 1, 2), .ids = INTEGERS(&fitted, 1)),
          SIZED(choices, .choice = INTEGERS(&choice, 1, 1), .score = DOUBLES(&scores[i], 1, 1)),
          SIZED(choose_options, .seeded = options.seeded)));
    }
    EXPECT((draws[0][0] == draws[1][0]) == options.seeded && (scores[0] == scores[1]) == options.seeded);
  }
}

static void the_best_come_first(const manybayes_posterior* posterior) {
  const double none = 0;
  int64_t choice[2];
  double score[2];
  const manybayes_choices* out = SIZED(choices, .choice = INTEGERS(choice, 1, 2), .score = DOUBLES(score, 1, 2));
  MUST(manybayes_posterior_choose(posterior, SIZED(requests, .x = DOUBLES(line_x, 3, 2), .ids = INTEGERS(&fitted, 1)),
                                  out, SIZED(choose_options, .policy = MANYBAYES_POLICY_MEAN)));
  EXPECT(choice[0] == 2 && choice[1] == 1);
  EXPECT_NEAR(score[0], 2);

  const manybayes_arm_requests* arms = SIZED(arm_requests, .x = DOUBLES(query, 1, 2));
  MUST(manybayes_posterior_choose_arms(posterior, arms, out,
                                       SIZED(choose_options, .policy = MANYBAYES_POLICY_UPPER_BOUND)));
  EXPECT(choice[0] == 1 && choice[1] == 0);
  EXPECT_NEAR(score[0], 2.6 + sqrt(1.6));
  EXPECT_NEAR(score[1], sqrt(10));
  MUST(manybayes_posterior_choose_arms(posterior, arms, out,
                                       SIZED(choose_options, .policy = MANYBAYES_POLICY_UPPER_BOUND, .factor = &none)));
  EXPECT_NEAR(score[0], 2.6);
}

static void a_loss_picks_the_mean_or_a_quantile(const manybayes_posterior* posterior) {
  double value, cost;
  const manybayes_queries* queries = SIZED(queries, .x = DOUBLES(query, 1, 2), .groups.ids = INTEGERS(&fitted, 1));
  const manybayes_decisions* out = SIZED(decisions, .value = DOUBLES(&value, 1), .expected_cost = DOUBLES(&cost, 1));
  MUST(manybayes_posterior_decide(posterior, queries, SIZED(loss, .kind = MANYBAYES_LOSS_SQUARED), out, NULL));
  EXPECT_NEAR(value, 2.6);
  EXPECT_NEAR(cost, 2.6);
  MUST(manybayes_posterior_decide(
      posterior, queries, SIZED(loss, .kind = MANYBAYES_LOSS_ABSOLUTE, .too_much = 1, .too_little = 39), out, NULL));
  EXPECT_NEAR(value, 2.6 + 1.959963984540054 * sqrt(2.6));
}

static void a_logistic_model_finds_the_odds_and_acts_on_them(const manybayes_context* context) {
  const double zero = 0, one = 1, share = 0.75, trials = 400, cancelling = 1 - log(3);
  const manybayes_action_cost costs[] = {{.if_zero = 0, .if_one = 10}, {.if_zero = 4, .if_one = 2}};
  manybayes_prior* flat;
  manybayes_posterior* posterior;
  manybayes_models_info info = {.size = sizeof info};
  MUST(manybayes_prior_logistic(SIZED(prior_parameters, .mean = {&zero, 1}, .precision = {&zero, 1}), &flat));
  MUST(manybayes_posterior_create(context, 1, flat, NULL, &posterior));
  MUST(manybayes_posterior_fit(posterior,
                               SIZED(rows, .x = DOUBLES(&one, 1, 1), .y = DOUBLES(&share, 1),
                                     .counts = DOUBLES(&trials, 1), .logit_offsets = DOUBLES(&one, 1)),
                               SIZED(update_options, .laplace = 1)));
  EXPECT_WITHIN(coefficient(posterior, 0, 0), log(3) - 1, 1e-8);
  MUST(manybayes_posterior_get_info(posterior, &info));
  EXPECT(info.family == MANYBAYES_FAMILY_LOGISTIC && info.half_life == 0 && info.times == NULL);

  int64_t action;
  double cost;
  MUST(manybayes_posterior_decide_action(
      posterior, SIZED(queries, .x = DOUBLES(&one, 1, 1), .logit_offsets = DOUBLES(&cancelling, 1)), costs, 2,
      SIZED(actions, .action = INTEGERS(&action, 1), .expected_cost = DOUBLES(&cost, 1)), NULL));
  EXPECT(action == 1);
  EXPECT_WITHIN(cost, 3, 1e-8);  // The odds are even.
  manybayes_posterior_free(posterior);
  manybayes_prior_free(flat);
}

void test_acting(const manybayes_context* context) {
  manybayes_posterior* posterior = fitted_pair(context);
  draws_follow_the_posterior_and_their_numbers(posterior);
  the_best_come_first(posterior);
  a_loss_picks_the_mean_or_a_quantile(posterior);
  manybayes_posterior_free(posterior);
  a_logistic_model_finds_the_odds_and_acts_on_them(context);
}
