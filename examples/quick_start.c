#include <manybayes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(manybayes_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", manybayes_error_message(error));
  manybayes_error_free(error);
  exit(EXIT_FAILURE);
}

int main(void) {
  const double x[] = {1, 0, 1, 1, 1, 2}, y[] = {10.1, 11.8, 14.1};
  double mean[2], error[2];
  const manybayes_rows rows = {.size = sizeof rows,
                               .x = {.data = x, .element = MANYBAYES_FLOAT64, .shape = {3, 2}},
                               .y = {.data = y, .element = MANYBAYES_FLOAT64, .shape = {3}}};
  const manybayes_description out = {.size = sizeof out,
                                     .mean = {.data = mean, .element = MANYBAYES_FLOAT64, .shape = {1, 2}},
                                     .standard_error = {.data = error, .element = MANYBAYES_FLOAT64, .shape = {1, 2}}};
  manybayes_context* context;
  manybayes_prior* prior;
  manybayes_posterior* posterior;
  check(manybayes_context_automatic(NULL, NULL, &context));
  check(manybayes_prior_flat(2, &prior));
  check(manybayes_posterior_create(context, 1, prior, NULL, &posterior));
  check(manybayes_posterior_fit(posterior, &rows, NULL));
  check(manybayes_posterior_describe(posterior, &out, NULL));
  printf("slope %.2f +- %.2f\n", mean[1], error[1]);

  manybayes_posterior_free(posterior);
  manybayes_prior_free(prior);
  manybayes_context_free(context);
}
