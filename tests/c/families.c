// Counts: their priors, exposures, merges and pooling.
#include "support.h"

static const double intercepts[] = {1, 1, 1, 1, 1, 1, 1, 1};
static const double sales[] = {2, 9, 30, 11, 0, 4, 90, 41};

static manybayes_posterior* flat_models(const manybayes_context* context, int64_t family, int64_t models) {
  const double zero = 0;
  manybayes_prior* flat;
  manybayes_posterior* posterior;
  MUST(manybayes_prior_of_family(family, SIZED(prior_parameters, .mean = {&zero, 1}, .precision = {&zero, 1}), &flat));
  MUST(manybayes_posterior_create(context, models, flat, NULL, &posterior));
  manybayes_prior_free(flat);
  return posterior;
}

static void merged_counts_give_their_rate(const manybayes_context* context) {
  const double days[] = {4, 6};
  manybayes_posterior* first = flat_models(context, MANYBAYES_FAMILY_POISSON, 1);
  manybayes_posterior* second = flat_models(context, MANYBAYES_FAMILY_POISSON, 1);
  MUST(manybayes_posterior_fit(
      first, SIZED(rows, .x = DOUBLES(intercepts, 2, 1), .y = DOUBLES(sales, 2), .exposures = DOUBLES(days, 2)),
      SIZED(update_options, .laplace = 1)));
  EXPECT_WITHIN(coefficient(first, 0, 0), log(11.0 / 10), 1e-6);
  MUST(manybayes_posterior_fit(second, SIZED(rows, .x = DOUBLES(intercepts, 2, 1), .y = DOUBLES(sales + 2, 2)), NULL));
  EXPECT_WITHIN(coefficient(second, 0, 0), log(41.0 / 2) - 0.5 / 41, 1e-4);
  MUST(manybayes_posterior_merge(first, second, SIZED(merge_options, .laplace = 1)));
  EXPECT_WITHIN(coefficient(first, 0, 0), log(52.0 / 12), 1e-4);

  // By the default method, the fitted total is the observed one.
  const double zero = 0;
  double mean;
  manybayes_prior* vague;
  manybayes_posterior* conditioned;
  MUST(manybayes_prior_of_family(MANYBAYES_FAMILY_POISSON,
                                 SIZED(prior_parameters, .mean = {&zero, 1}, .precision = {&zero, 1}), &vague));
  MUST(manybayes_posterior_condition(first, vague, NULL, &conditioned));
  MUST(manybayes_posterior_predict(conditioned,
                                   SIZED(queries, .x = DOUBLES(intercepts, 1, 1), .exposures = DOUBLES(days + 1, 1)),
                                   SIZED(predictions, .mean = DOUBLES(&mean, 1)), NULL));
  EXPECT_WITHIN(mean, 26, 0.005);
  manybayes_prior_free(vague);
  manybayes_posterior_free(conditioned);
  manybayes_posterior_free(second);
  manybayes_posterior_free(first);
}

static int64_t ask_one(void* shard, const manybayes_doubles* question, manybayes_answers* answers) {
  manybayes_doubles answer;
  MUST(manybayes_posterior_answer_pooling(
      shard, question, SIZED(rows, .x = DOUBLES(intercepts, 8, 1), .y = DOUBLES(sales, 8)), &answer));
  MUST(manybayes_answers_add(answers, &answer));
  manybayes_answer_free(&answer);
  return 0;
}

static void pooling_learns_the_dispersion(const manybayes_context* context) {
  const double zero = 0;
  const manybayes_rows* rows = SIZED(rows, .x = DOUBLES(intercepts, 8, 1), .y = DOUBLES(sales, 8));
  manybayes_posterior* posterior = flat_models(context, MANYBAYES_FAMILY_NEGATIVE_BINOMIAL, 4);
  manybayes_pooled_prior by_shards = {.size = sizeof by_shards}, pooled = {.size = sizeof pooled};
  manybayes_prior_info info = {.size = sizeof info};
  manybayes_prior* flat;
  EXPECT_MISUSE(manybayes_posterior_fit(posterior, rows, NULL), "dispersion is unknown");
  MUST(manybayes_prior_of_family(MANYBAYES_FAMILY_NEGATIVE_BINOMIAL,
                                 SIZED(prior_parameters, .mean = {&zero, 1}, .precision = {&zero, 1}), &flat));
  MUST(manybayes_pool_shards(1, ask_one, posterior, SIZED(pool_options, .start = flat), &by_shards));
  MUST(manybayes_posterior_update_pooled(posterior, rows, NULL, NULL, &pooled));
  EXPECT(pooled.converged && pooled.models == 4);
  EXPECT_WITHIN(by_shards.log_evidence, pooled.log_evidence, 0.01);
  EXPECT(coefficient(posterior, 2, 0) < coefficient(posterior, 3, 0) - 1);
  MUST(manybayes_prior_get_info(pooled.prior, &info));
  EXPECT(info.family == MANYBAYES_FAMILY_NEGATIVE_BINOMIAL && info.dispersion > 0.1 && info.dispersion_error > 0);
  manybayes_prior_free(pooled.prior);

  MUST(manybayes_posterior_update_pooled(posterior, NULL, NULL, NULL, &pooled));
  EXPECT(pooled.models == 4);
  manybayes_prior_free(pooled.prior);
  manybayes_prior_free(by_shards.prior);
  manybayes_prior_free(flat);
  manybayes_posterior_free(posterior);
}

static void a_dispersion_needs_its_family(void) {
  const manybayes_prior_parameters* spread =
      SIZED(prior_parameters, .mean = {intercepts, 1}, .precision = {intercepts, 1}, .dispersion = 2,
            .dispersion_error = 0.25);
  manybayes_prior_info info = {.size = sizeof info};
  manybayes_prior* prior;
  EXPECT_MISUSE(manybayes_prior_logistic(spread, &prior), "dispersion was given");
  EXPECT_MISUSE(manybayes_prior_of_family(MANYBAYES_FAMILY_POISSON, spread, &prior), "poisson models have none");
  EXPECT_MISUSE(manybayes_prior_of_family(5, spread, &prior), "family");
  MUST(manybayes_prior_of_family(MANYBAYES_FAMILY_STUDENT_T, spread, &prior));
  MUST(manybayes_prior_get_info(prior, &info));
  EXPECT(info.family == MANYBAYES_FAMILY_STUDENT_T && info.dispersion == 2 && info.dispersion_error == 0.25);
  manybayes_prior_free(prior);
}

void test_families(const manybayes_context* context) {
  merged_counts_give_their_rate(context);
  pooling_learns_the_dispersion(context);
  a_dispersion_needs_its_family();
}
