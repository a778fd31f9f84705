// What the host works out from one model's site. Each model and prior is a packed triangle.
#pragma once

#include <vector>

#include "host/pooling/algebra.hpp"
#include "kernels/interface/record.hpp"
#include "manybayes/prior.hpp"

namespace manybayes::detail::pooling {

/// A posterior [U z] in the columns in which its prior [U0 z0] is standard: its mean is `miss` there, and its
/// covariance M M', for M = U0 U^-1.
struct Standardised {
  explicit Standardised(int features) : size(features), miss(features), ratio(std::size_t{1} * features * features) {}

  void take(const double* prior, const double* posterior);

  double* row(int i) { return &ratio[std::size_t{1} * i * size]; }
  /// Row i of M, times a vector.
  double times(int i, const double* v) { return Vector::Map(row(i) + i, size - i).dot(Vector::Map(v + i, size - i)); }
  [[nodiscard]] Matrix matrix() const { return Matrix::Map(ratio.data(), size, size).transpose(); }

  int size;
  std::vector<double> miss;
  /// M, row-major.
  std::vector<double> ratio;
};

/// Writes the triangle of rows that would have a site's shape, unless the site has vanished. Its scale comes from the
/// intercept, or else from the variance that the prior gave a typical row when it was learned.
void put_design(const Prior& prior, const double* prior_triangle, const kernels::Tally& tally, const double* posterior,
                double least_square, double* design);

/// Counts a model's rows `power` times each. Its evidence stays as it is.
void raise_site(int features, const double* prior, double power, kernels::Tally& tally, double* posterior);

}  // namespace manybayes::detail::pooling
