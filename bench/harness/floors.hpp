// A workload's floor: the time that its bytes or its arithmetic alone would take at the machine's measured limits.
#pragma once

#include <algorithm>

#include "bench/harness/table.hpp"

namespace bench {

struct Limits {
  double bytes_per_second = 0;
  double flops_per_second = 0;
};

struct Cost {
  double bytes = 0;
  double flops = 0;

  [[nodiscard]] double floor_seconds(const Limits& limits) const {
    return std::max(bytes / limits.bytes_per_second, flops / limits.flops_per_second);
  }
};

// `row_bytes` is the size of one number of x or y. State and results are float64.

/// Reads the rows, and writes a triangle and a mean for each model.
Cost fit_cost(Shape shape, double row_bytes = sizeof(double));
/// Reads each triangle and query, and writes a mean and a variance for each query.
Cost predict_cost(Shape shape, double row_bytes = sizeof(double));
/// Reads each row and its id, and reads and writes the triangle of each model that random ids are expected to reach.
Cost update_cost(Shape shape, double row_bytes = sizeof(double));

// Making random numbers counts as free in these three.

/// Reads each triangle, and writes the coefficients of each draw.
Cost sample_cost(Shape shape);
/// Reads each triangle and candidate, and writes a choice and a score for each model.
Cost choose_cost(Shape shape);
/// That, and writes each triangle back with a row absorbed.
Cost bandit_cost(Shape shape);

/// This processor's read bandwidth and float64 multiply-add peak on all cores, measured at the first call.
const Limits& cpu_limits();

}  // namespace bench
