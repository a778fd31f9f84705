// A C99 program written for version 1.0, which every later version must compile and satisfy. Never edit it.
// Its numbers were worked out on paper, and its draws from the formulas of docs/sampling.md.
#include <manybayes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIZED(type, ...) MANYBAYES_SIZED(manybayes_##type, __VA_ARGS__)
#define ARRAY(kind, first, ...)                                            \
  {                                                                        \
    .data = (first), .element = MANYBAYES_##kind, .shape = { __VA_ARGS__ } \
  }
#define REALS(first, ...) ARRAY(FLOAT64, first, __VA_ARGS__)
#define HOLDS(claim) holds(claim, __LINE__, #claim)
#define CLOSE(value, right) HOLDS(fabs((value) - (right)) < 1e-9)
#define ROUGHLY(value, right) HOLDS(fabs((value) - (right)) < 1e-3)
#define GIVES(code, call) gives(code, call, __LINE__)
#define OK(call) GIVES(MANYBAYES_OK, call)

static void holds(int claim, int line, const char* text) {
  if (claim) return;
  printf("line %d is wrong: %s\n", line, text);
  exit(EXIT_FAILURE);
}

static void gives(int64_t code, manybayes_error* error, int line) {
  holds(manybayes_error_code(error) == code, line, manybayes_error_message(error));
  manybayes_error_free(error);
}

// Under the unit prior these rows give the mean (0.8, 0.6) and the covariance [6 -3; -3 4] / 15.
static const double line_x[] = {1, 0, 1, 1, 1, 2}, line_y[] = {1, 2, 2}, at_three[] = {1, 3};
static const double ones[] = {1, 1, 1, 1, 1, 1}, zeros[] = {0, 0};
static const manybayes_rows line = {.size = sizeof line, .x = REALS(line_x, 3, 2), .y = REALS(line_y, 3)};
static const manybayes_queries query = {.size = sizeof query, .x = REALS(at_three, 1, 2)};

static manybayes_context* context;
static manybayes_prior* unit;

static double last_coefficient(const manybayes_posterior* posterior) {
  manybayes_models_info info = {.size = sizeof info};
  double means[6];
  OK(manybayes_posterior_get_info(posterior, &info));
  OK(manybayes_posterior_describe(posterior, SIZED(description, .mean = REALS(means, info.models, info.features)),
                                  NULL));
  return means[info.models * info.features - 1];
}

static void draw_from_the_prior(const manybayes_posterior* posterior) {
  const double first = -1.161359180688145, second = -0.9287142716273538, noise = -0.22179769440240166;
  const int32_t stream = 11, row = 5;
  const manybayes_randomness random = {.seed = 7, .first_draw = 3, .streams = ARRAY(INT32, &stream, 1)};
  double w[2], y, score;
  int64_t choice;
  OK(manybayes_posterior_sample(posterior, SIZED(draws, .coefficients = REALS(w, 1, 1, 2)),
                                SIZED(sample_options, .random = random)));
  CLOSE(w[0], first);
  CLOSE(w[1], second);
  OK(manybayes_posterior_sample_predictions(
      posterior, &query, SIZED(predictive_draws, .y = REALS(&y, 1, 1)),
      SIZED(sample_options, .random = random, .row_numbers = ARRAY(INT32, &row, 1))));
  CLOSE(y, first + 3 * second + noise);

  const manybayes_choices* best = SIZED(choices, .choice = ARRAY(INT64, &choice, 1, 1), .score = REALS(&score, 1, 1));
  OK(manybayes_posterior_choose(posterior, SIZED(requests, .x = query.x), best,
                                SIZED(choose_options, .random = random)));
  CLOSE(score, first + 3 * second);
  OK(manybayes_posterior_choose_arms(posterior, SIZED(arm_requests, .x = query.x), best,
                                     SIZED(choose_options, .policy = MANYBAYES_POLICY_UPPER_BOUND)));
  CLOSE(score, sqrt(10));
}

