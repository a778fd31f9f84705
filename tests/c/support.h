// What the C tests share. A failed expectation is printed and counted, and a call that should have worked ends the run.
#ifndef MANYBAYES_TESTS_C_SUPPORT_H
#define MANYBAYES_TESTS_C_SUPPORT_H

#include <manybayes.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#define SIZED(type, ...) MANYBAYES_SIZED(manybayes_##type, __VA_ARGS__)
#define ARRAY(kind, first, ...)                                            \
  {                                                                        \
    .data = (first), .element = MANYBAYES_##kind, .shape = { __VA_ARGS__ } \
  }
#define DOUBLES(first, ...) ARRAY(FLOAT64, first, __VA_ARGS__)
#define INTEGERS(first, ...) ARRAY(INT64, first, __VA_ARGS__)
#define STATUSES(first, count) ARRAY(STATUS, first, count)

#define EXPECT(claim) expect(claim, #claim, __FILE__, __LINE__)
#define EXPECT_WITHIN(value, right, error) expect_within(value, right, error, __FILE__, __LINE__)
#define EXPECT_NEAR(value, right) EXPECT_WITHIN(value, right, 1e-10)
#define EXPECT_TEXT(text, right) EXPECT(strcmp(text, right) == 0)
#define MUST(call) must(call, __FILE__, __LINE__)
#define EXPECT_ERROR(call, code, words) expect_error(call, MANYBAYES_ERROR_##code, words, __FILE__, __LINE__)
#define EXPECT_MISUSE(call, words) EXPECT_ERROR(call, INVALID_ARGUMENT, words)

void expect(int claim, const char* text, const char* file, int line);
void expect_within(double value, double right, double error, const char* file, int line);
void must(manybayes_error* error, const char* file, int line);
void expect_error(manybayes_error* error, int64_t code, const char* words, const char* file, int line);
/// Says how the run went, and returns its exit status.
int conclude(void);

/// y = 1, 2, 2 at x = (1, 0), (1, 1), (1, 2). With the unit prior they give the precision [4 3; 3 6], and so the mean
/// (0.8, 0.6) and the covariance [6 -3; -3 4] / 15.
extern const double line_x[6];
extern const double line_y[3];

/// N(0, I) for two features, with unit noise.
manybayes_prior* unit_prior(void);
/// Two models with the unit prior. Model 0 has no rows, and model 1 has those of the line.
manybayes_posterior* fitted_pair(const manybayes_context* context);
/// Of a model with at most two features.
double coefficient(const manybayes_posterior* posterior, int64_t model, int feature);

void test_fitting(const manybayes_context* context);
void test_acting(const manybayes_context* context);
void test_pooling(const manybayes_context* context);
void test_families(const manybayes_context* context);
void test_files(const manybayes_context* context);
void test_errors(const manybayes_context* context);

#endif
