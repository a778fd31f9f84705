// All that a test of the library needs.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "manybayes/manybayes.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/families.hpp"
#include "tests/support/generate.hpp"
#include "tests/support/results.hpp"
#include "tests/support/table.hpp"

namespace manybayes::tests {

inline bool huge_tests_are_wanted() { return std::getenv("MANYBAYES_HUGE_TESTS") != nullptr; }

}  // namespace manybayes::tests
