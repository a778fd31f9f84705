#include <pthread.h>
#include <stdio.h>

#include "support.h"

static const manybayes_rows line = {.size = sizeof line, .x = DOUBLES(line_x, 2, 2), .y = DOUBLES(line_y, 2)};

static void null_is_refused(const manybayes_context* context, manybayes_posterior* posterior) {
  manybayes_posterior* made = posterior;
  EXPECT_MISUSE(manybayes_posterior_fit(NULL, &line, NULL), "manybayes_posterior_fit: posterior is a null pointer");
  EXPECT_MISUSE(manybayes_posterior_fit(posterior, NULL, NULL), "rows is a null pointer");
  EXPECT_MISUSE(manybayes_posterior_describe(posterior, NULL, NULL), "out is a null pointer");
  EXPECT_MISUSE(manybayes_posterior_get_info(posterior, NULL), "out is a null pointer");
  EXPECT_MISUSE(manybayes_posterior_reset(posterior, NULL), "ids is a null pointer");
  EXPECT_MISUSE(manybayes_posterior_add_models(posterior, 1, NULL), "result is a null pointer");
  EXPECT_MISUSE(manybayes_context_reference(NULL), "new handle is a null pointer");
  EXPECT_MISUSE(manybayes_posterior_create(context, 1, NULL, NULL, &made), "prior is a null pointer");
  EXPECT(made == NULL);
  EXPECT(manybayes_error_code(NULL) == MANYBAYES_OK && *manybayes_error_message(NULL) == 0);
  EXPECT_TEXT(manybayes_status_name(256), "unknown");
  manybayes_error_free(NULL);
  manybayes_posterior_free(NULL);
  manybayes_answer_free(NULL);
  manybayes_attachments_release(NULL);
}

// Spoils one field of good rows.
#define EXPECT_REFUSED(field, value, words)                                   \
  do {                                                                        \
    manybayes_rows rows = line;                                               \
    rows.field = (value);                                                     \
    EXPECT_MISUSE(manybayes_posterior_update(posterior, &rows, NULL), words); \
  } while (0)

static void bad_rows_are_refused(manybayes_posterior* posterior) {
  const int64_t ids[] = {0, 7};
  EXPECT_REFUSED(size, 0, "the size of rows is 0");
  EXPECT_REFUSED(size, 21, "the size of rows is 21");
  EXPECT_REFUSED(size, UINT64_MAX - 7, "the size of rows");
  EXPECT_REFUSED(x.data, NULL, "x is a null pointer");
  EXPECT_REFUSED(x.data, (const char*)line_x + 4, "must be aligned to 8 bytes");
  EXPECT_REFUSED(x.element, 0, "the element of x is 0");
  EXPECT_REFUSED(x.element, 256 + MANYBAYES_FLOAT64, "the element of x is 257");
  EXPECT_REFUSED(x.element, MANYBAYES_INT64, "x must hold float32 or float64");
  EXPECT_REFUSED(x.memory, 2, "the memory of x is 2");
  EXPECT_REFUSED(x.layout, -1, "the layout of x is -1");
  EXPECT_REFUSED(x.strides[1], 2, "x has strides");
  EXPECT_REFUSED(x.shape[0], INT64_MAX, "more than 2^63 elements");
  EXPECT_REFUSED(y.shape[1], 2, "y has rank 1");
  EXPECT_REFUSED(y.shape[0], 1, "Posterior::update: y has 1 rows, but x has 2");
  EXPECT_REFUSED(groups.ids, (manybayes_array)INTEGERS(ids, 2), "ids[1] is 7");
  EXPECT_REFUSED(groups, ((manybayes_groups){.rows_per_model = 1, .ids = INTEGERS(ids, 2)}), "more than one");
  EXPECT_MISUSE(manybayes_posterior_update(posterior, &line, SIZED(update_options, .max_steps = INT64_MAX)), "32 bits");
}

// An empty slice starts at null in Go, and at a small number in Rust.
static void empty_arrays_may_start_anywhere(manybayes_posterior* posterior) {
  const void* const starts[] = {NULL, (const char*)line_x + 1};
  for (int i = 0; i < 2; ++i) {
    MUST(manybayes_posterior_update(
        posterior,
        SIZED(rows, .x = DOUBLES(starts[i], 0, 2), .y = DOUBLES(starts[i], 0), .groups.ids = INTEGERS(starts[i], 0)),
        NULL));
  }
}

