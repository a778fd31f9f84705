// The accuracy contract: a result has 10 correct digits (5 with float32 state), or is as good as Householder QR
// allows where that is fewer.
#pragma once

#include <cstdint>

#include "kernels/reference/triangle.hpp"
#include "manybayes/view.hpp"

namespace manybayes::detail::verify {

using kernels::reference::Triangle;
using kernels::reference::Vector;
using kernels::reference::Wide;

/// How far a result may be from the reference's. Errors are reported as multiples of `unit`.
struct Allowance {
  Wide amount = 0;
  Wide unit = 1;

  [[nodiscard]] Allowance times(Wide factor) const { return {amount * factor, unit * factor}; }
};

inline constexpr Allowance exactly = {};

Allowance relative(Wide share, Wide of);

/// The relative error that any result may have.
Wide base_tolerance(Element state);

enum class Rank : std::uint8_t {
  deficient,
  /// So near the threshold for `unidentified` that estimates of the smallest singular value may fall on either side.
  borderline,
  full,
};

/// What the contract allows one model, from the reference's triangle. Only `rank` and `cross_product` mean anything
/// for a deficient one.
///
/// D holds the column norms of U, kappa is the condition number of U D^-1, m the mean, and e the state's epsilon.
class Contract {
 public:
  Contract(const Triangle& triangle, Element state);

  [[nodiscard]] Rank rank() const { return rank_; }
  [[nodiscard]] Wide base() const { return base_; }
  [[nodiscard]] const Vector& column_norms() const { return norms_; }

  /// For entry (i, j) of R'R.
  [[nodiscard]] Allowance cross_product(int i, int j) const;
  /// For D m, as a vector: 20 e (kappa |D m| + kappa^2 r).
  [[nodiscard]] Allowance scaled_mean() const;
  /// |D^-1 x|, which turns an allowance for D m into one for x'm.
  [[nodiscard]] Wide scaled_length(const Array& x, std::int64_t row) const;
  /// The relative error of x'(U'U)^-1 x: 20 e kappa.
  [[nodiscard]] Wide leverage() const;
  /// For r^2: 10 e (|y| + |D m|) r.
  [[nodiscard]] Allowance residual_squares() const;
  /// For log|U|: 20 e kappa for each feature.
  [[nodiscard]] Allowance log_determinant() const;

 private:
  Wide epsilon_;
  Wide base_;
  Vector norms_;
  Wide residual_;
  Rank rank_ = Rank::deficient;
  Wide condition_ = 0;
  Wide mean_norm_ = 0;
};

}  // namespace manybayes::detail::verify