static void fit_and_predict(manybayes_posterior* posterior) {
  const double z_975 = 1.959963984540054;
  double each[3], error[2], evidence, mean, variance, upper, value;
  uint8_t status;
  OK(manybayes_posterior_backtest(posterior, &line, SIZED(predictions, .mean = REALS(each, 3)), NULL));
  CLOSE(each[1], 0.5);
  OK(manybayes_posterior_leave_one_out(posterior, &line, SIZED(predictions, .mean = REALS(each, 3)), NULL));
  CLOSE(each[1], 13.0 / 11);

  const float columns[] = {1, 1, 1, 0, 1, 2};
  manybayes_rows rows = {
      .size = sizeof rows, .x = ARRAY(FLOAT32, columns, 3, 2), .y = line.y, .groups.rows_per_model = 3};
  rows.x.layout = MANYBAYES_COLUMN_MAJOR;
  OK(manybayes_posterior_fit_and_describe(
      posterior, &rows, SIZED(description, .standard_error = REALS(error, 1, 2), .log_evidence = REALS(&evidence, 1)),
      NULL));
  CLOSE(error[0], sqrt(0.4));
  CLOSE(evidence, -(3 * log(2 * acos(-1)) + log(15) + 1.4) / 2);
  rows.y.shape[0] = 2;
  GIVES(MANYBAYES_ERROR_INVALID_ARGUMENT, manybayes_posterior_update(posterior, &rows, NULL));

  OK(manybayes_posterior_predict(posterior, &query,
                                 SIZED(predictions, .mean = REALS(&mean, 1), .variance = REALS(&variance, 1),
                                       .upper = REALS(&upper, 1), .status = ARRAY(STATUS, &status, 1)),
                                 NULL));
  CLOSE(mean, 2.6);
  CLOSE(variance, 2.6);
  CLOSE(upper, 2.6 + z_975 * sqrt(2.6));
  HOLDS(status == MANYBAYES_STATUS_OK && strcmp(manybayes_status_name(status), "ok") == 0);
  OK(manybayes_posterior_decide(posterior, &query,
                                SIZED(loss, .kind = MANYBAYES_LOSS_ABSOLUTE, .too_much = 1, .too_little = 39),
                                SIZED(decisions, .value = REALS(&value, 1)), NULL));
  CLOSE(value, upper);
  OK(manybayes_posterior_forget(posterior, 0.5, NULL));
  CLOSE(last_coefficient(posterior), 15.0 / 26);
}

static void age(void) {
  const double times[] = {0, 10, 10}, later = 20;
  double rows;
  manybayes_posterior* posterior;
  OK(manybayes_posterior_create(context, 1, unit, SIZED(model_options, .half_life = 10), &posterior));
  OK(manybayes_posterior_update(posterior, SIZED(rows, .x = line.x, .y = line.y, .times = REALS(times, 3)), NULL));
  OK(manybayes_posterior_describe(posterior, SIZED(description, .rows = REALS(&rows, 1)),
                                  SIZED(describe_options, .as_of = &later)));
  CLOSE(rows, 1.25);
  manybayes_posterior_free(posterior);
}

static int64_t stop(void* user_data, int64_t step, double log_evidence) {
  *(double*)user_data = log_evidence;
  return step >= 0;
}

// A balanced one-way layout: the variance within groups is 2, and that of their means 32 / 3.
static void pool(void) {
  const double y[] = {0, 2, 4, 6, 8, 10};
  const int64_t ids[] = {0, 0, 1, 1, 2, 2};
  double evidence = 0, variance;
  manybayes_summary *shard, *summary;
  manybayes_posterior* posterior;
  manybayes_pooled_prior pooled = {.size = sizeof pooled};
  OK(manybayes_summary_create(context, 3, 1, NULL, &shard));
  OK(manybayes_summary_create(context, 3, 1, NULL, &summary));
  OK(manybayes_summary_update(
      shard, SIZED(rows, .x = REALS(ones, 6, 1), .y = REALS(y, 6), .groups.ids = ARRAY(INT64, ids, 6)), NULL));
  GIVES(MANYBAYES_ERROR_NOTHING_TO_POOL, manybayes_summary_pool(summary, NULL, &pooled));
  OK(manybayes_summary_merge(summary, shard, NULL));
  GIVES(MANYBAYES_ERROR_STOPPED,
        manybayes_summary_pool(summary, SIZED(pool_options, .progress = stop, .user_data = &evidence), &pooled));
  HOLDS(evidence < 0);
  OK(manybayes_summary_pool(
      summary, SIZED(pool_options, .noise = MANYBAYES_POOLED_NOISE_COMMON, .method = MANYBAYES_POOL_ML), &pooled));
  HOLDS(pooled.converged && pooled.models == 3);
  OK(manybayes_prior_covariance(pooled.prior, &variance, 1));
  ROUGHLY(variance, 29.0 / 3);
  OK(manybayes_summary_condition(summary, pooled.prior, &posterior));
  ROUGHLY(last_coefficient(posterior), 8.625);
  manybayes_posterior_free(posterior);
  manybayes_prior_free(pooled.prior);
  manybayes_summary_free(summary);
  manybayes_summary_free(shard);
}

