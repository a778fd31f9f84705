#include "support.h"

static const double log_two_pi = 1.8378770664093453;

static void describe_fills_each_field(const manybayes_posterior* posterior) {
  double mean[4], error[4], covariance[8], scale[8], noise_sd[2], dof[2], evidence[2], rows[2];
  int64_t rejected[] = {9, 9};
  uint8_t status[] = {9, 9};
  MUST(manybayes_posterior_describe(
      posterior,
      SIZED(description, .mean = DOUBLES(mean, 2, 2), .standard_error = DOUBLES(error, 2, 2),
            .covariance = DOUBLES(covariance, 2, 2, 2), .scale_matrix = DOUBLES(scale, 2, 2, 2),
            .noise_sd = DOUBLES(noise_sd, 2), .dof = DOUBLES(dof, 2), .log_evidence = DOUBLES(evidence, 2),
            .rows = DOUBLES(rows, 2), .rejected_rows = INTEGERS(rejected, 2), .status = STATUSES(status, 2)),
      NULL));
  EXPECT_NEAR(mean[2], 0.8);
  EXPECT_NEAR(mean[3], 0.6);
  EXPECT_NEAR(error[3], sqrt(4.0 / 15));
  EXPECT_NEAR(covariance[5], -0.2);
  EXPECT_NEAR(scale[4], 0.4);
  EXPECT_NEAR(evidence[1], -(3 * log_two_pi + log(15) + 1.4) / 2);  // 1.4 = y'y - mean' X'y
  EXPECT(noise_sd[1] == 1 && isinf(dof[1]) && rows[0] == 0 && rows[1] == 3 && rejected[1] == 0);
  EXPECT_TEXT(manybayes_status_name(status[1]), "ok");
}

static void predict_fills_each_field(const manybayes_posterior* posterior) {
  const double x[] = {1, 3, 1, 3}, y[] = {2.6, 0}, weights[] = {1, 2}, z_975 = 1.959963984540054;
  const int64_t ids[] = {1, -1};
  double mean[2], variance[2], epistemic[2], aleatoric[2], lower[2], upper[2], density[2], quantile[2], above[2];
  uint8_t status[2];
  const manybayes_queries* queries =
      SIZED(queries, .x = DOUBLES(x, 2, 2), .y = DOUBLES(y, 2), .weights = DOUBLES(weights, 2),
            .groups.ids = INTEGERS(ids, 2), .thresholds = DOUBLES(y, 2));
  const manybayes_predictions* out =
      SIZED(predictions, .mean = DOUBLES(mean, 2), .variance = DOUBLES(variance, 2),
            .epistemic_variance = DOUBLES(epistemic, 2), .aleatoric_variance = DOUBLES(aleatoric, 2),
            .lower = DOUBLES(lower, 2), .upper = DOUBLES(upper, 2), .log_density = DOUBLES(density, 2),
            .status = STATUSES(status, 2), .quantile = DOUBLES(quantile, 2), .exceedance = DOUBLES(above, 2));
  MUST(manybayes_posterior_predict(posterior, queries, out, SIZED(predict_options, .level = 0)));
  EXPECT_NEAR(mean[0], 2.6);
  EXPECT_NEAR(epistemic[0], 1.6);
  EXPECT_NEAR(aleatoric[1], 0.5);
  EXPECT_NEAR(variance[1], 10.5);
  EXPECT_NEAR(lower[0], 2.6 - z_975 * sqrt(2.6));
  EXPECT_NEAR(upper[0], 2.6 + z_975 * sqrt(2.6));
  EXPECT_NEAR(density[0], -(log_two_pi + log(2.6)) / 2);
  EXPECT_NEAR(quantile[0], 2.6);
  EXPECT_NEAR(above[0], 0.5);
  EXPECT(status[0] == MANYBAYES_STATUS_OK && status[1] == MANYBAYES_STATUS_NEW_KEY);

  MUST(manybayes_posterior_predict(posterior, queries, out,
                                   SIZED(predict_options, .level = erf(sqrt(0.5)), .plug_in = 1, .quantile = 0.975)));
  EXPECT_NEAR(upper[0], 3.6);
  EXPECT_NEAR(quantile[0], 2.6 + z_975);
}

