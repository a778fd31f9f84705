// All that a test of the library needs.
#pragma once

#include <gtest/gtest.h>

#include "manybayes/manybayes.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/generate.hpp"
#include "tests/support/results.hpp"
#include "tests/support/table.hpp"