static void classify(void) {
  const double y[] = {1, 1, 1, 0};
  const manybayes_action_cost costs[] = {{0, 100}, {2, 2}};
  int32_t action;
  manybayes_prior* flat;
  manybayes_posterior* posterior;
  OK(manybayes_prior_logistic(SIZED(prior_parameters, .mean = {zeros, 1}, .precision = {zeros, 1}), &flat));
  OK(manybayes_posterior_create(context, 1, flat, NULL, &posterior));
  OK(manybayes_posterior_fit(posterior, SIZED(rows, .x = REALS(ones, 4, 1), .y = REALS(y, 4)),
                             SIZED(update_options, .laplace = 1)));
  ROUGHLY(last_coefficient(posterior), log(3));
  OK(manybayes_posterior_decide_action(posterior, SIZED(queries, .x = REALS(ones, 1, 1)), costs, 2,
                                       SIZED(actions, .action = ARRAY(INT32, &action, 1)), NULL));
  HOLDS(action == 1);
  manybayes_posterior_free(posterior);
  manybayes_prior_free(flat);
}

static void save_and_load(const manybayes_posterior* posterior) {
  const char *path = "client_c.model", *feature = "x", *key = "store";
  int64_t id, kind;
  manybayes_key_index* keys;
  manybayes_posterior* loaded;
  manybayes_attachments found = {.size = sizeof found};
  OK(manybayes_key_index_create(1, &keys));
  OK(manybayes_key_index_insert(keys, "north", NULL, 1, &id));
  const manybayes_column_roles* columns =
      SIZED(column_roles, .target = "y", .features = {&feature, 1}, .intercept = 1, .keys = {&key, 1});
  OK(manybayes_posterior_save(posterior, path, SIZED(attachments, .keys = keys, .columns = columns)));
  OK(manybayes_file_kind(path, &kind));
  OK(manybayes_posterior_load(context, path, &found, &loaded));
  OK(manybayes_key_index_find(found.keys, "north", NULL, 1, &id));
  HOLDS(kind == MANYBAYES_FILE_POSTERIOR && id == 0 && strcmp(found.columns->keys.data[0], key) == 0);
  HOLDS(last_coefficient(loaded) == last_coefficient(posterior));
  manybayes_attachments_release(&found);
  manybayes_posterior_free(loaded);
  manybayes_key_index_free(keys);
  HOLDS(remove(path) == 0);
  GIVES(MANYBAYES_ERROR_FILE, manybayes_posterior_load(context, path, NULL, &loaded));
}

int main(void) {
  manybayes_context_info info = {.size = sizeof info};
  manybayes_posterior* posterior;
  OK(manybayes_context_automatic(SIZED(cpu_options, .threads = 2), NULL, &context));
  OK(manybayes_context_get_info(context, &info));
  printf("manybayes %s on %s\n", manybayes_version(), info.name);
  OK(manybayes_prior_normal(SIZED(prior_parameters, .mean = {zeros, 2}, .covariance = {ones, 1}, .noise_variance = 1),
                            &unit));
  OK(manybayes_posterior_create(context, 1, unit, NULL, &posterior));
  draw_from_the_prior(posterior);
  fit_and_predict(posterior);
  save_and_load(posterior);
  age();
  pool();
  classify();
  OK(manybayes_context_wait(context));
  manybayes_context_free(context);
  manybayes_prior_free(unit);
  manybayes_posterior_free(posterior);
  return EXIT_SUCCESS;
}