static void every_layout_and_grouping_gives_the_same_fit(manybayes_posterior* posterior) {
  const float columns[] = {1, 1, 1, 0, 1, 2};
  const double backwards[] = {2, 2, 1}, one = 1;
  const int64_t offsets[] = {0, 3, 3};
  double mean[4];
  manybayes_rows rows = {.size = sizeof rows,
                         .x = ARRAY(FLOAT32, columns, 3, 2),
                         .y = DOUBLES(backwards + 2, 3),
                         .weights = DOUBLES(&one, 3),
                         .groups.offsets = INTEGERS(offsets, 3)};
  rows.x.layout = MANYBAYES_COLUMN_MAJOR;
  rows.y.layout = rows.weights.layout = MANYBAYES_STRIDED;
  rows.y.strides[0] = -1;
  MUST(manybayes_posterior_fit_and_describe(posterior, &rows, SIZED(description, .mean = DOUBLES(mean, 2, 2)), NULL));
  EXPECT_NEAR(mean[1], 0.6);
  EXPECT(mean[3] == 0);

  const double both[] = {1, 2, 2, 4, 2, 4};
  const manybayes_shared_rows* shared = SIZED(shared_rows, .x = DOUBLES(line_x, 3, 2), .y = DOUBLES(both, 3, 2));
  MUST(manybayes_posterior_fit_shared(posterior, shared, NULL));
  EXPECT_NEAR(coefficient(posterior, 1, 1), 1.2);
  MUST(manybayes_posterior_update_shared(posterior, shared, NULL));
  EXPECT_NEAR(coefficient(posterior, 0, 1), 24.0 / 41);  // [7 6; 6 11] w = (10, 12)
}

static void a_bad_row_is_a_status_unless_skipped(manybayes_posterior* posterior) {
  const double x[] = {1, 0, 1, 0, 1, 0, 1, 0}, y[] = {3, NAN, 3, 3};
  const manybayes_rows* rows = SIZED(rows, .x = DOUBLES(x, 4, 2), .y = DOUBLES(y, 4), .groups.rows_per_model = 2);
  uint8_t status[2];
  for (int all_or_nothing = 0; all_or_nothing < 2; ++all_or_nothing) {
    MUST(manybayes_posterior_fit_and_describe(posterior, rows, SIZED(description, .status = STATUSES(status, 2)),
                                              SIZED(update_options, .all_or_nothing = all_or_nothing)));
    EXPECT(status[0] == MANYBAYES_STATUS_INVALID_DATA && status[1] == MANYBAYES_STATUS_OK);
    EXPECT_NEAR(coefficient(posterior, 0, 0), all_or_nothing ? 0 : 3.0 / 2);
  }
  MUST(manybayes_posterior_update(posterior, rows, SIZED(update_options, .skip_nan_rows = 1)));
  EXPECT_NEAR(coefficient(posterior, 0, 0), 3.0 / 2);
  EXPECT_NEAR(coefficient(posterior, 1, 0), 12.0 / 5);
}

static void rows_are_held_out(manybayes_posterior* posterior) {
  const double x[] = {1, 0, 1, 0}, y[] = {2, 4};
  const int64_t ids[] = {0, 0};
  const manybayes_rows* rows = SIZED(rows, .x = DOUBLES(x, 2, 2), .y = DOUBLES(y, 2), .groups.ids = INTEGERS(ids, 2));
  double mean[2];
  MUST(manybayes_posterior_reset(posterior, &(manybayes_array)INTEGERS(ids, 1)));
  MUST(manybayes_posterior_backtest(posterior, rows, SIZED(predictions, .mean = DOUBLES(mean, 2)), NULL));
  EXPECT_NEAR(mean[0], 0);
  EXPECT_NEAR(mean[1], 1);
  MUST(manybayes_posterior_leave_one_out(posterior, rows, SIZED(predictions, .mean = DOUBLES(mean, 2)), NULL));
  EXPECT_NEAR(mean[0], 2);
}

