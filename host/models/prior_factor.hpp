// A prior's spread, as the triangle that models start from.
#pragma once

#include <string_view>
#include <vector>

namespace manybayes::detail {

/// The three ways to give a prior's spread. Exactly one should be filled.
struct Spread {
  const std::vector<double>& covariance;
  const std::vector<double>& precision;
  const std::vector<double>& precision_factor;
};

/// The packed upper triangle F, of order `features`, with F'F equal to the precision. A flat direction has a row and
/// a column of zeros, and every other pivot is positive. Throws `std::invalid_argument` if there is no such F.
std::vector<double> factor_precision(std::string_view call, int features, const Spread& spread);

/// (F'F)^-1 for such an F, row-major. A flat feature has an infinite variance, and no covariance with the others.
std::vector<double> covariance_of(int features, const std::vector<double>& factor);

}  // namespace manybayes::detail
