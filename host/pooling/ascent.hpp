// L-BFGS, for a function whose variables have been scaled so that its curvature is near the identity.
#pragma once

#include <deque>
#include <functional>

#include "host/pooling/algebra.hpp"

namespace manybayes::detail::pooling {

class Ascent {
 public:
  /// A value that is not finite marks a point as out of bounds.
  struct Height {
    double value = 0;
    Vector gradient;
  };

  using Function = std::function<Height(const Vector&)>;

  /// Starts at zero, where the function is `start`. No step changes variable i by more than `reach[i]`.
  Ascent(Function function, Height start, Vector reach);

  /// What the quadratic model says is left to gain.
  [[nodiscard]] double expected_gain() const;

  /// Moves to a higher point, which is the last that the function was called on. Returns false, and stays, if no gain
  /// above `tolerance` is to be found.
  bool step(double tolerance);

 private:
  struct Change {
    Vector move;
    Vector turn;  ///< The fall in the gradient.
    double curvature;
  };

  void accept(Vector move, Height height);

  Function function_;
  Vector reach_;
  Vector point_;
  Height height_;
  Vector direction_;
  std::deque<Change> history_;
};

}  // namespace manybayes::detail::pooling
