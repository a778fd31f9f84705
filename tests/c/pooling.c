#include "support.h"

// Two rows for each of four models. In a balanced one-way layout the likelihood peaks at the grand mean, 7, the mean
// square within groups, 2, and a variance between them of (160 / 4 - 2) / 2 = 19.
static const double ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
static const double pairs[] = {0, 2, 4, 6, 8, 10, 12, 14};
static const manybayes_pool_options common = {.size = sizeof common, .method = MANYBAYES_POOL_ML};

static manybayes_summary* summary_of(const manybayes_context* context, const double* y, int64_t models) {
  manybayes_summary* summary;
  MUST(manybayes_summary_create(context, models, 1, NULL, &summary));
  MUST(manybayes_summary_update(summary, SIZED(rows, .x = DOUBLES(ones, 2 * models, 1), .y = DOUBLES(y, 2 * models)),
                                NULL));
  return summary;
}

static void expect_the_peak(const manybayes_pooled_prior* pooled, double grand_mean) {
  manybayes_prior_info info = {.size = sizeof info};
  double mean, variance;
  MUST(manybayes_prior_mean(pooled->prior, &mean, 1));
  MUST(manybayes_prior_covariance(pooled->prior, &variance, 1));
  MUST(manybayes_prior_get_info(pooled->prior, &info));
  EXPECT_WITHIN(mean, grand_mean, 1e-3);
  EXPECT_WITHIN(variance, 19, 1e-2);
  EXPECT_WITHIN(info.noise_variance, 2, 1e-3);
  EXPECT_WITHIN(pooled->log_evidence, -4 * 1.8378770664093453 - 2 * log(2 * 40) - 4, 1e-6);
  EXPECT(pooled->converged && pooled->models == 4 && !pooled->exact_fits && !pooled->unbounded && !pooled->borrowed);
}

static int64_t stop_at_once(void* calls, int64_t step, double log_evidence) {
  *(int*)calls += step == 1 && isfinite(log_evidence);
  return 42;
}

static void a_pooled_prior_shrinks_the_models(const manybayes_summary* summary) {
  manybayes_pooled_prior pooled = {.size = sizeof pooled};
  int calls = 0;
  EXPECT_ERROR(
      manybayes_summary_pool(summary, SIZED(pool_options, .progress = stop_at_once, .user_data = &calls), &pooled),
      STOPPED, "progress returned 42");
  EXPECT(calls == 1 && pooled.prior == NULL);

  manybayes_posterior* posterior;
  MUST(manybayes_summary_pool(summary, &common, &pooled));
  expect_the_peak(&pooled, 7);
  MUST(manybayes_summary_condition(summary, pooled.prior, &posterior));
  EXPECT_WITHIN(coefficient(posterior, 0, 0), 7 - 6 * 19.0 / 20, 1e-3);
  manybayes_posterior_free(posterior);
  manybayes_prior_free(pooled.prior);
}

static void the_population_is_reported_and_can_be_stored(const manybayes_context* context) {
  const double y[] = {0, 2, 4, 6, 1, 2, 1e9, 1e9};
  const int64_t first = 0;
  manybayes_summary* summary = summary_of(context, y, 4);
  manybayes_pooled_prior pooled = {.size = sizeof pooled}, again = pooled;
  MUST(manybayes_summary_pool(summary, SIZED(pool_options, .intercept = &first), &pooled));
  MUST(manybayes_summary_pool(summary, SIZED(pool_options, .start = pooled.prior), &again));
  EXPECT(pooled.models == 3 && again.steps < pooled.steps);
  int64_t far[2], count;
  MUST(manybayes_summary_far_models(summary, pooled.prior, far, 2, &count));
  EXPECT(count == 1 && far[0] == 3);

  manybayes_prior_info info = {.size = sizeof info};
  manybayes_prior *plain, *whole;
  double numbers[64], mean, lower, upper;
  const manybayes_population* out = SIZED(population, .mean = &mean, .lower = &lower, .upper = &upper);
  MUST(manybayes_prior_get_info(pooled.prior, &info));
  MUST(manybayes_prior_population_numbers(pooled.prior, numbers, info.population_numbers));
  MUST(manybayes_prior_normal(SIZED(prior_parameters, .mean = {ones, 1}, .covariance = {ones, 1}, .noise_variance = 1),
                              &plain));
  EXPECT_MISUSE(manybayes_prior_population(plain, 0, out), "has no population");
  MUST(manybayes_prior_with_population(plain, &(manybayes_doubles){numbers, info.population_numbers}, &whole));
  MUST(manybayes_prior_population(whole, 0, out));
  EXPECT_WITHIN(mean, 2.5, 0.2);
  EXPECT(lower < 1 && upper > 4);
  manybayes_prior_free(whole);
  manybayes_prior_free(plain);
  manybayes_prior_free(again.prior);
  manybayes_prior_free(pooled.prior);
  manybayes_summary_free(summary);
}

