#pragma once

#include <map>
#include <string>
#include <vector>

namespace bench {

/// What a contender computed, by name: "mean", "log_evidence" or "variance".
using Answers = std::map<std::string, std::vector<double>>;

inline constexpr double float64_tolerance = 1e-9;
/// For float32 rows or state.
inline constexpr double float32_tolerance = 1e-4;
/// For the fits that iterate: by the default method, and by Laplace's.
inline constexpr double variational_tolerance = 1e-3;
inline constexpr double mode_tolerance = 1e-6;
/// For a population's mean, by methods that approximate it differently.
inline constexpr double population_tolerance = 0.1;

/// Throws `std::runtime_error`, naming the first entry at fault, unless both have the same quantities, and every
/// entry is finite and within `tolerance * max(1, |expected|)`.
void require_agreement(const Answers& actual, const Answers& expected, double tolerance);

}  // namespace bench
