#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static int expectations = 0;
static int failures = 0;

void expect(int claim, const char* text, const char* file, int line) {
  ++expectations;
  if (claim) return;
  ++failures;
  printf("%s:%d: failed: %s\n", file, line, text);
}

void expect_within(double value, double right, double error, const char* file, int line) {
  char text[128];
  snprintf(text, sizeof text, "%.15g should be %.15g", value, right);
  expect(fabs(value - right) <= error, text, file, line);
}

void must(manybayes_error* error, const char* file, int line) {
  expect(error == NULL, manybayes_error_message(error), file, line);
  if (error) exit(EXIT_FAILURE);
}

void expect_error(manybayes_error* error, int64_t code, const char* words, const char* file, int line) {
  const char* message = error ? manybayes_error_message(error) : "there was no error";
  expect(manybayes_error_code(error) == code && strstr(message, words) != NULL, message, file, line);
  manybayes_error_free(error);
}

int conclude(void) {
  printf("%d of %d expectations held\n", expectations - failures, expectations);
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const double line_x[6] = {1, 0, 1, 1, 1, 2};
const double line_y[3] = {1, 2, 2};

manybayes_prior* unit_prior(void) {
  const double zeros[] = {0, 0}, one = 1;
  manybayes_prior* prior;
  MUST(manybayes_prior_normal(SIZED(prior_parameters, .mean = {zeros, 2}, .covariance = {&one, 1}, .noise_variance = 1),
                              &prior));
  return prior;
}

manybayes_posterior* fitted_pair(const manybayes_context* context) {
  const int32_t ids[] = {1, 1, 1};
  manybayes_prior* prior = unit_prior();
  manybayes_posterior* posterior;
  MUST(manybayes_posterior_create(context, 2, prior, NULL, &posterior));
  manybayes_prior_free(prior);
  MUST(manybayes_posterior_fit(
      posterior, SIZED(rows, .x = DOUBLES(line_x, 3, 2), .y = DOUBLES(line_y, 3), .groups.ids = ARRAY(INT32, ids, 3)),
      NULL));
  return posterior;
}

double coefficient(const manybayes_posterior* posterior, int64_t model, int feature) {
  manybayes_models_info info = {.size = sizeof info};
  double mean[2];
  MUST(manybayes_posterior_get_info(posterior, &info));
  MUST(manybayes_posterior_describe(posterior, SIZED(description, .mean = DOUBLES(mean, 1, info.features)),
                                    SIZED(describe_options, .ids = INTEGERS(&model, 1))));
  return mean[feature];
}