static int64_t ask_both(void* shards, const manybayes_doubles* question, manybayes_answers* answers) {
  for (int i = 0; i < 2; ++i) {
    manybayes_doubles answer;
    MUST(manybayes_summary_answer_pooling(((manybayes_summary**)shards)[i], question, &answer));
    MUST(manybayes_answers_add(answers, &answer));
    manybayes_answer_free(&answer);
  }
  return 0;
}

static void shards_pool_as_one(const manybayes_context* context) {
  manybayes_summary* shards[] = {summary_of(context, pairs, 1), summary_of(context, pairs + 2, 3)};
  manybayes_pooled_prior pooled = {.size = sizeof pooled};
  MUST(manybayes_pool_shards(1, ask_both, shards, &common, &pooled));
  expect_the_peak(&pooled, 7);
  EXPECT_MISUSE(manybayes_pool_shards(1, NULL, shards, &common, &pooled), "ask is a null pointer");
  manybayes_prior_free(pooled.prior);
  manybayes_summary_free(shards[0]);
  manybayes_summary_free(shards[1]);
}

static void merged_segments_get_a_prior_each(const manybayes_context* context, const manybayes_summary* low) {
  const double shifted[] = {100, 102, 104, 106, 108, 110, 112, 114};
  const int64_t into[] = {4, 5, 6, 7}, segments[] = {0, 0, 0, 0, 1, 1, 1, 1};
  manybayes_summary *all, *high = summary_of(context, shifted, 4);
  int64_t first;
  MUST(manybayes_summary_copy_to(low, context, &all));
  MUST(manybayes_summary_add_models(all, 4, &first));
  MUST(manybayes_summary_merge(all, high, SIZED(merge_options, .into = INTEGERS(into, 4))));

  // A newer caller's structs are longer, and so lie further apart.
  struct {
    manybayes_pooled_prior known;
    int64_t added;
  } out[] = {{.known.size = sizeof *out, .added = 9}, {.known.size = sizeof *out, .added = 9}};
  const manybayes_array each = INTEGERS(segments, 8);
  manybayes_prior* whole;
  EXPECT_MISUSE(manybayes_summary_pool_segments(all, &each, &common, &out->known, 1, &whole), "there are 2 segments");
  MUST(manybayes_summary_pool_segments(all, &each, &common, &out->known, 2, &whole));
  expect_the_peak(&out[0].known, 7);
  expect_the_peak(&out[1].known, 107);
  EXPECT(first == 4 && out[1].added == 0);

  const manybayes_prior* priors[] = {out[0].known.prior, out[1].known.prior};
  const manybayes_prior_table* table =
      SIZED(prior_table, .priors = priors, .prior_count = 2, .index = {segments, 8}, .default_prior = whole);
  manybayes_posterior *posterior, *fresh;
  MUST(manybayes_summary_condition_on_priors(all, table, &posterior));
  MUST(manybayes_posterior_create_from_priors(context, table, NULL, &fresh));
  EXPECT_WITHIN(coefficient(posterior, 4, 0), 107 - 6 * 19.0 / 20, 1e-3);
  EXPECT_WITHIN(coefficient(posterior, -1, 0), 57, 1e-2);
  EXPECT_WITHIN(coefficient(fresh, 4, 0), 107, 1e-3);
  manybayes_posterior_free(fresh);
  manybayes_posterior_free(posterior);
  manybayes_prior_free(whole);
  for (int i = 0; i < 2; ++i) manybayes_prior_free(out[i].known.prior);
  manybayes_summary_free(high);
  manybayes_summary_free(all);
}

