// How a model's responses scatter around x'w.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace manybayes {

/// A model has the family of its prior. Gaussian models are exact, and the others iterate: see docs/families.md.
enum class Family : std::uint8_t {
  gaussian,
  /// y is 1 with probability `1 / (1 + exp(-x'w))`, and else 0.
  logistic,
  /// y is a count with the mean `exposure * exp(x'w)`.
  poisson,
  /// The same, with the variance `mean + dispersion * mean^2`.
  negative_binomial,
  /// y is x'w plus `dispersion` times a Student-t with 4 degrees of freedom, so an outlier counts for little.
  student_t,
};

/// What a response is.
enum class Outcome : std::uint8_t {
  number,  ///< Any. Rows may have `weights`.
  share,   ///< From 0 to 1: the share of ones among a row's `counts` trials.
  count,   ///< A whole number from 0. Rows may have `exposures`.
};

struct FamilyFacts {
  /// In the command, in Python and in files.
  std::string_view name;
  Outcome outcome;
  bool has_dispersion;
};

/// In the order of `Family`.
inline constexpr std::array<FamilyFacts, 5> families = {{
    {"gaussian", Outcome::number, false},
    {"logistic", Outcome::share, false},
    {"poisson", Outcome::count, false},
    {"negative-binomial", Outcome::count, true},
    {"student-t", Outcome::number, true},
}};

constexpr const FamilyFacts& facts_of(Family family) { return families.at(static_cast<std::size_t>(family)); }

}  // namespace manybayes