static void each_failure_has_its_code(const manybayes_context* context) {
  const double one = 1;
  const int64_t absent = 1000000;
  manybayes_prior* prior;
  manybayes_context* gpu;
  manybayes_summary* summary;
  const manybayes_prior_parameters* known =
      SIZED(prior_parameters, .mean = {&one, 1}, .covariance = {&one, 1}, .noise_variance = 1);
  EXPECT_MISUSE(manybayes_prior_logistic(known, &prior), "noise_variance was given");
  EXPECT_MISUSE(manybayes_prior_normal(SIZED(prior_parameters, .shape = 1), &prior), "shape or scale was given");
  EXPECT_MISUSE(manybayes_prior_normal(SIZED(prior_parameters, .mean = {&one, -1}), &prior), "cannot be negative");
  EXPECT_MISUSE(manybayes_prior_flat(0, &prior), "there are 0 features");
  EXPECT_MISUSE(manybayes_summary_create(context, 1, 1, SIZED(model_options, .state = 257), &summary), "state is 257");
  EXPECT_ERROR(manybayes_context_cuda(SIZED(cuda_options, .device = &absent), &gpu), DEVICE, "Context::cuda");
  EXPECT_ERROR(manybayes_summary_create(context, INT64_MAX / 4, 8, NULL, &summary), OUT_OF_MEMORY, "out of memory");
}

static void older_and_newer_callers_are_understood(manybayes_posterior* posterior) {
  // What lies past an older caller's struct is not its fields.
  double mean[4];
  manybayes_description older;
  memset(&older, 0xff, sizeof older);
  older.size = offsetof(manybayes_description, standard_error);
  older.mean = (manybayes_out_array)DOUBLES(mean, 2, 2);
  MUST(manybayes_posterior_describe(posterior, &older, NULL));
  EXPECT_NEAR(mean[2], 0.8);
  manybayes_models_info info = {.size = offsetof(manybayes_models_info, features), .features = -1};
  MUST(manybayes_posterior_get_info(posterior, &info));
  EXPECT(info.models == 2 && info.features == -1 && info.size == offsetof(manybayes_models_info, features));

  struct {
    manybayes_describe_options known;
    int64_t added;
  } newer = {.known.size = sizeof newer};
  mean[2] = 0;
  MUST(manybayes_posterior_describe(posterior, &older, &newer.known));
  EXPECT_NEAR(mean[2], 0.8);
  newer.added = 1;
  EXPECT_ERROR(manybayes_posterior_describe(posterior, &older, &newer.known), UNSUPPORTED, "use a newer library");

  struct {
    manybayes_models_info known;
    int64_t added;
  } longer = {.known.size = sizeof longer, .added = 1};
  MUST(manybayes_posterior_get_info(posterior, &longer.known));
  EXPECT(longer.known.features == 2 && longer.known.size == sizeof longer && longer.added == 0);
}

static void* fail(void* features) {
  manybayes_prior* prior;
  return manybayes_prior_flat(*(const int*)features, &prior);
}

static void errors_outlive_their_threads(void) {
  enum { count = 4 };
  pthread_t threads[count];
  int features[count];
  for (int i = 0; i < count; ++i) {
    features[i] = -i;
    EXPECT(pthread_create(&threads[i], NULL, fail, &features[i]) == 0);
  }
  for (int i = 0; i < count; ++i) {
    void* error;
    char words[40];
    EXPECT(pthread_join(threads[i], &error) == 0);
    snprintf(words, sizeof words, "there are %d features", -i);
    EXPECT_MISUSE(error, words);
  }
}

void test_errors(const manybayes_context* context) {
  manybayes_posterior* posterior = fitted_pair(context);
  null_is_refused(context, posterior);
  bad_rows_are_refused(posterior);
  empty_arrays_may_start_anywhere(posterior);
  older_and_newer_callers_are_understood(posterior);  // Also shows that the refusals changed nothing.
  manybayes_posterior_free(posterior);
  each_failure_has_its_code(context);
  errors_outlive_their_threads();
}