static void one_model_is_fitted_alone_and_emptied(const manybayes_summary* summary) {
  const int64_t second = 1, only = 0;
  manybayes_summary* one;
  manybayes_posterior* ridge;
  double mean, noise, strength;
  const manybayes_maximum_likelihood* fit =
      SIZED(maximum_likelihood, .coefficients = DOUBLES(&mean, 1, 1), .noise_variance = DOUBLES(&noise, 1));
  MUST(manybayes_summary_select(summary, &(manybayes_array)INTEGERS(&second, 1), &one));
  MUST(manybayes_summary_tune_ridge(one, SIZED(ridge_fit, .strength = DOUBLES(&strength, 1)),
                                    SIZED(ridge_options, .plug_in = 1), &ridge));
  EXPECT_WITHIN(strength, 2.0 / 24, 1e-5);  // Of y = 4, 6: the noise is 2, and w has the variance 25 - 2 / 2.
  MUST(manybayes_summary_forget(one, 0.5, NULL));
  MUST(manybayes_summary_update_shared(one, SIZED(shared_rows, .x = DOUBLES(ones, 1, 1), .y = DOUBLES(ones, 1, 1)),
                                       NULL));
  MUST(manybayes_summary_maximum_likelihood(one, fit, NULL));
  EXPECT_NEAR(mean, 3);
  EXPECT_NEAR(noise, 4.5);

  manybayes_pooled_prior pooled = {.size = sizeof pooled};
  MUST(manybayes_summary_reset(one, &(manybayes_array)INTEGERS(&only, 1)));
  EXPECT_ERROR(manybayes_summary_pool(one, NULL, &pooled), NOTHING_TO_POOL, "Summary::pool");
  EXPECT_MISUSE(manybayes_summary_advance(one, 1), "half-life");
  EXPECT_MISUSE(manybayes_summary_forget_each(one, &(manybayes_array)DOUBLES(pairs + 1, 1), NULL), "factors[0] is 2");
  manybayes_posterior_free(ridge);
  manybayes_summary_free(one);
}

static void mirrored_odds_pool_to_even(const manybayes_context* context) {
  const double shares[] = {0.1, 0.3, 0.7, 0.9}, trials[] = {20, 20, 20, 20};
  manybayes_pooled_prior pooled = {.size = sizeof pooled};
  double mean;
  MUST(manybayes_pool_logistic(
      context, 4, SIZED(rows, .x = DOUBLES(ones, 4, 1), .y = DOUBLES(shares, 4), .counts = DOUBLES(trials, 4)), NULL,
      &pooled));
  MUST(manybayes_prior_mean(pooled.prior, &mean, 1));
  EXPECT_WITHIN(mean, 0, 1e-3);
  EXPECT(pooled.converged && pooled.models == 4);
  manybayes_prior_free(pooled.prior);
}

void test_pooling(const manybayes_context* context) {
  manybayes_summary* summary = summary_of(context, pairs, 4);
  a_pooled_prior_shrinks_the_models(summary);
  the_population_is_reported_and_can_be_stored(context);
  shards_pool_as_one(context);
  merged_segments_get_a_prior_each(context, summary);
  one_model_is_fitted_alone_and_emptied(summary);
  manybayes_summary_free(summary);
  mirrored_odds_pool_to_even(context);
}
