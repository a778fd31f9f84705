#include <stdio.h>

#include "support.h"

static const char path[] = "from_c.model";

static manybayes_key_index* two_stores(void) {
  manybayes_key_index* keys;
  int64_t ids[3];
  MUST(manybayes_key_index_create(2, &keys));
  MUST(manybayes_key_index_insert(keys, "north\0a\0south\0b\0north\0a", NULL, 3, ids));
  EXPECT(ids[0] == 0 && ids[1] == 1 && ids[2] == 0);
  return keys;
}

static void expect_two_stores(const manybayes_key_index* keys) {
  const int64_t offsets[] = {0, 5, 6, 10, 12}, falling[] = {0, 5, 4};
  int64_t ids[2], length, size, columns;
  const char* text;
  MUST(manybayes_key_index_find(keys, "southbsouthb", offsets, 2, ids));
  EXPECT(ids[0] == 1 && ids[1] == -1);
  MUST(manybayes_key_index_key(keys, 1, 0, &text, &length));
  EXPECT(length == 5 && memcmp(text, "south", 5) == 0);
  MUST(manybayes_key_index_size(keys, &size));
  MUST(manybayes_key_index_columns(keys, &columns));
  EXPECT(size == 2 && columns == 2);
  EXPECT_MISUSE(manybayes_key_index_find(keys, "south", falling, 1, ids), "text 1 runs from 5 to 4");
  EXPECT_MISUSE(manybayes_key_index_find(keys, NULL, NULL, 1, ids), "texts is a null pointer");
}

static void a_posterior_returns_with_its_keys_and_columns(const manybayes_context* context) {
  const char *features[] = {"day"}, *by[] = {"region", "store"}, *days[] = {"weekday", "weekend"};
  const manybayes_categories day = {.column = "day", .values = {days, 2}};
  const manybayes_column_roles* columns =
      SIZED(column_roles, .target = "units", .features = {features, 1}, .intercept = 1, .keys = {by, 2},
            .counts = "visits", .categories = &day, .categorical_count = 1, .by_value = {by + 1, 1});
  manybayes_posterior *saved = fitted_pair(context), *loaded;
  manybayes_key_index* keys = two_stores();
  MUST(manybayes_posterior_save(saved, path, SIZED(attachments, .keys = keys, .columns = columns)));
  manybayes_key_index_free(keys);

  manybayes_attachments found = {.size = sizeof found};
  int64_t kind;
  MUST(manybayes_file_kind(path, &kind));
  MUST(manybayes_posterior_load(context, path, &found, &loaded));
  EXPECT(kind == MANYBAYES_FILE_POSTERIOR && coefficient(loaded, 1, 1) == coefficient(saved, 1, 1));
  expect_two_stores(found.keys);
  EXPECT(found.prior == NULL && found.pooled == NULL && found.columns->intercept && found.columns->weights == NULL);
  EXPECT(found.columns->keys.count == 2 && found.columns->categorical_count == 1);
  EXPECT_TEXT(found.columns->target, "units");
  EXPECT_TEXT(found.columns->counts, "visits");
  EXPECT_TEXT(found.columns->features.data[0], "day");
  EXPECT_TEXT(found.columns->by_value.data[0], "store");
  EXPECT_TEXT(found.columns->categories->values.data[1], "weekend");

  int64_t id, first;
  MUST(manybayes_key_index_insert(found.keys, "west\0c", NULL, 1, &id));
  MUST(manybayes_posterior_add_models(loaded, 1, &first));
  EXPECT(id == 2 && first == 2);
  MUST(manybayes_posterior_save(loaded, path, &found));
  manybayes_posterior* again;
  EXPECT_MISUSE(manybayes_posterior_load(context, path, &found, &again), "release it first");
  MUST(manybayes_key_index_copy(found.keys, &keys));
  manybayes_attachments_release(&found);
  EXPECT(found.size == sizeof found && found.owner == NULL && found.keys == NULL);
  MUST(manybayes_key_index_find(keys, "west\0c", NULL, 1, &id));
  EXPECT(id == 2);
  manybayes_key_index_free(keys);
  manybayes_attachments_release(&found);
  manybayes_posterior_free(loaded);
  manybayes_posterior_free(saved);
}

