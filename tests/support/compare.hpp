// Comparisons for EXPECT_TRUE. In all of them an infinity or a NaN matches only its like.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "tests/support/results.hpp"

namespace manybayes::tests {

/// Each number is within `tolerance` of the expected one, relatively; or absolutely where zero is expected.
testing::AssertionResult near(const Numbers& actual, const Numbers& expected, double tolerance = 1e-12);

/// Entry by entry, each result is within `tolerance` of the expected one, relative to the largest number in it.
/// Results that can cancel, such as means and logarithms, are relative to at least 1.
testing::AssertionResult agree(const Described& actual, const Described& expected, double tolerance = 1e-10);
testing::AssertionResult agree(const Predicted& actual, const Predicted& expected, double tolerance = 1e-10);

testing::AssertionResult identical(const Described& actual, const Described& expected);
testing::AssertionResult identical(const Predicted& actual, const Predicted& expected);

/// A verifying context has recomputed some models, and found them all inside the accuracy contract.
testing::AssertionResult verified(const Context& verifying);

/// The message of the `std::invalid_argument` that `call` throws.
std::string misuse_of(const std::function<void()>& call);

}  // namespace manybayes::tests
