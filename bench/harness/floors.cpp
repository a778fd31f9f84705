#include "bench/harness/floors.hpp"

#include <cmath>

namespace bench {
namespace {

// n rows, d features, and a triangle of order p = d + 1.
struct Sizes {
  explicit Sizes(Shape shape)
      : models(static_cast<double>(shape.models)), n(static_cast<double>(shape.rows)), d(shape.features) {}

  double models;
  double n;
  double d;
  double p = d + 1;
  double triangle_bytes = 8 * p * (p + 1) / 2;
};

}  // namespace

Cost fit_cost(Shape shape, double row_bytes) {
  const auto [models, n, d, p, triangle_bytes] = Sizes(shape);
  return {.bytes = models * (row_bytes * n * p + triangle_bytes + 8 * d),
          .flops = models * (n * p * (p + 1) + p * p * p / 3 + d * d)};
}

Cost predict_cost(Shape shape, double row_bytes) {
  const auto [models, n, d, p, triangle_bytes] = Sizes(shape);
  return {.bytes = models * (triangle_bytes + n * (row_bytes * d + 16)), .flops = models * n * (d * d + 4 * d)};
}

Cost update_cost(Shape shape, double row_bytes) {
  const auto [models, n, d, p, triangle_bytes] = Sizes(shape);
  const double reached = -std::expm1(-n);
  return {.bytes = models * (n * (row_bytes * p + 8) + reached * 2 * triangle_bytes), .flops = models * n * 2 * p * p};
}

Cost sample_cost(Shape shape) {
  const auto [models, n, d, p, triangle_bytes] = Sizes(shape);
  return {.bytes = models * (triangle_bytes + n * 8 * d), .flops = models * n * (d * d + 2 * d)};
}

Cost choose_cost(Shape shape) {
  const auto [models, n, d, p, triangle_bytes] = Sizes(shape);
  return {.bytes = models * (triangle_bytes + n * 8 * d + 16), .flops = models * (d * d + 2 * d + n * 2 * d)};
}

Cost bandit_cost(Shape shape) {
  const auto [models, n, d, p, triangle_bytes] = Sizes(shape);
  const Cost choosing = choose_cost(shape);
  return {.bytes = choosing.bytes + models * triangle_bytes, .flops = choosing.flops + models * 2 * p * p};
}

}  // namespace bench