static void a_summary_returns_with_its_prior(const manybayes_context* context) {
  const int64_t pooled = MANYBAYES_POOLED_NOISE_COMMON;
  manybayes_prior *prior = unit_prior(), *default_prior;
  manybayes_summary *saved, *loaded;
  MUST(manybayes_summary_create(context, 1, 2, NULL, &saved));
  MUST(manybayes_summary_update(saved, SIZED(rows, .x = DOUBLES(line_x, 3, 2), .y = DOUBLES(line_y, 3)), NULL));
  MUST(manybayes_summary_save(saved, path,
                              SIZED(attachments, .prior = prior, .pooled = &pooled, .variance_floor = 0.5)));

  manybayes_attachments found = {.size = sizeof found};
  manybayes_models_info info = {.size = sizeof info};
  MUST(manybayes_summary_load(context, path, &found, &loaded));
  MUST(manybayes_summary_get_info(loaded, &info));
  EXPECT(info.models == 1 && info.features == 2 && info.state == MANYBAYES_FLOAT64 && found.prior &&
         *found.pooled == pooled && !found.keys && !found.columns && found.variance_floor == 0.5);
  manybayes_prior_free(prior);
  MUST(manybayes_prior_copy(found.prior, &prior));
  manybayes_attachments_release(&found);
  double covariance[4];
  MUST(manybayes_prior_covariance(prior, covariance, 4));
  EXPECT_NEAR(covariance[3], 1);

  manybayes_posterior* posterior;
  manybayes_prior_info prior_info = {.size = sizeof prior_info};
  MUST(manybayes_posterior_load(context, path, NULL, &posterior));
  EXPECT_NEAR(coefficient(posterior, 0, 1), 0.6);
  MUST(manybayes_posterior_default_prior(posterior, &default_prior));
  MUST(manybayes_prior_get_info(default_prior, &prior_info));
  EXPECT(prior_info.noise_variance == 1);
  manybayes_prior_free(default_prior);
  manybayes_posterior_free(posterior);
  manybayes_summary_free(loaded);
  manybayes_summary_free(saved);
  manybayes_prior_free(prior);
}

static void bytes_stand_in_for_a_file(const manybayes_context* context) {
  manybayes_posterior *posterior = fitted_pair(context), *copy;
  manybayes_summary* summary;
  manybayes_bytes bytes;
  MUST(manybayes_posterior_to_bytes(posterior, NULL, &bytes));
  EXPECT_ERROR(manybayes_summary_from_bytes(context, &bytes, NULL, &summary), FILE, "osterior");
  MUST(manybayes_posterior_from_bytes(context, &bytes, NULL, &copy));
  EXPECT(coefficient(copy, 1, 0) == coefficient(posterior, 1, 0));
  manybayes_bytes_free(&bytes);
  EXPECT(bytes.data == NULL);
  EXPECT_MISUSE(manybayes_summary_to_bytes(NULL, NULL, &bytes), "summary is a null pointer");
  manybayes_posterior_free(copy);
  manybayes_posterior_free(posterior);
}

static void an_empty_key_is_not_null(void) {
  manybayes_key_index* keys;
  int64_t id, length;
  const char* text = NULL;
  MUST(manybayes_key_index_create(1, &keys));
  MUST(manybayes_key_index_insert(keys, "", NULL, 1, &id));
  MUST(manybayes_key_index_key(keys, id, 0, &text, &length));
  EXPECT(text != NULL && length == 0);
  manybayes_key_index_free(keys);
}

void test_files(const manybayes_context* context) {
  an_empty_key_is_not_null();
  bytes_stand_in_for_a_file(context);
  a_posterior_returns_with_its_keys_and_columns(context);
  a_summary_returns_with_its_prior(context);
  EXPECT(remove(path) == 0);
  manybayes_posterior* posterior;
  EXPECT_ERROR(manybayes_posterior_load(context, path, NULL, &posterior), FILE, path);
  EXPECT(posterior == NULL);
  EXPECT_MISUSE(manybayes_posterior_load(context, NULL, NULL, &posterior), "path is a null pointer");
}