static void models_are_selected_copied_added_and_forgotten(const manybayes_context* context) {
  const int64_t ids[] = {1, 1};
  const double factors[] = {0, 1, 1};
  manybayes_posterior *posterior = fitted_pair(context), *twins, *copy;
  int64_t first;
  MUST(manybayes_posterior_select(posterior, &(manybayes_array)INTEGERS(ids, 2), &twins));
  MUST(manybayes_posterior_add_models(twins, 1, &first));
  MUST(manybayes_posterior_forget_each(twins, &(manybayes_array)DOUBLES(factors, 3), NULL));
  MUST(manybayes_posterior_copy_to(twins, context, &copy));
  EXPECT(first == 2 && coefficient(copy, 0, 0) == 0);
  EXPECT_NEAR(coefficient(copy, 1, 0), 0.8);
  MUST(manybayes_posterior_forget(copy, 0.5, SIZED(forget_options, .ids = INTEGERS(ids, 1))));
  EXPECT_NEAR(coefficient(copy, 1, 0), 17.0 / 26);  // [5 3; 3 7] w = (5, 6)
  manybayes_posterior_free(copy);
  manybayes_posterior_free(twins);
  manybayes_posterior_free(posterior);
}

static void a_half_life_ages_rows(const manybayes_context* context) {
  const double times[] = {0, 10}, later = 20;
  manybayes_prior* prior = unit_prior();
  manybayes_posterior* posterior;
  manybayes_models_info info = {.size = sizeof info};
  double rows;
  const manybayes_description* out = SIZED(description, .rows = DOUBLES(&rows, 1));
  MUST(manybayes_posterior_create(context, 1, prior, SIZED(model_options, .state = MANYBAYES_FLOAT32, .half_life = 10),
                                  &posterior));
  MUST(manybayes_posterior_update(
      posterior, SIZED(rows, .x = DOUBLES(line_x, 2, 2), .y = DOUBLES(line_y, 2), .times = DOUBLES(times, 2)), NULL));
  MUST(manybayes_posterior_describe(posterior, out, SIZED(describe_options, .as_of = &later)));
  EXPECT_NEAR(rows, 0.75);
  MUST(manybayes_posterior_advance(posterior, 30));
  MUST(manybayes_posterior_describe(posterior, out, NULL));
  EXPECT_NEAR(rows, 0.375);
  MUST(manybayes_posterior_get_info(posterior, &info));
  EXPECT(info.models == 1 && info.features == 2 && info.half_life == 10 && info.times[0] == 30);
  manybayes_posterior_free(posterior);
  manybayes_prior_free(prior);
}

static void a_prior_gives_its_parameters_back(void) {
  const double mean[] = {1, 2}, precision[] = {4, 16};
  double numbers[4];
  manybayes_prior* prior;
  manybayes_prior_info info = {.size = sizeof info};
  MUST(manybayes_prior_normal_inverse_gamma(
      SIZED(prior_parameters, .mean = {mean, 2}, .precision = {precision, 2}, .shape = 3, .scale = 5), &prior));
  MUST(manybayes_prior_get_info(prior, &info));
  EXPECT(info.family == MANYBAYES_FAMILY_GAUSSIAN && info.features == 2 && info.noise_variance == 0 &&
         info.shape == 3 && info.scale == 5);
  MUST(manybayes_prior_mean(prior, numbers, 2));
  EXPECT(numbers[0] == 1 && numbers[1] == 2);
  MUST(manybayes_prior_covariance(prior, numbers, 4));
  EXPECT_NEAR(numbers[3], 1.0 / 16);
  MUST(manybayes_prior_precision_factor(prior, numbers, 4));
  EXPECT_NEAR(numbers[3], 4);
  EXPECT_MISUSE(manybayes_prior_covariance(prior, numbers, 2), "count is 2, but there are 4 numbers");
  manybayes_prior_free(prior);
}

void test_fitting(const manybayes_context* context) {
  manybayes_posterior* posterior = fitted_pair(context);
  describe_fills_each_field(posterior);
  predict_fills_each_field(posterior);
  every_layout_and_grouping_gives_the_same_fit(posterior);
  a_bad_row_is_a_status_unless_skipped(posterior);
  rows_are_held_out(posterior);
  manybayes_posterior_free(posterior);
  models_are_selected_copied_added_and_forgotten(context);
  a_half_life_ages_rows(context);
  a_prior_gives_its_parameters_back();
}
