// Priors, rows and exact answers for the families that iterate.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <iosfwd>

#include "tests/support/generate.hpp"
#include "tests/support/results.hpp"

namespace manybayes {

/// GoogleTest finds this by its argument.
std::ostream& operator<<(std::ostream& out, Family family);

namespace tests {

inline constexpr std::array iterated_families = {Family::logistic, Family::poisson, Family::negative_binomial,
                                                 Family::student_t};
/// Those whose bound is the true one, and whose sites are revived.
inline constexpr std::array linked_families = {Family::logistic, Family::poisson, Family::negative_binomial};

/// How near a fit is to its maximum, in standard errors, by docs/contributing/methods.md.
inline constexpr double fit_tolerance = 1e-3;
inline constexpr double mode_tolerance = 1e-6;

inline constexpr UpdateOptions by_laplace = {.laplace = true};
inline constexpr double usual_dispersion = 0.5;

/// An infinite variance makes it flat.
Prior family_prior(Family family, std::int64_t features, double variance = 1, double mean = 0,
                   double dispersion = usual_dispersion);

/// The recipe's rows, with responses that the family can have. Weighted ones have all the columns that it takes.
Table outcomes(Family family, const Recipe& recipe);

/// An intercept and one input.
Table line(const Numbers& inputs, const Numbers& y);

/// The textbook's, for one row with this x'w.
double log_likelihood(Family family, double y, double predictor, double dispersion = usual_dispersion);

/// The mean of `f` under a Normal, on a dense grid.
double normal_average(double mean, double sd, const std::function<double(double)>& f);

/// The statuses and the rows are the same, and the means and their errors are within so many standard errors.
testing::AssertionResult within_errors(const Described& actual, const Described& expected, double errors);

}  // namespace tests
}  // namespace manybayes
